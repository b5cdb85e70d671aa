//! Turns copies that happen at once into a sequence.

use rustc_hash::FxHashMap;

use crate::{Function, Inst, Kind, Operand, Reg, Role};

#[derive(Clone, Copy)]
pub struct Move {
    pub reg: Reg,
    pub from: u32,
    pub to: u32,
}

/// Empties `moves`, whose destinations are distinct. A cycle goes through `spare`, or else uses swaps. Gives whether
/// it used `spare`.
pub fn sequence(function: &mut Function, moves: &mut Vec<Move>, spare: Option<u32>, output: &mut Vec<Inst>) -> bool {
    moves.retain(|step| step.from != step.to);
    if moves.is_empty() {
        return false;
    }
    let mut emit = |kind: Kind, reg: Reg, from: u32, to: u32| {
        let operand = |role, physical| Operand { physical, ..Operand::new(role, reg) };
        output.push(function.create_move(kind, operand(Role::Def, to), operand(Role::Use, from)));
    };
    let mut pending: FxHashMap<u32, Move> = moves.iter().map(|&step| (step.to, step)).collect();
    let mut readers: FxHashMap<u32, u32> = FxHashMap::default();
    moves.iter().for_each(|step| *readers.entry(step.from).or_default() += 1);

    // A destination that nothing still reads can be written, which may release its source in turn.
    for step in moves.iter() {
        let mut to = step.to;
        while readers.get(&to).is_none_or(|&count| count == 0) {
            let Some(step) = pending.remove(&to) else { break };
            emit(Kind::Copy, step.reg, step.from, to);
            readers.entry(step.from).and_modify(|count| *count -= 1);
            to = step.from;
        }
    }
    let has_cycles = !pending.is_empty();
    for start in moves.drain(..).map(|step| step.to) {
        if let (Some(spare), Some(first)) = (spare, pending.get(&start)) {
            emit(Kind::Copy, first.reg, start, spare);
        }
        let mut to = start;
        while let Some(step) = pending.remove(&to) {
            match (spare, step.from == start) {
                (Some(spare), true) => emit(Kind::Copy, step.reg, spare, to),
                (Some(_), false) => emit(Kind::Copy, step.reg, step.from, to),
                (None, true) => {}
                (None, false) => emit(Kind::Swap, step.reg, step.from, to),
            }
            to = step.from;
        }
    }
    has_cycles && spare.is_some()
}
