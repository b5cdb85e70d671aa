//! Weft's development tasks: corpus download, conformance, hardware tests and benchmarks.

mod aco;
mod bench;
mod bundle;
mod cache;
mod clang;
mod code_objects;
mod compile_corpus;
mod corpus;
mod fuzz;
mod gcn;
mod generated;
mod ggml_opencl;
mod ggml_variants;
mod icd;
mod igc;
mod instructions;
mod launch;
mod math;
mod occupancy;
mod opencl;
mod oracles;
mod packages;
mod parts;
mod piglit;
mod random;
mod sass;
mod scaling;
mod shaders;
mod soak;
mod soft_float;
mod sycl;
mod threads;
mod usage;
mod vendor;
mod vulkan;
mod weft;
mod workers;
mod xe;

use anyhow::Result;
use clap::Parser;

use cache::Cache;

const WARP_SIZE: u32 = 32;

/// Downloads go to the folder that WEFT_CACHE names, or else to target/weft-cache.
#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Compares Weft's code for gfx1100 with that of Mesa's ACO, on the ggml corpus. Needs no GPU.
    Aco(aco::Settings),
    /// Compares Weft's code for pvc with that of Intel's ocloc, on ggml's OpenCL kernels. Needs no GPU.
    Igc(igc::Settings),
    /// Measures Weft against NVIDIA's Vulkan and OpenCL drivers on the local GPU.
    Bench(bench::Settings),
    /// Measures how a compile's time and memory grow with the size of the kernel. Use a release build.
    Scaling(scaling::Settings),
    /// Checks that very many compiles in one process do not grow its memory. Use a release build.
    Soak(soak::Settings),
    /// Makes a folder from which `hardware` and `bench` run without Rust or a network.
    Bundle(bundle::Settings),
    /// Downloads the pinned corpora and prints their folders.
    Corpus,
    /// Checks Weft against outside oracles. Needs no GPU.
    Conformance(parts::Selection),
    /// Runs random kernels in every way, and shrinks each that fails to a small test file. Needs no GPU.
    Fuzz(fuzz::kernels::Settings),
    /// Gives arbitrary input to Weft's parsers, guided by coverage. Needs a C++ compiler.
    FuzzParsers(fuzz::parsers::Settings),
    /// Checks Weft on the local GPU.
    Hardware(parts::Selection),
    /// Installs and uses each package outside the checkout, from the last commit.
    Packages(parts::Selection),
    /// Compiles one file for the `corpus` part.
    #[command(hide = true)]
    CompileWorker {
        binary: std::path::PathBuf,
        #[command(flatten)]
        job: compile_corpus::Job,
    },
    /// Compiles one file for `scaling`.
    #[command(hide = true)]
    ScalingWorker { file: std::path::PathBuf, target: String },
    /// Runs kernels for `hardware`, which outlives a fault in them.
    #[command(hide = true)]
    GpuWorker,
}

fn main() -> Result<()> {
    vulkan::configure_drivers();
    let cache = Cache::from_environment();
    match Task::parse() {
        Task::Aco(settings) => aco::run(&settings, &cache),
        Task::Igc(settings) => igc::run(&settings, &cache),
        Task::Bench(settings) => bench::run(&settings, &cache),
        Task::Scaling(settings) => scaling::run(&settings, &cache),
        Task::Soak(settings) => soak::run(&settings, &cache),
        Task::Bundle(settings) => bundle::run(&settings, &cache),
        Task::Corpus => corpus::fetch_all(&cache),
        Task::Conformance(selection) => parts::run(parts::CONFORMANCE, &selection, &cache),
        Task::Fuzz(settings) => fuzz::kernels::run(&settings),
        Task::FuzzParsers(settings) => fuzz::parsers::run(&settings, &cache),
        Task::Hardware(selection) => parts::run(parts::HARDWARE, &selection, &cache),
        Task::Packages(selection) => parts::run(parts::PACKAGES, &selection, &cache),
        Task::CompileWorker { binary, job } => compile_corpus::work(&job, &binary),
        Task::ScalingWorker { file, target } => scaling::work(&file, &target),
        Task::GpuWorker => sass::gpu::serve(),
    }
}
