//! How well the static cycle count predicts the time on the GPU.

use anyhow::{Context, Result};
use weftc::{Device, Options};

use super::workload::Benchmark;
use super::{BATCHES, median};
use crate::cache::Cache;
use crate::{WARP_SIZE, weft};

/// Each is a change that someone might judge by its report.
const DISABLED: [&str; 6] = ["unroll-partly", "vectorize", "hoist", "if-convert", "addresses", "fold-shared-shift"];
const REGISTER_CAPS: [u32; 3] = [32, 64, 128];

/// A smaller change in time may be noise.
const NOTICEABLE: f64 = 1.02;

/// The logarithms of a prediction and of a measurement.
type Point = [f64; 2];

pub fn run(benchmarks: &[Benchmark], cache: &Cache) -> Result<()> {
    let gpu = Device::open("cuda")?;
    let target = gpu.info().target.context("Weft does not compile for this GPU")?;
    let (mut kernels, mut passes, mut caps) = (Vec::new(), Vec::new(), Vec::new());
    for benchmark in benchmarks {
        let launch = benchmark.workload(cache, false, WARP_SIZE)?.launch;
        let measure = |change: &dyn Fn(&mut Options)| -> Result<(Point, f64)> {
            let mut options = weft::options(&launch);
            change(&mut options);
            let binary = weftc::compile(&weft::source(&launch), target, &options)?;
            let dispatch = weft::Dispatch::new(&gpu, &launch, &options)?;
            let time = median(BATCHES, || dispatch.run(4))?.as_secs_f64();
            let lanes = binary.kernels()[0].workgroup_size.iter().chain(&launch.groups).map(|&size| f64::from(size));
            Ok(([(binary.statistics()[0].cycles as f64).ln(), time.ln()], lanes.product()))
        };
        let ([cycles, time], lanes) = measure(&|_| ())?;
        let relative = |(point, _): (Point, f64)| [point[0] - cycles, point[1] - time];
        kernels.push([cycles + lanes.ln(), time]);
        for pass in DISABLED {
            passes.push(relative(measure(&|options| options.disabled_passes = vec![pass.into()])?));
        }
        for cap in REGISTER_CAPS {
            caps.push(relative(measure(&|options| options.max_registers = Some(cap))?));
        }
    }
    println!("| Compared | Cases | Same direction | Correlation |\n| --- | ---: | ---: | ---: |");
    println!("| kernels with each other, cycles times lanes | {} | | {:.2} |", kernels.len(), correlation(&kernels));
    for (name, mut changes) in [("a kernel without one pass", passes), ("a kernel under a register cap", caps)] {
        changes.retain(|[_, time]| time.abs() > NOTICEABLE.ln());
        let agreeing = changes.iter().filter(|[cycles, time]| cycles * time > 0.0).count();
        println!("| {name} | {} | {agreeing} | {:.2} |", changes.len(), correlation(&changes));
    }
    Ok(())
}

/// Pearson's coefficient.
fn correlation(points: &[Point]) -> f64 {
    let means = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let moment =
        |a: usize, b: usize| points.iter().map(|point| (point[a] - means[a]) * (point[b] - means[b])).sum::<f64>();
    moment(0, 1) / (moment(0, 0) * moment(1, 1)).sqrt()
}
