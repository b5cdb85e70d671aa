//! Compiles the whole corpus for sm_90, within limits of time and memory, and has nvdisasm check the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use serde_json::{Value, json};
use weftc::{ErrorKind, Options, Source};

use crate::cache::{output_of, stem};
use crate::parts::{Context, Tally};
use crate::{corpus, sass};

const MAX_SECONDS: f64 = 1.0;
const MAX_MEGABYTES: f64 = 200.0;
/// The only reasons for which a module of the corpus may be refused, other than a limit of the hardware.
const OUT_OF_SCOPE: [&str; 3] = ["cooperative matrices", "bfloat16", "images"];

enum Outcome {
    Compiled { cubin: Vec<u8>, seconds: f64, megabytes: f64 },
    OutOfScope,
    OverLimit(String),
}

pub fn run(context: &Context) -> Result<()> {
    let mut files = corpus::files(context.cache)?;
    files.retain(|file| context.selects(&file.to_string_lossy()));
    let scratch = tempfile::tempdir()?;
    let outcomes: Vec<_> = files.par_iter().map(|file| in_own_process(file, scratch.path())).collect();

    let (mut tally, mut cubins, mut refused) = (Tally::default(), Vec::new(), 0);
    let (mut slowest, mut largest) = (0f64, 0f64);
    for (file, outcome) in files.iter().zip(outcomes) {
        match tally.record(&stem(file), outcome) {
            Some(Outcome::Compiled { cubin, seconds, megabytes }) => {
                (slowest, largest) = (slowest.max(seconds), largest.max(megabytes));
                cubins.push((stem(file), cubin));
            }
            Some(Outcome::OverLimit(message)) => println!("over a hardware limit: {message}"),
            Some(Outcome::OutOfScope) => refused += 1,
            None => {}
        }
    }
    println!("{} compiled, in at most {slowest:.2} s and {largest:.0} MB each", cubins.len());
    println!("{refused} refused by name, for {}", OUT_OF_SCOPE.join(" or "));
    if let Some(count) = tally.record("nvdisasm", sass::nvdisasm::compare_cubins(context.cache, &cubins)) {
        println!("nvdisasm agrees on all {count} instructions");
    }
    tally.finish("checks of the corpus pass")
}

/// Only a process of its own shows how much memory a compile takes.
fn in_own_process(file: &Path, scratch: &Path) -> Result<Outcome> {
    let cubin = scratch.join(file.file_name().context("a corpus file has a name")?);
    let printed = output_of(Command::new(std::env::current_exe()?).arg("compile-worker").arg(file).arg(&cubin))?;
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
    cubin: PathBuf,
}

/// Compiles one file and prints what it cost. A second compile, with the compiler's checks on, must give the same bytes.
pub fn work(job: &Job) -> Result<()> {
    let (source, target, mut options) = (Source::open(&job.file)?, "sm_90".parse()?, Options::default());
    let is_out_of_scope = |message: String| OUT_OF_SCOPE.iter().any(|feature| message.contains(feature));
    let report = match weftc::compile(&source, target, &options) {
        Ok(binary) => {
            let report = json!({ "seconds": processor_seconds()?, "megabytes": peak_megabytes()? });
            options.verify = true;
            ensure!(weftc::compile(&source, target, &options)?.bytes() == binary.bytes(), "two compiles differ");
            fs::write(&job.cubin, binary.bytes())?;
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
