//! What a launch costs on Weft's OpenCL driver and on NVIDIA's, by the host's clock.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::BATCHES;
use crate::icd::driver_of;
use crate::opencl::{Argument, Events, Kernel, OpenCl};

const SOURCE: &str = "kernel void count(global uint *total, global uint *step, uint scale) {
    if (get_global_id(0) == 0) *total += *step * scale;
}";
const LAUNCHES: u32 = 2000;

/// A name, and how many launches come before each wait.
const PATTERNS: [(&str, u32); 2] = [("in a row", LAUNCHES), ("each waited for", 1)];
const EVENTS: [Events; 3] = [Events::None, Events::Plain, Events::Profiled];

pub fn run() -> Result<()> {
    let drivers = [OpenCl::load(driver_of(&std::env::current_exe()?)?.as_os_str())?, OpenCl::open()?];
    let mut kernels = drivers.iter().map(|driver| driver.compile(SOURCE, "count")).collect::<Result<Vec<_>>>()?;
    let (zero, one) = (0u32.to_le_bytes(), 1u32.to_le_bytes());
    for kernel in &mut kernels {
        kernel.set_arguments(&[Argument::Buffer(&zero), Argument::Buffer(&one), Argument::Value(&one)])?;
    }
    println!("| Launches | Events | Weft | NVIDIA | Ratio |\n| --- | --- | --- | --- | --- |");
    for ((name, row), events) in PATTERNS.into_iter().flat_map(|pattern| EVENTS.map(|events| (pattern, events))) {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..BATCHES {
            for (kernel, times) in kernels.iter().zip(&mut times) {
                times.push(time(kernel, row, events)?);
            }
        }
        let [ours, theirs] = times.map(|mut times| times.select_nth_unstable(BATCHES / 2).1.as_secs_f64() * 1e6);
        println!("| {name} | {events:?} | {ours:.2} µs | {theirs:.2} µs | {:.2} |", ours / theirs);
    }
    let launches = (LAUNCHES + 1) * (BATCHES * PATTERNS.len() * EVENTS.len()) as u32;
    for kernel in kernels {
        ensure!(kernel.read(0)? == launches.to_le_bytes(), "launches were lost");
    }
    Ok(())
}

fn time(kernel: &Kernel, row: u32, events: Events) -> Result<Duration> {
    // The first pays for the switch between the two drivers' contexts.
    kernel.launch_and_wait(1, events)?;
    let start = Instant::now();
    (0..LAUNCHES / row).try_for_each(|_| kernel.launch_and_wait(row, events))?;
    Ok(start.elapsed() / LAUNCHES)
}
