//! Chooses how many registers a kernel gets: more let loads start earlier, fewer let more waves run.

use crate::liveness::{Liveness, Pressure};
use crate::schedule::{Schedule, Scheduler};
use crate::{File, Function, Machine, Tier};

/// Registers that scheduling leaves free, and as many again in every 64, so that the allocator can line up tuples without copies.
const SLACK: u32 = 2;

/// How many tiers above the least are tried.
const EXTRA_TIERS: usize = 2;

/// A higher tier must promise a time below this share of the best so far.
const REQUIRED_GAIN: f32 = 0.97;

/// The registers of a file that the allocator may use, when the function needs this many.
pub fn capacity(machine: &Machine, file: File, needed: u32) -> u32 {
    if file == machine.main {
        return machine.tiers[machine.tier_for(needed)].registers;
    }
    machine[file].capacity.unwrap_or(needed)
}

pub fn schedule_for_best_tier(function: &mut Function, machine: &Machine, liveness: &Liveness) {
    liveness.mark_last_uses(function);
    let least = machine.tier_for(liveness.pressure(function, machine)[machine.main.index()]);
    let mut scheduler = Scheduler::new(function, liveness);
    let first_budget = budget(machine, machine.tiers[least]);
    let mut best: Vec<Schedule> =
        function.blocks.keys().map(|block| scheduler.schedule(block, &first_budget)).collect();
    let mut best_time = time_per_wave(function, best.iter(), machine.tiers[least]);
    for &tier in machine.tiers[least + 1..].iter().take(EXTRA_TIERS) {
        let budget = budget(machine, tier);
        let retry = |(block, schedule): (_, &Schedule)| schedule.cramped.then(|| scheduler.schedule(block, &budget));
        let roomier: Vec<Option<Schedule>> = function.blocks.keys().zip(&best).map(retry).collect();
        let time =
            time_per_wave(function, roomier.iter().zip(&best).map(|(new, old)| new.as_ref().unwrap_or(old)), tier);
        if time >= REQUIRED_GAIN * best_time {
            break;
        }
        best_time = time;
        best.iter_mut().zip(roomier).for_each(|(old, new)| new.into_iter().for_each(|new| *old = new));
    }
    function.blocks.values_mut().zip(best).for_each(|(data, schedule)| data.insts = schedule.insts);
}

fn budget(machine: &Machine, tier: Tier) -> Pressure {
    let mut budget = [u32::MAX; _];
    machine.files().for_each(|file| budget[file.index()] = machine[file].capacity.unwrap_or(u32::MAX));
    budget[machine.main.index()] = tier.registers.saturating_sub(SLACK + tier.registers / 64 * SLACK);
    budget
}

/// A queueing estimate: waves overlap their waiting, but take turns at the units.
fn time_per_wave<'s>(function: &Function, schedules: impl Iterator<Item = &'s Schedule>, tier: Tier) -> f32 {
    let (mut alone, mut busy) = (0.0, 0.0);
    for (data, schedule) in function.blocks.values().zip(schedules) {
        alone += data.frequency() * schedule.cycles as f32;
        busy += data.frequency() * schedule.busy_cycles as f32;
    }
    f32::sqrt(busy * busy + (alone / tier.waves) * (alone / tier.waves))
}
