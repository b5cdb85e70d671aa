//! The paths of a warp: how they part at branches and meet at barriers. They never meet unasked.

use crate::execute::Context;
use crate::hazards::Hazards;
use crate::program::{Step, number};
use crate::registers::{Lanes, each, lanes_where};
use weftc_sass::{INST_BYTES, Mod, Opcode};

/// Lanes that issue together.
#[derive(Clone)]
pub struct Path<'a> {
    pub lanes: Lanes,
    /// The index of the next step.
    pub next: usize,
    pub wait: Option<Wait>,
    pub hazards: Hazards<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// At `BSYNC`, for the members of this convergence barrier.
    Convergence(usize),
    /// At `WARPSYNC`, for these lanes.
    Warp(Lanes),
    /// At `BAR`, with the lanes whose predicate holds.
    Workgroup { barrier: u32, votes: Lanes },
}

/// What an instruction does to some of the lanes that issue it. The others go on to the next.
pub enum Turn {
    Jump(Lanes, usize),
    Wait(Lanes, Wait),
    Exit(Lanes),
    /// None changes course, but others may have been waiting for them.
    Leave,
}

/// Executes a control instruction.
pub fn execute(context: &mut Context, step: &Step) -> Result<Option<Turn>, String> {
    use Opcode::*;
    let (inst, operands) = (&step.inst, &step.inst.operands[..]);
    if inst.opcode == BAR {
        let votes = operands.get(1).map_or(0, |p| context.predicate(p));
        return Ok(Some(Turn::Wait(context.active, Wait::Workgroup { barrier: number(&operands[0]), votes })));
    }
    let lanes = context.active & context.predicate(&operands[0]);
    let Some(first) = each(lanes).next() else { return Ok(None) };
    let last = number(&operands[operands.len() - 1]);
    let jump = |target: u32| match target % INST_BYTES {
        0 => Ok(Turn::Jump(lanes, (target / INST_BYTES) as usize)),
        _ => Err(format!("jumps to {target:#x}, which is within an instruction")),
    };
    Ok(Some(match (inst.opcode, operands) {
        (BRA, [_, mask @ .., _]) if inst.mods.has(Mod::DIV) || inst.mods.has(Mod::CONV) => {
            let wanted = mask.first().map_or(Ok(Lanes::MAX), |mask| context.integer(mask).map(|row| row[first]))?;
            let is_converged = wanted & context.live & !lanes == 0;
            if is_converged == inst.mods.has(Mod::CONV) { jump(last)? } else { return Ok(None) }
        }
        (BRA | CALL, _) => jump(last)?,
        (RET, [_, address, _]) => {
            let addresses = context.wide(address)?;
            let target = jump(last.wrapping_add(addresses[first] as u32))?;
            // Lanes that return elsewhere issue this instruction again.
            match (target, lanes & lanes_where(|lane| addresses[lane] == addresses[first])) {
                (Turn::Jump(_, next), same) if same != lanes => {
                    context.repeat = lanes & !same;
                    Turn::Jump(same, next)
                }
                (target, _) => target,
            }
        }
        (EXIT, _) => Turn::Exit(lanes),
        (BSSY, [_, barrier, _]) => {
            context.registers.barriers[number(barrier) as usize] |= lanes;
            return Ok(None);
        }
        (BREAK, _) => {
            context.registers.barriers[last as usize] &= !lanes;
            Turn::Leave
        }
        (BSYNC, _) => match lanes & !context.registers.barriers[last as usize] {
            0 => Turn::Wait(lanes, Wait::Convergence(last as usize)),
            strangers => return Err(format!("lanes {strangers:#010x} are not members of the barrier")),
        },
        (WARPSYNC, [_]) => Turn::Wait(lanes, Wait::Warp(Lanes::MAX)),
        (WARPSYNC, [_, mask, ..]) => Turn::Wait(lanes, Wait::Warp(context.integer(mask)?[first])),
        _ => return Ok(None),
    }))
}

/// All paths of a warp.
pub struct Paths<'a> {
    pub list: Vec<Path<'a>>,
    pub live: Lanes,
}

impl<'a> Paths<'a> {
    pub fn new(lanes: Lanes) -> Self {
        Paths { list: vec![Path { lanes, next: 0, wait: None, hazards: Hazards::default() }], live: lanes }
    }

    /// Gives some lanes of a path one of their own, unless they are all of it.
    pub fn part(&mut self, index: usize, lanes: Lanes) -> &mut Path<'a> {
        if self.list[index].lanes == lanes {
            return &mut self.list[index];
        }
        self.list[index].lanes &= !lanes;
        let path = Path { lanes, ..self.list[index].clone() };
        self.list.push_mut(path)
    }

    pub fn turn(&mut self, index: usize, turn: Turn) {
        match turn {
            Turn::Jump(lanes, next) => self.part(index, lanes).jump(next),
            Turn::Wait(lanes, wait) => self.part(index, lanes).wait = Some(wait),
            Turn::Exit(lanes) => {
                self.live &= !lanes;
                self.list[index].lanes &= !lanes;
                self.list.retain(|path| path.lanes != 0);
            }
            Turn::Leave => {}
        }
    }

    /// Releases the paths whose fellows have all arrived, and joins those that are at the same place.
    pub fn release(&mut self, barriers: &mut [Lanes]) {
        while let Some((wait, group)) = self.list.iter().find_map(|path| self.complete_group(path, barriers)) {
            if let Wait::Convergence(barrier) = wait {
                barriers[barrier] = 0;
            }
            let mut released: Vec<Path> = Vec::new();
            for path in self.list.extract_if(.., |path| path.lanes & group != 0) {
                match released.iter_mut().find(|other| other.next == path.next) {
                    Some(other) => {
                        other.lanes |= path.lanes;
                        other.hazards.join(path.hazards);
                    }
                    None => released.push(Path { wait: None, ..path }),
                }
            }
            self.list.append(&mut released);
        }
    }

    fn complete_group(&self, path: &Path, barriers: &[Lanes]) -> Option<(Wait, Lanes)> {
        let wait = path.wait?;
        let members = match wait {
            Wait::Convergence(barrier) => barriers[barrier],
            Wait::Warp(members) => members,
            Wait::Workgroup { .. } => return None,
        };
        let arrived =
            self.list.iter().filter(|other| other.wait == path.wait).fold(0, |lanes, other| lanes | other.lanes);
        (members & self.live & !arrived == 0).then_some((wait, members & self.live | path.lanes))
    }
}

impl Path<'_> {
    pub fn jump(&mut self, next: usize) {
        self.next = next;
        self.hazards.jump();
    }
}
