//! `weftc compile` and `weftc disasm`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use weftc::{Binary, Module, Options, Target};

use crate::cli::{Compile, Disasm, Emit, wrong_usage};
use crate::files::{self, Loaded};
use crate::Result;

pub fn compile(command: &Compile) -> Result<()> {
    let target: Target = command.target.parse()?;
    let Loaded::Source(source) = command.input.load()? else {
        return Err(format!("{} is a binary already; `weftc disasm` prints it", command.input.name()).into());
    };
    let module = Module::read(&source, &command.options.to_library())?;
    let path = command.output.clone().unwrap_or_else(|| default_output(command, target));
    if command.emit == Emit::Ir {
        let binary = command.stats.then(|| module.clone().compile(target)).transpose()?;
        let (text, report) = module.ir_text(target)?;
        files::show_report(&report, command.options.timings);
        files::write(&path, text.as_bytes())?;
        return binary.map_or(Ok(()), |binary| show_statistics(&binary, &path));
    }
    let binary = module.compile(target)?;
    files::show_report(binary.report(), command.options.timings);
    if command.emit == Emit::Asm {
        files::write(&path, binary.disassemble()?.as_bytes())?;
    } else {
        files::write(&path, binary.bytes())?;
    }
    if command.stats { show_statistics(&binary, &path) } else { Ok(()) }
}

fn default_output(command: &Compile, target: Target) -> PathBuf {
    let name = command.input.name();
    let stem = Path::new(&name).file_stem().unwrap_or_default().to_string_lossy();
    if command.emit == Emit::Bin { format!("{stem}.{}", target.extension()).into() } else { "-".into() }
}

/// They go to standard output unless the code does.
fn show_statistics(binary: &Binary, output: &Path) -> Result<()> {
    let mut text = String::new();
    for (kernel, figures) in binary.kernels().iter().zip(binary.statistics()) {
        writeln!(text, "kernel {} for {}", kernel.name, binary.target())?;
        let rows = [
            ("instructions", figures.instructions.into()),
            ("code size", figures.code_size.into()),
            ("registers", figures.registers.into()),
            ("shared size", figures.shared_size.into()),
            ("scratch size", figures.scratch_size.into()),
            ("static cycles", figures.cycles),
            ("spills to memory", figures.spills_to_memory.into()),
            ("fills from memory", figures.fills_from_memory.into()),
            ("max warps", figures.max_warps.into()),
        ];
        rows.iter().try_for_each(|(name, value)| writeln!(text, "  {name:18} {value}"))?;
    }
    if output.as_os_str() == "-" {
        files::note(text.trim_end());
        return Ok(());
    }
    files::print(&text)
}

pub fn disassemble(command: &Disasm) -> Result<()> {
    let target = command.target.as_deref().map(str::parse::<Target>).transpose()?;
    let in_file = |error| format!("{}: {error}", command.input.name());
    if let Some(target) = target.filter(|_| command.raw) {
        return files::print(&target.disassemble(&command.input.bytes()?).map_err(in_file)?);
    }
    let binary = match (command.input.load()?, target) {
        (Loaded::Binary(binary), Some(target)) if target != binary.target() => {
            return Err(format!("{} is for {}, not {target}", command.input.name(), binary.target()).into());
        }
        (Loaded::Binary(binary), _) => binary,
        (Loaded::Source(source), Some(target)) => {
            let mut options = Options::default();
            options.subgroup_size = command.subgroup_size;
            weftc::compile(&source, target, &options)?
        }
        (Loaded::Source(_), None) => wrong_usage("a source must be compiled first, which needs -t TARGET"),
    };
    files::show_report(binary.report(), false);
    files::print(&binary.disassemble().map_err(in_file)?)
}
