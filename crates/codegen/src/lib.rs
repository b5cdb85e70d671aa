//! The code generator that all back ends share: scheduler, spiller, register allocator and its checker.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
//!
//! A back end selects instructions into a [`Function`], which shows this crate only their registers, costs and
//! effects. [`generate`] orders them and gives every operand a physical register. The back end then encodes them.

mod allocate;
mod check;
mod dead_code;
mod liveness;
mod machine;
mod mir;
mod occupancy;
mod schedule;
mod spill;
mod statistics;

pub use check::check;
pub use machine::{File, Flow, Machine, RegisterFile, Tier};
pub use mir::{Block, BlockData, Cost, Effects, Function, Inst, Kind, Operand, Phi, Reg, Role};
pub use statistics::{Spills, Statistics};

use liveness::Liveness;
use weftc_ir::Result;

/// What [`generate`] did with each register file, indexed by [`File`].
#[derive(Clone, Debug)]
pub struct Allocation {
    /// One more than the highest register in use.
    pub used: Vec<u32>,
    pub spills: Vec<Spills>,
    /// A register of the main file that is free everywhere, for copies from memory to memory. Only kernels that spill
    /// from that file have one.
    pub scratch: Option<u32>,
}

/// Takes a function from SSA form to physical registers.
pub fn generate(function: &mut Function, machine: &Machine) -> Result<Allocation> {
    dead_code::remove(function);
    let mut liveness = Liveness::new(function, machine);
    let limit = occupancy::schedule_for_best_tier(function, machine, &liveness);
    liveness.mark_last_uses(function);

    let mut allocation = Allocation { used: Vec::new(), spills: Vec::new(), scratch: None };
    let mut capacities = Vec::new();
    let mut pressure = liveness.pressure(function, machine);
    for file in machine.files() {
        let needed = pressure[file.index()];
        // The allocator may spread over its whole tier, which costs no waves.
        let tier = machine.tiers[machine.tier_for(needed.min(limit))];
        let mut capacity = if file == machine.main { tier.registers } else { machine[file].capacity.unwrap_or(needed) };
        let mut spills = Spills::default();
        if let Some(slower) = machine[file].spills_to.filter(|_| needed > capacity) {
            if file == machine.main {
                capacity -= 1;
                allocation.scratch = Some(capacity);
            }
            spills = spill::spill(function, machine, &liveness, file, capacity, slower)?;
            dead_code::remove(function);
            liveness = Liveness::new(function, machine);
            liveness.mark_last_uses(function);
            pressure = liveness.pressure(function, machine);
        }
        capacities.push(capacity);
        allocation.spills.push(spills);
    }
    for file in machine.files() {
        let in_use = pressure[file.index()] > 0;
        let capacity = capacities[file.index()];
        allocation.used.push(if in_use {
            allocate::allocate(function, machine, &liveness, file, capacity)?
        } else {
            0
        });
    }
    if let Some(scratch) = allocation.scratch {
        allocation.used[machine.main.index()] = scratch + 1;
    }
    Ok(allocation)
}
