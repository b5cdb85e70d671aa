//! Compiles the whole corpus for each target, within limits of time and memory, and has nvdisasm check the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use serde_json::{Value, json};
use weftc::{ErrorKind, Options, Source, Target};
use weftc_sass::cubin::{Cubin, Kernel};

use crate::cache::{output_of, stem};
use crate::parts::{Context, Tally};
use crate::{corpus, ggml_variants, sass};

const MAX_SECONDS: f64 = 1.0;
const MAX_MEGABYTES: f64 = 200.0;
/// The only reasons for which a module of the corpus may be refused, other than a limit of the hardware.
const OUT_OF_SCOPE: [&str; 3] = ["cooperative matrices", "bfloat16", "images"];

/// A cubin, and what to call it.
type Named = (String, Vec<u8>);

enum Outcome {
    Compiled { cubin: Vec<u8>, seconds: f64, megabytes: f64 },
    OutOfScope,
    OverLimit(String),
}

/// Every module with its default specialisation, for sm_90. nvdisasm reads each cubin as it is.
pub fn with_defaults(context: &Context) -> Result<()> {
    let jobs = files(context)?.into_iter().map(|file| Job { file, target: "sm_90".into(), spec: Vec::new() });
    run(context, &jobs.collect::<Vec<_>>(), Ok)
}

/// Every module with one of ggml's real specialisations, for `--count` targets. Modules take turns at both.
pub fn across_targets(context: &Context) -> Result<()> {
    let (targets, mut jobs) = (Target::all(), Vec::new());
    for (index, file) in files(context)?.into_iter().enumerate() {
        let variants = ggml_variants::of(&stem(&file));
        for turn in 0..targets.len().min(context.count.unwrap_or(1) as usize) {
            // A family of modules comes in fives, like the targets, so the turns slip by one with each round.
            let target = targets[(index + index / targets.len() + turn) % targets.len()].name().into();
            let spec = variants.get((index + turn) % variants.len().max(1)).map(|(_, values)| values.clone());
            jobs.push(Job { file: file.clone(), target, spec: spec.unwrap_or_default() });
        }
    }
    run(context, &jobs, merge)
}

fn files(context: &Context) -> Result<Vec<PathBuf>> {
    let mut files = corpus::files(context.cache)?;
    files.retain(|file| context.selects(&file.to_string_lossy()));
    Ok(files)
}

/// Joins the code of many cubins, since nvdisasm takes longer to start than to read a kernel.
fn merge(cubins: Vec<Named>) -> Result<Vec<Named>> {
    const KERNELS_PER_CUBIN: usize = 32;
    let mut merged = Vec::<Cubin>::new();
    for (name, bytes) in cubins {
        let Cubin { sm, kernels, .. } = Cubin::read(&bytes)?;
        if !merged.iter().any(|cubin| cubin.sm == sm && cubin.kernels.len() < KERNELS_PER_CUBIN) {
            merged.push(Cubin::new(sm));
        }
        let open = merged.iter_mut().rfind(|cubin| cubin.sm == sm).context("a cubin is open for the target")?;
        open.kernels
            .extend(kernels.into_iter().map(|kernel| Kernel { name: format!("{name}_{}", kernel.name), ..kernel }));
    }
    Ok(merged.iter().map(|cubin| (format!("{} and those after it", cubin.kernels[0].name), cubin.to_bytes())).collect())
}

fn run(context: &Context, jobs: &[Job], for_nvdisasm: fn(Vec<Named>) -> Result<Vec<Named>>) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let outcomes: Vec<_> = jobs.par_iter().map(|job| in_own_process(job, &scratch.path().join(job.name()))).collect();

    let (mut tally, mut cubins, mut refused) = (Tally::default(), Vec::new(), 0);
    let (mut slowest, mut largest) = (0f64, 0f64);
    for (job, outcome) in jobs.iter().zip(outcomes) {
        match tally.record(&job.name(), outcome) {
            Some(Outcome::Compiled { cubin, seconds, megabytes }) => {
                (slowest, largest) = (slowest.max(seconds), largest.max(megabytes));
                cubins.push((job.name(), cubin));
            }
            Some(Outcome::OverLimit(message)) => println!("over a hardware limit: {message}"),
            Some(Outcome::OutOfScope) => refused += 1,
            None => {}
        }
    }
    println!("{} compiled, in at most {slowest:.2} s and {largest:.0} MB each", cubins.len());
    println!("{refused} refused by name, for {}", OUT_OF_SCOPE.join(" or "));
    if let Some(count) = tally.record("nvdisasm", sass::nvdisasm::compare_cubins(context.cache, &for_nvdisasm(cubins)?))
    {
        println!("nvdisasm agrees on all {count} instructions");
    }
    tally.finish("checks of the corpus pass")
}

/// Only a process of its own shows how much memory a compile takes.
fn in_own_process(job: &Job, cubin: &Path) -> Result<Outcome> {
    let mut worker = Command::new(std::env::current_exe()?);
    worker.arg("compile-worker").args([cubin, &job.file]).arg(&job.target).args(job.spec.iter().map(u32::to_string));
    let printed = output_of(&mut worker)?;
    let report: Value = serde_json::from_slice(&printed)?;
    if let Some(message) = report["limit"].as_str() {
        return Ok(Outcome::OverLimit(message.into()));
    }
    let Some((seconds, megabytes)) = report["seconds"].as_f64().zip(report["megabytes"].as_f64()) else {
        return Ok(Outcome::OutOfScope);
    };
    ensure!(seconds <= MAX_SECONDS && megabytes <= MAX_MEGABYTES, "it takes {seconds:.2} s and {megabytes:.0} MB");
    Ok(Outcome::Compiled { cubin: fs::read(cubin)?, seconds, megabytes })
}

#[derive(clap::Args)]
pub struct Job {
    file: PathBuf,
    target: String,
    /// The values of the specialisation constants, from id 0 up.
    spec: Vec<u32>,
}

impl Job {
    fn name(&self) -> String {
        format!("{}_{}", stem(&self.file), self.target)
    }
}

/// Compiles one file and prints what it cost. A second compile, with the compiler's checks on, must give the same bytes.
pub fn work(job: &Job, cubin: &Path) -> Result<()> {
    let (source, target, mut options) = (Source::open(&job.file)?, job.target.parse()?, Options::default());
    options.specialization = job.spec.iter().enumerate().map(|(id, &value)| (id.to_string(), value.into())).collect();
    let is_out_of_scope = |message: String| OUT_OF_SCOPE.iter().any(|feature| message.contains(feature));
    let report = match weftc::compile(&source, target, &options) {
        Ok(binary) => {
            let report = json!({ "seconds": processor_seconds()?, "megabytes": peak_megabytes()? });
            options.verify = true;
            ensure!(weftc::compile(&source, target, &options)?.bytes() == binary.bytes(), "two compiles differ");
            fs::write(cubin, binary.bytes())?;
            report
        }
        Err(error) if error.kind() == ErrorKind::Limit => json!({ "limit": error.to_string() }),
        Err(error) if error.kind() == ErrorKind::Unsupported && is_out_of_scope(error.to_string()) => json!({}),
        Err(error) => return Err(error.into()),
    };
    println!("{report}");
    Ok(())
}

/// Unlike the clock, it does not count the time that a busy machine gives to others.
fn processor_seconds() -> Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let status = fs::read_to_string("/proc/self/stat")?;
    // The user and system times are the 12th and 13th fields after the program's name.
    let ticks =
        status.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

fn peak_megabytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("the kernel reports no peak memory")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
