//! Removes instructions whose results are unused.
//!
//! Selection emits every operation and then folds some into their users, so it leaves many behind.

use crate::{Block, Function, Inst, Reg};

#[derive(Clone, Copy)]
enum Definition {
    None,
    Inst(Block, u32),
    Phi(Block, u32),
}

fn has_effect(inst: &Inst) -> bool {
    inst.effects.writes != 0 || inst.effects.pinned
}

pub fn remove(function: &mut Function) {
    let mut definitions = function.table(Definition::None);
    let mut work: Vec<Reg> = Vec::new();
    let uses = |inst: &Inst| function.operands(inst).iter().filter(|operand| operand.is_use()).map(|used| used.reg);
    for (block, data) in &function.blocks {
        for (index, phi) in (0..).zip(&data.phis) {
            definitions[phi.dst] = Definition::Phi(block, index);
        }
        for (index, inst) in (0..).zip(&data.insts) {
            for def in function.operands(inst).iter().filter(|operand| operand.is_def()) {
                definitions[def.reg] = Definition::Inst(block, index);
            }
            if has_effect(inst) {
                work.extend(uses(inst));
            }
        }
    }
    let mut needed = function.table(false);
    while let Some(reg) = work.pop() {
        if std::mem::replace(&mut needed[reg], true) {
            continue;
        }
        match definitions[reg] {
            Definition::None => {}
            Definition::Inst(block, index) => work.extend(uses(&function.blocks[block].insts[index as usize])),
            Definition::Phi(block, index) => {
                work.extend(function.blocks[block].phis[index as usize].sources.iter().flatten())
            }
        }
    }
    let operands = &function.operands;
    for data in function.blocks.values_mut() {
        data.phis.retain(|phi| needed[phi.dst]);
        data.insts.retain(|inst| {
            has_effect(inst)
                || operands[inst.operand_range()].iter().any(|operand| operand.is_def() && needed[operand.reg])
        });
    }
}
