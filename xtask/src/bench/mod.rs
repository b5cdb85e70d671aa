//! Runs the same SPIR-V through Weft and through NVIDIA's Vulkan driver, and compares their speed.

mod classic;
mod formats;
mod ggml;
mod predict;
pub mod small;
mod table;
mod workload;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use weftc::{Binary, Device, Target};

use crate::cache::Cache;
use crate::launch::Launch;
use crate::vulkan::{self, Vulkan};
use crate::{WARP_SIZE, weft};
use table::Row;
use workload::Benchmark;

/// Launches are timed in batches of about this length, so that starting and stopping the clock does not count.
const BATCH_TIME: Duration = Duration::from_millis(4);
const BATCHES: usize = 11;
const COMPILES: usize = 5;

#[derive(clap::Args)]
pub struct Settings {
    /// Runs only the kernels whose names contain one of these texts.
    filters: Vec<String>,
    /// Also writes each kernel's cubin, and the driver's pipeline cache and statistics, into this folder.
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Only writes each kernel's SPIR-V and the options that `weftc` needs for it into this folder. Needs no GPU.
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Only measures how well the static cycle count predicts time. Needs no Vulkan driver.
    #[arg(long)]
    predict: bool,
}

pub fn all() -> Vec<Benchmark> {
    classic::all().into_iter().chain(ggml::all()).collect()
}

pub fn run(settings: &Settings, cache: &Cache) -> Result<()> {
    let mut benchmarks = all();
    benchmarks.retain(|benchmark| {
        settings.filters.is_empty() || settings.filters.iter().any(|text| benchmark.name.contains(text))
    });
    ensure!(!benchmarks.is_empty(), "no kernel has such a name");
    if let Some(folder) = &settings.export {
        return benchmarks.iter().try_for_each(|benchmark| export(benchmark, cache, folder));
    }
    if settings.predict {
        return predict::run(&benchmarks, cache);
    }
    let (gpu, vulkan) = (Device::open("cuda")?, Vulkan::nvidia()?);
    println!("Weft on {}; Vulkan on {}.\n\n{}", gpu.info().description, vulkan.name, table::HEADER);
    let peers = Peers { target: gpu.info().target.context("Weft does not compile for this GPU")?, gpu, vulkan };
    let mut rows = Vec::new();
    for benchmark in &benchmarks {
        match peers.measure(benchmark, cache, settings.dump.as_deref()) {
            Ok(row) => {
                println!("{row}");
                rows.push(row);
            }
            Err(error) => println!("| {} | FAILED: {} |", benchmark.name, format!("{error:#}").replace('\n', " ")),
        }
    }
    println!("\n{}", table::summary(&rows));
    ensure!(
        rows.len() == benchmarks.len(),
        "{} kernels failed, and are not in the means",
        benchmarks.len() - rows.len()
    );
    Ok(())
}

fn export(benchmark: &Benchmark, cache: &Cache, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let stem = folder.join(benchmark.name);
    fs::copy(benchmark.shader.path(cache)?, stem.with_extension("spv"))?;
    // The size of the launch does not change the specialisation.
    let spec = benchmark.workload(cache, true, WARP_SIZE)?.launch.spec;
    let options: Vec<_> = spec.iter().map(|(id, value)| format!("--spec {id}={value}")).collect();
    Ok(fs::write(stem.with_extension("args"), options.join(" ") + "\n")?)
}

struct Peers {
    gpu: Device,
    target: Target,
    vulkan: Vulkan,
}

impl Peers {
    fn measure(&self, benchmark: &Benchmark, cache: &Cache, dump: Option<&Path>) -> Result<Row> {
        let workload = benchmark.workload(cache, false, WARP_SIZE)?;
        let (launch, expected) = (&workload.launch, workload.expected());
        if let Some(folder) = dump {
            self.dump(launch, &folder.join(benchmark.name))?;
        }
        let theirs = vulkan::Dispatch::new(&self.vulkan, launch)?;
        theirs.run(1)?;
        let their_output = theirs.read(workload.output)?;
        expected.check(&their_output).context("the driver's result is wrong")?;

        let ours = weft::Dispatch::new(&self.gpu, launch, &weft::options(launch))?;
        ours.run(1)?;
        let our_output = ours.read(workload.output)?;
        expected.check(&our_output).context("Weft's result is wrong")?;
        expected.compare(&our_output, &their_output).context("Weft's result differs from the driver's")?;

        Ok(Row {
            name: benchmark.name,
            limit: benchmark.limit,
            registers: self.compile(launch)?.0.statistics()[0].registers,
            run: kernel_times([&|count| ours.run(count), &|count| theirs.run(count)])?,
            compile: [
                median(COMPILES, || Ok(self.compile(launch)?.1))?,
                median(COMPILES, || Ok(self.vulkan.compile(launch, false)?.compile_time))?,
            ],
        })
    }

    fn compile(&self, launch: &Launch) -> Result<(Binary, Duration)> {
        let (source, options, start) = (weft::source(launch), weft::options(launch), Instant::now());
        Ok((weftc::compile(&source, self.target, &options)?, start.elapsed()))
    }

    fn dump(&self, launch: &Launch, stem: &Path) -> Result<()> {
        fs::create_dir_all(stem.with_file_name(""))?;
        let (pipeline_cache, statistics) = self.vulkan.compile(launch, true)?.study()?;
        fs::write(stem.with_extension("vkcache"), pipeline_cache)?;
        fs::write(stem.with_extension("vkstats"), statistics)?;
        Ok(fs::write(stem.with_extension("cubin"), self.compile(launch)?.0.bytes())?)
    }
}

fn median(count: usize, mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = (0..count).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[count / 2])
}

/// The median time of one launch on each side. Their batches alternate, so that both see the same clocks and heat.
fn kernel_times(sides: [&dyn Fn(u32) -> Result<Duration>; 2]) -> Result<[Duration; 2]> {
    let estimate = sides[0](3)?.min(sides[1](3)?) / 3;
    let count = (BATCH_TIME.div_duration_f64(estimate) as u32).clamp(3, 200);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..BATCHES {
        for (side, times) in sides.iter().zip(&mut times) {
            // The first batch pays for the switch between the two drivers' contexts.
            side(count)?;
            times.push(side(count)? / count);
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable(BATCHES / 2).1))
}
