//! Selection for the uniform datapath, and how its values reach ordinary instructions.
//!
//! Its instructions mirror the ordinary integer ones, so the same patterns select both. While `Selector::scalar` is set,
//! operands are presented as plain registers, and what is emitted is translated.

use weftc_codegen::{Block, Reg};
use weftc_sass::{File, Inst, Mod, Opcode, OperandKind};

use super::Selector;
use super::value::{Arg, Bits, Word};
use crate::machine::UNIFORM_PREDICATE;

/// The uniform datapath's version of an instruction.
pub fn to_uniform(inst: &mut Inst) {
    use Opcode::*;
    let pairs = [
        (MOV, UMOV),
        (SEL, USEL),
        (PRMT, UPRMT),
        (IADD3, UIADD3),
        (IMAD, UIMAD),
        (LEA, ULEA),
        (LOP3, ULOP3),
        (PLOP3, UPLOP3),
        (SHF, USHF),
        (ISETP, UISETP),
        (POPC, UPOPC),
        (FLO, UFLO),
        (BREV, UBREV),
        (S2R, S2UR),
    ];
    inst.opcode =
        pairs.into_iter().find(|&(ordinary, _)| ordinary == inst.opcode).map_or(inst.opcode, |(_, uniform)| uniform);
    for operand in inst.operands.iter_mut() {
        operand.kind = match operand.kind {
            OperandKind::Register(File::R, _) => OperandKind::Register(File::UR, File::UR.count()),
            OperandKind::Register(File::P, _) => OperandKind::Register(File::UP, File::UP.count()),
            kind => kind,
        };
    }
    if let (UMOV, Some(OperandKind::Constant { .. })) = (inst.opcode, inst.operands.get(1).map(|source| source.kind)) {
        inst.opcode = ULDC;
        inst.operands.push(weftc_sass::Operand::URZ);
    }
}

impl Selector<'_> {
    /// Runs `select` for the uniform datapath if `scalar`, and marks the registers that it gives.
    pub(super) fn on_datapath(&mut self, scalar: bool, select: impl FnOnce(&mut Self) -> Option<Bits>) -> Option<Bits> {
        let outer = std::mem::replace(&mut self.scalar, scalar);
        let bits = select(self);
        self.scalar = outer;
        let mut bits = bits?;
        if let (true, Word::Reg(reg)) = (scalar, bits.words[0]) {
            bits.words[0] = Word::Uniform(reg);
        }
        Some(bits)
    }

    /// A word as the current instruction can read it.
    pub(super) fn readable(&mut self, word: Word) -> Word {
        match word {
            Word::Uniform(reg) if self.scalar => Word::Reg(reg),
            Word::Bank(..) if self.scalar => Word::Reg(self.held_constant(word)),
            Word::Uniform(reg) if self.left_behind => Word::Reg(self.copy_at_definition(reg)),
            Word::Uniform(reg) if self.mir.file(reg) == UNIFORM_PREDICATE => Word::Reg(self.block_constant(word)),
            _ => word,
        }
    }

    /// The instruction that copies a uniform register or predicate to an ordinary one.
    pub(super) fn create_broadcast(&mut self, uniform: Reg) -> (Reg, weftc_codegen::Inst) {
        let source = Word::Uniform(uniform).into();
        if self.mir.file(uniform) == UNIFORM_PREDICATE {
            let dst = self.new_predicate();
            let args = [Arg::def(dst), Arg::PT, Arg::PT, Arg::PT, source, Arg::imm(0xaa), Arg::imm(0)];
            return (dst, self.create_plain(Opcode::PLOP3, &[Mod::LUT], &args));
        }
        let dst = self.new_gpr();
        (dst, self.create_plain(Opcode::MOV, &[], &[Arg::def(dst), source]))
    }

    pub(super) fn defining_block(&self, uniform: Reg) -> Block {
        self.materialised.uniform_homes[&uniform]
    }

    fn copy_at_definition(&mut self, uniform: Reg) -> Reg {
        if let Some(&copy) = self.materialised.lasting_copies.get(&uniform) {
            return copy;
        }
        let ((copy, inst), home) = (self.create_broadcast(uniform), self.defining_block(uniform));
        let branches = !self.mir.blocks[home].successors(weftc_codegen::Flow::Lane).is_empty();
        let insts = &mut self.mir.blocks[home].insts;
        let ends_in_branch = branches && insts.last().is_some_and(|last| last.effects.pinned);
        insts.insert(insts.len() - usize::from(ends_in_branch), inst);
        self.materialised.lasting_copies.insert(uniform, copy);
        copy
    }
}
