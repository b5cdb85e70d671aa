//! Runs SYCL programs, built by DPC++ as they are, on Weft's OpenCL driver.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::cache::{Cache, output_of, repository};
use crate::icd::Registration;
use crate::oracles;
use crate::parts::{Context, Tally};

const SOURCES: &str = "crates/weftc/tests/sycl";
/// Each with what it prints.
const PROGRAMS: [(&str, &str); 6] = [
    ("vadd", "vadd ok sum=1571328\n"),
    ("reduce", "reduce ok tree=8386560 group=8386560\n"),
    ("mask", "mask sg=8 ok\nmask sg=16 ok\nmask sg=32 ok\n"),
    ("mask_edge", "edge ctor_eq=0 ctor_shr=0xff00 insert_eq=0 insert_shr=0xff0\n"),
    ("sgsize", "sgsize 16 ok\nsgsize 32 ok\n"),
    ("grf", "grf ok 1 2 3 4\n"),
];
/// What the runtime opens by name, so that `ldd` does not list it.
const ADAPTER: &str = "libur_adapter_opencl.so.0";
const ONLY_WEFT: &str = "BackendName:opencl,PlatformVersion:{{OpenCL 3.0 Weft .*}}";
const SECONDS_FOR_A_RUN: &str = "120";

pub fn on_simulators(context: &Context) -> Result<()> {
    let simulators = weftc::Device::list().into_iter().map(|device| device.name);
    run(context, &Vec::from_iter(simulators.filter(|name| !name.starts_with("cuda"))))
}

pub fn on_gpu(context: &Context) -> Result<()> {
    run(context, &["cuda".into()])
}

/// The programs, with the 130 MB of DPC++ that they need to run.
pub fn folder(cache: &Cache) -> Result<PathBuf> {
    cache.entry("sycl", &format!("{} {}", oracles::DPCPP, PROGRAMS.map(|(name, _)| name).join(" ")), |folder| {
        let dpcpp = oracles::dpcpp(cache)?;
        fs::create_dir_all(folder.join("lib"))?;
        PROGRAMS.par_iter().try_for_each(|(name, _)| {
            let mut icpx = Command::new("micromamba");
            icpx.args(["run", "--prefix"]).arg(&dpcpp).args(["icpx", "-fsycl", "-O2", "-o"]).arg(folder.join(name));
            output_of(icpx.arg(repository().join(SOURCES).join(name).with_extension("cpp"))).map(drop)
        })?;
        copy_runtime(&dpcpp.join("lib"), folder)
    })
}

fn copy_runtime(libraries: &Path, folder: &Path) -> Result<()> {
    let (adapter, mut list) = (libraries.join(ADAPTER), Command::new("ldd"));
    list.args(PROGRAMS.map(|(name, _)| folder.join(name))).arg(&adapter).env("LD_LIBRARY_PATH", libraries);
    let listed = String::from_utf8(output_of(&mut list)?)?;
    let needed = listed.split_whitespace().map(Path::new).filter(|path| path.starts_with(libraries) && path.is_file());
    for library in needed.chain([&*adapter, &libraries.join("sycl.conf")]) {
        fs::copy(library, folder.join("lib").join(library.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

fn run(context: &Context, devices: &[String]) -> Result<()> {
    let (folder, registration, mut tally) = (folder(context.cache)?, Registration::new()?, Tally::default());
    for (name, expected) in PROGRAMS.into_iter().filter(|(name, _)| context.selects(name)) {
        for device in devices {
            let mut command = Command::new("timeout");
            registration.offer(command.arg(SECONDS_FOR_A_RUN).arg(folder.join(name)), device, &folder.join("lib"))?;
            let output = command.env("SYCL_DEVICE_ALLOWLIST", ONLY_WEFT).output()?;
            tally.record(&format!("{name} on {device}"), judge(&output, expected));
        }
    }
    tally.finish(&format!("runs of SYCL programs print what they should, on {}", devices.join(", ")))
}

fn judge(output: &std::process::Output, expected: &str) -> Result<()> {
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(
        printed == expected && errors.is_empty() && output.status.success(),
        "{}\n{printed}{errors}",
        output.status
    );
    Ok(())
}
