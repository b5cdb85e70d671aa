//! The emulator must run ptxas's output correctly, and find no hazard in it.

use std::fs;
use std::process::Command;

use anyhow::{Context as _, Result, bail, ensure};
use weftc_sass::Sm;
use weftc_sass::cubin::Cubin;

use super::job::Job;
use super::values::Values;
use super::vendor_results::{CASES, Case, Data, GROUPS, Inputs, LANES, WORDS};
use super::{conclude, nvdisasm};
use crate::cache::{output_of, repository};
use crate::oracles::cuda_compiler;
use crate::parts::Context;

/// Each seed interleaves warps and paths differently.
const SEEDS: u64 = 4;

pub fn run(context: &Context) -> Result<()> {
    let mut outcomes = Vec::new();
    let mut cubins = Vec::new();
    for sm in Sm::ALL {
        let cases: Vec<_> = CASES.iter().filter(|case| context.selects(&format!("{sm}/{}", case.kernel))).collect();
        if cases.is_empty() {
            continue;
        }
        let cubin = compile(context, sm)?;
        ensure!(Cubin::read(&cubin)?.kernels.len() == CASES.len(), "each kernel needs its expected results");
        outcomes.extend(cases.iter().map(|case| check(case, &cubin).with_context(|| format!("{sm}/{}", case.kernel))));
        cubins.push((sm.name().to_owned(), cubin));
    }
    let emulated = conclude("kernels from ptxas", outcomes);
    nvdisasm::compare_cubins(context.cache, &cubins).and(emulated)
}

fn compile(context: &Context, sm: Sm) -> Result<Vec<u8>> {
    let output = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(cuda_compiler(context.cache)?);
    command.args(["-cubin", "-arch", sm.name(), "-o"]).arg(output.path());
    output_of(command.arg(repository().join("xtask/kernels/ptxas/kernels.cu")))?;
    Ok(fs::read(output)?)
}

fn check(case: &Case, cubin: &[u8]) -> Result<()> {
    let mut values = Values::new(7);
    let mut word = || match case.data {
        Data::Words => values.next() as u32,
        Data::Floats | Data::Near(_) => (values.below(1 << 24) as f32 / (1 << 21) as f32 - 4.0).to_bits(),
    };
    let inputs = [(); 2].map(|()| (0..WORDS).map(|_| word()).collect::<Vec<_>>());
    let mut expected = (case.results)(&Inputs { a: &inputs[0], b: &inputs[1] });
    expected.resize(WORDS, 0);
    let (kernel, groups, lanes) = (case.kernel.into(), GROUPS as u32, LANES as u32);
    let job = Job { cubin: cubin.into(), kernel, groups, lanes, inputs, output_words: WORDS as u32 };
    for seed in 0..SEEDS {
        for (index, (&got, &wanted)) in job.emulate(seed)?.iter().zip(&expected).enumerate() {
            let [x, y] = [got, wanted].map(f32::from_bits);
            if got != wanted && !matches!(case.data, Data::Near(error) if (x - y).abs() <= error * y.abs().max(1.0)) {
                bail!("word {index} is {got:#x} ({x:e}), not {wanted:#x} ({y:e})");
            }
        }
    }
    Ok(())
}
