//! Lowers the pressure in one register file to its capacity, before allocation.
//!
//! A value is either in its register at every block boundary that it crosses, or at none: it is then *exiled* to the
//! slower file. Inside a block, the value whose next use is furthest makes room. Fills never outlive their block, so
//! the function stays in SSA form without new phis. A first walk, innermost loops first, chooses the exiles; a second
//! rewrites the code.

use std::cmp::Reverse;

use weftc_ir::{Error, Result};

use crate::liveness::{Liveness, tuple_headroom};
use crate::mir::Table;
use crate::{Block, File, Flow, Function, Inst, Kind, Machine, Operand, Reg, Role, Spills};

const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
enum Walk {
    Choose,
    Rewrite,
}

struct Spiller<'a> {
    function: &'a mut Function,
    liveness: &'a Liveness,
    file: File,
    slower: File,
    flow: Flow,
    capacity: usize,
    /// What exiling each value would cost.
    weight: Table<f32>,
    repeatable: Table<Option<Inst>>,
    exiled: Table<bool>,
    /// Each value's copy in the slower file, once something reads it.
    stored: Table<Option<Reg>>,
    spills: Spills,

    // The state of the walk through one block.
    walk: Walk,
    block: Block,
    resident: Vec<Reg>,
    /// The register that holds each resident value.
    holder: Table<Option<Reg>>,
    next_use: Table<u32>,
    /// The last block past whose end each value was found to live.
    outlives: Table<Option<Block>>,
    output: Vec<Inst>,
}

pub fn spill(
    function: &mut Function,
    machine: &Machine,
    liveness: &Liveness,
    file: File,
    capacity: u32,
    slower: File,
) -> Result<Spills> {
    let mut blocks: Vec<Block> = function.blocks.keys().collect();
    blocks.sort_by_key(|&block| Reverse(function.blocks[block].loop_depth));
    let mut spiller = Spiller {
        weight: function.table(0.0),
        repeatable: function.table(None),
        exiled: function.table(false),
        stored: function.table(None),
        holder: function.table(None),
        next_use: function.table(NEVER),
        outlives: function.table(None),
        function,
        liveness,
        file,
        slower,
        flow: machine[file].flow,
        capacity: capacity as usize,
        spills: Spills::default(),
        walk: Walk::Choose,
        block: blocks[0],
        resident: Vec::new(),
        output: Vec::new(),
    };
    spiller.weigh();
    blocks.iter().for_each(|&block| spiller.fit_entry(block));
    for walk in [Walk::Choose, Walk::Rewrite] {
        spiller.walk = walk;
        blocks.iter().try_for_each(|&block| spiller.walk_block(block))?;
    }
    spiller.move_exiled_phis();
    spiller.insert_stores();
    Ok(spiller.spills)
}

