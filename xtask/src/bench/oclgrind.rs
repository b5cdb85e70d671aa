//! The interpreter against Oclgrind, on the OpenCL C kernels.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use weftc::{Device, Options};

use super::median;
use super::opencl::{Benchmark, Job};
use super::workload::Size;
use crate::cache::Cache;
use crate::opencl::OpenCl;

/// Where Debian's package `oclgrind` has it.
const LIBRARY: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
const RUNS: usize = 3;

pub fn run(benchmarks: &[Benchmark], cache: &Cache) -> Result<()> {
    let (interpreter, oclgrind) = (Device::open("interp")?, OpenCl::load(LIBRARY.as_ref())?);
    println!("| Kernel | Interpreter | {} | Speed |\n| --- | --- | --- | --- |", oclgrind.version);
    let mut ratios = Vec::new();
    for benchmark in benchmarks {
        let job = benchmark.job(cache, Size::Medium)?;
        if let Err(error) = job.on_driver(&oclgrind) {
            println!("| {} | | {error} | |", benchmark.name);
            continue;
        }
        let times = measure(&job, &interpreter, &oclgrind).context(benchmark.name)?;
        let [ours, theirs] = times.map(|time| time.as_secs_f64() * 1e3);
        println!("| {} | {ours:.1} ms | {theirs:.0} ms | {:.0}x |", benchmark.name, theirs / ours);
        ratios.push(theirs / ours);
    }
    let mean = super::geometric_mean(&ratios);
    println!("\nGeometric mean {mean:.0}x, least {:.0}x", ratios.into_iter().fold(f64::INFINITY, f64::min));
    Ok(())
}

/// Each run starts from new buffers and is checked. Compiling is not timed.
fn measure(job: &Job, interpreter: &Device, oclgrind: &OpenCl) -> Result<[Duration; 2]> {
    let workload = &job.workload;
    let (launch, expected) = (&workload.launch, workload.expected());
    let ours = median(RUNS, || {
        let (dispatch, start) = (job.dispatch(interpreter, &Options::default())?, Instant::now());
        dispatch.kernel.launch(launch.groups, &dispatch.arguments)?;
        let time = start.elapsed();
        expected.check(&dispatch.buffers[workload.output].read()?).map(|()| time)
    })?;
    let theirs = median(RUNS, || {
        let (kernel, start) = (job.on_driver(oclgrind)?, Instant::now());
        kernel.run(launch.groups, job.workgroup_size, 1)?;
        let time = start.elapsed();
        expected.check(&kernel.read(workload.output)?).context("Oclgrind's result is wrong").map(|()| time)
    })?;
    Ok([ours, theirs])
}
