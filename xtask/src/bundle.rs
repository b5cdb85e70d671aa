//! A folder from which `hardware` and `bench` run on a machine with a GPU, but without Rust, tools or a network.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cache::{Cache, output_of, repository};
use crate::{bench, instructions};

#[derive(clap::Args)]
pub struct Settings {
    folder: PathBuf,
    /// Takes this very program instead of a release build. Its compile times then mean nothing.
    #[arg(long)]
    quick: bool,
}

pub fn run(settings: &Settings, cache: &Cache) -> Result<()> {
    let program = if settings.quick { std::env::current_exe()? } else { release_build()? };
    let inputs = settings.folder.join("cache");
    fs::create_dir_all(&inputs)?;
    output_of(Command::new("strip").arg(program).arg("-o").arg(settings.folder.join("xtask")))?;
    let cases = instructions::cases().into_iter().map(|(_, shader)| shader);
    for shader in bench::all().into_iter().map(|benchmark| benchmark.shader).chain(cases) {
        copy_from_cache(cache, &shader.path(cache)?, &inputs)?;
    }
    println!("run `{0}/xtask hardware` and `{0}/xtask bench` on the GPU machine", settings.folder.display());
    Ok(())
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

/// Copies a file or folder of the cache to the same place under `inputs`.
fn copy_from_cache(cache: &Cache, path: &Path, inputs: &Path) -> Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| copy_from_cache(cache, &entry?.path(), inputs));
    }
    let copy = inputs.join(path.strip_prefix(cache.root())?);
    fs::create_dir_all(copy.with_file_name(""))?;
    Ok(fs::copy(path, copy).map(drop)?)
}