impl Spiller<'_> {
    fn is_ours(&self, reg: Reg) -> bool {
        self.function.file(reg) == self.file
    }

    fn weigh(&mut self) {
        for data in self.function.blocks.values() {
            let frequency = data.frequency();
            for phi in &data.phis {
                phi.sources.iter().flatten().chain([&phi.dst]).for_each(|&reg| self.weight[reg] += frequency);
            }
            for inst in &data.insts {
                for operand in self.function.operands(inst) {
                    if operand.is_def() && inst.effects.repeatable {
                        self.repeatable[operand.reg] = Some(*inst);
                    } else {
                        self.weight[operand.reg] +=
                            frequency * if self.repeatable[operand.reg].is_some() { 0.2 } else { 1.0 };
                    }
                }
            }
        }
    }

    fn entry_values(&self, block: Block) -> Vec<Reg> {
        let phis = self.function.blocks[block].phis.iter().map(|phi| &phi.dst);
        let values = self.liveness.live_in[block].iter().chain(phis).copied();
        values.filter(|&reg| self.is_ours(reg) && !self.exiled[reg]).collect()
    }

    fn fit_entry(&mut self, block: Block) {
        let mut values = self.entry_values(block);
        if values.len() > self.capacity {
            values.sort_by(|&a, &b| self.weight[b].total_cmp(&self.weight[a]));
            values[self.capacity..].iter().for_each(|&reg| self.exiled[reg] = true);
        }
    }

    /// The phis that stay in this file, by position, with the source that the block gives each.
    fn phi_sources(&self) -> Vec<(usize, Reg)> {
        let Some((successor, edge)) = self.function.fed_phis(self.block, self.flow) else { return Vec::new() };
        let phis = self.function.blocks[successor].phis.iter().enumerate();
        let kept = phis.filter(|(_, phi)| self.is_ours(phi.dst) && !self.exiled[phi.dst]);
        kept.filter_map(|(index, phi)| Some((index, phi.sources[edge]?))).collect()
    }

    /// Sets `next_use` for the start of the block, and gives the use after each operand, last operand first.
    fn find_uses(&mut self, insts: &[Inst], phi_sources: &[(usize, Reg)]) -> Vec<u32> {
        for &successor in self.function.blocks[self.block].successors(self.flow) {
            self.liveness.live_in[successor].iter().for_each(|&reg| self.outlives[reg] = Some(self.block));
        }
        phi_sources.iter().for_each(|&(_, reg)| self.next_use[reg] = insts.len() as u32);
        let mut later_uses = Vec::new();
        for (position, inst) in insts.iter().enumerate().rev() {
            let ours =
                || self.function.operands(inst).iter().filter(|operand| self.function.file(operand.reg) == self.file);
            later_uses.extend(ours().rev().map(|operand| self.next_use[operand.reg]));
            ours().for_each(|operand| {
                self.next_use[operand.reg] = if operand.is_use() { position as u32 } else { NEVER }
            });
        }
        later_uses
    }

    fn walk_block(&mut self, block: Block) -> Result<()> {
        self.block = block;
        let insts = std::mem::take(&mut self.function.blocks[block].insts);
        let phi_sources = self.phi_sources();
        let mut later_uses = self.find_uses(&insts, &phi_sources);
        self.entry_values(block).into_iter().for_each(|reg| self.admit(reg, reg));
        self.release_finished();
        for (position, inst) in (0..).zip(&insts) {
            self.walk_inst(position, inst, &mut later_uses)?;
        }
        for &(index, reg) in &phi_sources {
            let holder = self.ensure_resident(reg, insts.len() as u32)?;
            if let (Walk::Rewrite, Some((successor, edge))) = (self.walk, self.function.fed_phis(block, self.flow)) {
                self.function.blocks[successor].phis[index].sources[edge] = Some(holder);
            }
        }
        phi_sources.iter().for_each(|&(_, reg)| self.next_use[reg] = NEVER);
        self.resident.drain(..).for_each(|reg| self.holder[reg] = None);
        let output = std::mem::take(&mut self.output);
        self.function.blocks[block].insts = if self.walk == Walk::Rewrite { output } else { insts };
        Ok(())
    }

    fn walk_inst(&mut self, position: u32, inst: &Inst, later_uses: &mut Vec<u32>) -> Result<()> {
        let ours = inst.operand_range().filter(|&index| self.is_ours(self.function.operands[index].reg));
        let ours: smallvec::SmallVec<[_; 8]> = ours.map(|index| (index, self.function.operands[index])).collect();
        let headroom = tuple_headroom(self.function, self.function.operands(inst), self.file);
        for &(index, operand) in ours.iter().filter(|(_, operand)| operand.is_use()) {
            let stays_spilled = operand.flexible && self.holder[operand.reg].is_none();
            let holder = if stays_spilled { None } else { Some(self.ensure_resident(operand.reg, position)?) };
            if self.walk == Walk::Rewrite {
                let reg = holder.unwrap_or_else(|| self.stored_copy(operand.reg));
                self.function.operands[index] =
                    Operand { reg, flexible: operand.flexible && !stays_spilled, ..operand };
            }
        }
        self.make_room(headroom as usize, position)?;
        for (_, operand) in &ours {
            self.next_use[operand.reg] = later_uses.pop().unwrap_or(NEVER);
        }
        ours.iter().for_each(|(_, operand)| self.release_if_finished(operand.reg));
        let defs = || ours.iter().filter(|(_, operand)| operand.is_def()).map(|(_, operand)| operand.reg);
        self.make_room(defs().count(), position)?;
        for reg in defs() {
            self.admit(reg, reg);
            self.release_if_finished(reg);
        }
        self.output.push(*inst);
        Ok(())
    }

    /// Whether the value must be in its own register at the end of the block.
    fn is_pinned(&self, reg: Reg) -> bool {
        self.outlives[reg] == Some(self.block) && !self.exiled[reg]
    }

    fn admit(&mut self, reg: Reg, holder: Reg) {
        self.holder[reg] = Some(holder);
        self.resident.push(reg);
    }

    fn release(&mut self, reg: Reg) {
        if let Some(index) = self.holder[reg].take().and_then(|_| self.resident.iter().rposition(|&other| other == reg))
        {
            self.resident.swap_remove(index);
        }
    }

    fn release_if_finished(&mut self, reg: Reg) {
        if self.next_use[reg] == NEVER && !self.is_pinned(reg) {
            self.release(reg);
        }
    }

    fn release_finished(&mut self) {
        self.resident.clone().into_iter().for_each(|reg| self.release_if_finished(reg));
    }

    /// Frees `count` registers, sparing the values that are read at `position`.
    fn make_room(&mut self, count: usize, position: u32) -> Result<()> {
        while self.resident.len() + count > self.capacity {
            let movable =
                |&reg: &Reg| self.next_use[reg] != position && (self.walk == Walk::Choose || !self.is_pinned(reg));
            let benefit = |reg: Reg| match self.next_use[reg] {
                NEVER => 1e9 / (1.0 + self.weight[reg]).log2().max(1.0),
                next => (next - position) as f32 * if self.repeatable[reg].is_some() { 8.0 } else { 1.0 },
            };
            let victim =
                self.resident.iter().copied().filter(movable).max_by(|&a, &b| benefit(a).total_cmp(&benefit(b)));
            let victim = victim.ok_or_else(|| Error::internal("an instruction needs more registers than there are"))?;
            self.exiled[victim] |= self.is_pinned(victim);
            self.release(victim);
        }
        Ok(())
    }

    fn ensure_resident(&mut self, reg: Reg, position: u32) -> Result<Reg> {
        if let Some(holder) = self.holder[reg] {
            return Ok(holder);
        }
        self.make_room(1, position)?;
        let holder = if self.walk == Walk::Rewrite { self.fill(reg) } else { reg };
        self.admit(reg, holder);
        Ok(holder)
    }

    fn fill(&mut self, reg: Reg) -> Reg {
        let holder = self.function.new_version(reg, self.file);
        let inst = if let Some(inst) = self.repeatable[reg] {
            let def = Operand { reg: holder, ..self.function.operands(&inst)[0] };
            self.function.create(inst.kind, inst.cost, inst.effects, &[def])
        } else {
            self.spills.fills += 1;
            let source = Operand::new(Role::Use, self.stored_copy(reg));
            self.function.create_move(Kind::Copy, Operand::new(Role::Def, holder), source)
        };
        self.output.push(inst);
        holder
    }

    fn stored_copy(&mut self, reg: Reg) -> Reg {
        *self.stored[reg].get_or_insert_with(|| self.function.new_version(reg, self.slower))
    }

    fn move_exiled_phis(&mut self) {
        for block in self.function.blocks.keys() {
            let mut phis = std::mem::take(&mut self.function.blocks[block].phis);
            for phi in &mut phis {
                if self.is_ours(phi.dst) && self.exiled[phi.dst] {
                    phi.sources
                        .iter_mut()
                        .flatten()
                        .chain([&mut phi.dst])
                        .for_each(|reg| *reg = self.stored_copy(*reg));
                }
            }
            self.function.blocks[block].phis = phis;
        }
    }

    /// Stores each value that is ever filled, right after its definition.
    fn insert_stores(&mut self) {
        for block in self.function.blocks.keys() {
            for index in 0..self.function.blocks[block].phis.len() {
                self.store(self.function.blocks[block].phis[index].dst);
            }
            for inst in std::mem::take(&mut self.function.blocks[block].insts) {
                self.output.push(inst);
                for index in inst.operand_range() {
                    let operand = self.function.operands[index];
                    if operand.is_def() {
                        self.store(operand.reg);
                    }
                }
            }
            self.function.blocks[block].insts = std::mem::take(&mut self.output);
        }
    }

    fn store(&mut self, reg: Reg) {
        if let Some(&Some(copy)) = self.stored.get(reg) {
            self.spills.spills += 1;
            let inst =
                self.function.create_move(Kind::Copy, Operand::new(Role::Def, copy), Operand::new(Role::Use, reg));
            self.output.push(inst);
        }
    }
}
