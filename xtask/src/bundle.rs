//! A folder from which `hardware` and `bench` run on a machine with a GPU, but without Rust, tools or a network.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cache::{Cache, output_of, repository};
use crate::{bench, corpus, icd, instructions, piglit, sycl};

const PACKED_CORPUS: &str = "ggml-vulkan.tar.gz";

#[derive(clap::Args)]
pub struct Settings {
    folder: PathBuf,
    /// Takes this very program instead of a release build. Its compile times then mean nothing.
    #[arg(long)]
    quick: bool,
    /// Adds what the `sycl` part needs.
    #[arg(long)]
    sycl: bool,
}

pub fn run(settings: &Settings, cache: &Cache) -> Result<()> {
    let program = if settings.quick { std::env::current_exe()? } else { release_build()? };
    let inputs = settings.folder.join("cache");
    fs::create_dir_all(&inputs)?;
    for (file, name) in [(icd::driver_of(&program)?, icd::DRIVER), (program, "xtask")] {
        output_of(Command::new("strip").arg(file).arg("-o").arg(settings.folder.join(name)))?;
    }
    copy_piglit(cache, &inputs)?;
    if settings.sycl {
        copy_from_cache(cache, &sycl::folder(cache)?, &inputs)?;
    }
    let cases = instructions::cases().into_iter().map(|(_, shader)| shader);
    copy_from_cache(cache, &bench::tinygrad::folder(cache)?, &inputs)?;
    let mut pack = Command::new("tar");
    pack.arg("-czf").arg(inputs.join(PACKED_CORPUS)).arg("-C").arg(cache.root());
    output_of(pack.arg(corpus::ggml(cache)?.strip_prefix(cache.root())?))?;
    for shader in bench::all().into_iter().chain(bench::ceilings::all()).map(|benchmark| benchmark.shader).chain(cases)
    {
        copy_from_cache(cache, &shader.path(cache)?, &inputs)?;
    }
    println!("run `{0}/xtask hardware` and `{0}/xtask bench` on the GPU machine", settings.folder.display());
    Ok(())
}

/// ggml's Vulkan modules, which a bundle holds compressed until they are first needed.
pub fn ggml_corpus(cache: &Cache) -> Result<PathBuf> {
    let packed = cache.root().join(PACKED_CORPUS);
    if packed.exists() {
        output_of(Command::new("tar").args(["--no-same-owner", "-xzf"]).arg(&packed).arg("-C").arg(cache.root()))?;
        fs::remove_file(packed)?;
    }
    corpus::ggml(cache)
}

fn release_build() -> Result<PathBuf> {
    let build = ["build", "--release", "--package", "xtask"];
    ensure!(
        Command::new("cargo").args(build).current_dir(repository()).status()?.success(),
        "the release build failed"
    );
    // This program is in the target folder's `debug` or `release`.
    let this = std::env::current_exe()?;
    Ok(this.ancestors().nth(2).context("this program is not in a target folder")?.join("release/xtask"))
}

/// With the system's libraries that its programs need beside the C library: the OpenCL loader, and EGL.
fn copy_piglit(cache: &Cache, inputs: &Path) -> Result<()> {
    let folder = piglit::folder(cache)?;
    copy_from_cache(cache, &folder, inputs)?;
    let mut list = Command::new("ldd");
    let needed = output_of(list.arg(folder.join(piglit::TESTER)).env("LD_LIBRARY_PATH", folder.join("lib")))?;
    let (needed, libraries) = (String::from_utf8(needed)?, inputs.join(folder.strip_prefix(cache.root())?).join("lib"));
    for name in ["libOpenCL.so.1", "libEGL.so.1", "libGLdispatch.so.0"] {
        let path = needed.split_whitespace().find(|word| word.starts_with('/') && word.ends_with(name));
        fs::copy(path.with_context(|| format!("{name} is not installed"))?, libraries.join(name))?;
    }
    Ok(())
}

/// Copies a file or folder of the cache to the same place under `inputs`.
fn copy_from_cache(cache: &Cache, path: &Path, inputs: &Path) -> Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| copy_from_cache(cache, &entry?.path(), inputs));
    }
    let copy = inputs.join(path.strip_prefix(cache.root())?);
    fs::create_dir_all(copy.with_file_name(""))?;
    Ok(fs::copy(path, copy).map(drop)?)
}
