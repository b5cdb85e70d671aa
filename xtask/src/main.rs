//! Weft's development tasks: corpus download, conformance, hardware tests and benchmarks.

mod cache;
mod corpus;
mod launch;
mod oracles;
mod parts;
mod sass;
mod vulkan;

use anyhow::Result;
use clap::Parser;

use cache::Cache;

/// Downloads go to the folder that WEFT_CACHE names, or else to target/weft-cache.
#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Downloads the pinned corpora and prints their folders.
    Corpus,
    /// Checks Weft against outside oracles. Needs no GPU.
    Conformance(parts::Selection),
    /// Checks Weft on the local GPU.
    Hardware(parts::Selection),
    /// Runs kernels for `hardware`, which outlives a fault in them.
    #[command(hide = true)]
    GpuWorker,
}

fn main() -> Result<()> {
    vulkan::disable_driver_caches();
    let cache = Cache::from_environment();
    match Task::parse() {
        Task::Corpus => corpus::fetch_all(&cache),
        Task::Conformance(selection) => parts::run(parts::CONFORMANCE, &selection, &cache),
        Task::Hardware(selection) => parts::run(parts::HARDWARE, &selection, &cache),
        Task::GpuWorker => sass::gpu::serve(),
    }
}
