//! The command line.

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, ValueEnum};
use weftc::{Language, Number, Options, Target};

/// Compiles GPU kernels straight to machine code, and runs them.
#[derive(Parser)]
#[command(name = "weftc", version)]
pub enum Command {
    /// Compile every kernel of a module.
    Compile(Compile),
    /// Run a kernel on a GPU, the interpreter or an emulator.
    Run(Run),
    /// List kernels, their arguments, specialisation constants and sizes.
    Info(Info),
    /// Make a binary from assembly text.
    Asm(Asm),
    /// Print the assembly text of a binary.
    Disasm(Disasm),
    /// List the targets to compile for.
    Targets,
    /// List the devices to run on.
    Devices,
}

#[derive(Args)]
pub struct Input {
    /// A .spv, .comp, .glsl, .wgsl or .wir file, or - for standard input. All but `compile` also take a binary.
    pub file: PathBuf,
    /// The language, where the file's name does not tell it: spirv, glsl, wgsl or ir.
    #[arg(short = 'x', value_name = "LANGUAGE")]
    pub language: Option<Language>,
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub input: Input,
    /// A name from `weftc targets`, or `native` for the local GPU.
    #[arg(short, long, value_parser = target_name)]
    pub target: String,
    /// Without it, text goes to standard output and a binary to STEM.cubin.
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// What to write.
    #[arg(long, default_value = "bin")]
    pub emit: Emit,
    /// Print each kernel's figures.
    #[arg(long)]
    pub stats: bool,
    #[command(flatten)]
    pub options: CompileOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    Bin,
    Asm,
    Ir,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub input: Input,
    /// cuda[:N], interp or emu:TARGET. The default is a GPU if there is one, else the interpreter.
    #[arg(long, value_parser = device_name)]
    pub device: Option<String>,
    /// The number of workgroups.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    pub groups: [u32; 3],
    /// An argument. KEY: a name, SET.BINDING[I], push or push.N. VALUE: numbers, FILE.npy, FILE.bin, @KEY, or
    /// zeros, range or random with :TYPE:COUNT.
    #[arg(long = "arg", value_name = "KEY=VALUE", value_parser = pair)]
    pub arguments: Vec<(String, String)>,
    /// Write a buffer after the run, as .npy or as raw bytes, by the extension.
    #[arg(long, value_name = "KEY=FILE", value_parser = pair)]
    pub save: Vec<(String, String)>,
    /// Print a buffer after the run.
    #[arg(long, value_name = "KEY")]
    pub print: Vec<String>,
    /// Fail unless a buffer equals a file after the run.
    #[arg(long, value_name = "KEY=FILE", value_parser = pair)]
    pub expect: Vec<(String, String)>,
    /// Let a float differ by ABS + REL * |expected|.
    #[arg(long, value_name = "REL[,ABS]", default_value = "0", value_parser = tolerance)]
    pub tolerance: Tolerance,
    /// Print the median device time of this many more runs.
    #[arg(long, value_name = "RUNS", num_args = 0..=1, require_equals = true, default_missing_value = "11")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub time: Option<u32>,
    /// The seed of `random` values.
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub options: CompileOptions,
}

#[derive(Clone, Copy)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

#[derive(Args)]
pub struct Info {
    #[command(flatten)]
    pub input: Input,
    /// Print JSON.
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub options: CompileOptions,
}

#[derive(Args)]
pub struct Asm {
    /// Text as `weftc disasm` prints it, or - for standard input.
    pub file: PathBuf,
    /// A name from `weftc targets`, or `native` for the local GPU.
    #[arg(short, long, value_parser = target_name)]
    pub target: String,
    /// Without it, the binary goes to STEM.cubin and bare instructions to STEM.bin. --listing alone writes no file.
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Write bare instructions, in no container.
    #[arg(long)]
    pub raw: bool,
    /// Print LINE, HEX and TEXT, with tabs between, for each good line.
    #[arg(long)]
    pub listing: bool,
    /// The subgroup size that the code is for. It changes nothing on NVIDIA GPUs.
    #[arg(long, value_name = "N")]
    pub subgroup_size: Option<u32>,
}

#[derive(Args)]
pub struct Disasm {
    #[command(flatten)]
    pub input: Input,
    /// Needed for bare instructions, and for a source, which is compiled first.
    #[arg(short, long, value_parser = target_name)]
    pub target: Option<String>,
    /// The file holds bare instructions, in no container.
    #[arg(long, requires = "target")]
    pub raw: bool,
    /// The subgroup size that the code is for.
    #[arg(long, value_name = "N")]
    pub subgroup_size: Option<u32>,
}

#[derive(Args)]
#[command(next_help_heading = "Compiler options")]
pub struct CompileOptions {
    #[command(flatten)]
    macros: Macros,
    /// A folder that #include searches.
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Forbid #include to read files.
    #[arg(long)]
    no_include: bool,
    /// The Vulkan version that GLSL is compiled for.
    #[arg(long, value_name = "vulkan1.N", default_value = "vulkan1.3", value_parser = vulkan_minor_version)]
    target_env: u32,
    /// Take only this entry point. It may be repeated.
    #[arg(long, value_name = "NAME")]
    entry: Vec<String>,
    /// Set a specialisation constant or a WGSL override.
    #[arg(long, value_name = "ID_OR_NAME=VALUE", value_parser = constant)]
    spec: Vec<(String, Number)>,
    /// Set the workgroup size, where the kernel leaves it open.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    local: Option<[u32; 3]>,
    /// The lanes of a subgroup. The interpreter takes any power of two up to 128.
    #[arg(long, value_name = "N")]
    subgroup_size: Option<u32>,
    /// -O0 turns optimisation off.
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
    level: Option<u8>,
    /// Cap the registers of each lane.
    #[arg(long, value_name = "N|auto", default_value = "auto", value_parser = register_cap)]
    max_registers: RegisterCap,
    /// Let the optimiser ignore NaN and infinity.
    #[arg(long)]
    fast_math: bool,
    /// Keep accesses inside their arrays and buffers. The default is on for WGSL only.
    #[arg(long, value_name = "on|off", value_parser = switch, action = clap::ArgAction::Set)]
    bounds_checks: Option<bool>,
    /// Leave out a pass.
    #[arg(long, value_name = "NAME")]
    disable_pass: Vec<String>,
    /// Print the IR after each run of a pass, or after `read`.
    #[arg(long, value_name = "PASS")]
    print_after: Vec<String>,
    /// Print the time of each step of the compile.
    #[arg(long)]
    pub timings: bool,
    /// Check the compiler's work after each pass.
    #[arg(long)]
    verify: bool,
}

#[derive(Clone, Copy)]
struct RegisterCap(Option<u32>);

impl CompileOptions {
    pub fn to_library(&self) -> Options {
        let mut options = Options::default();
        options.macros.clone_from(&self.macros.0);
        options.include_folders.clone_from(&self.include);
        options.allow_includes = !self.no_include;
        options.vulkan_minor_version = self.target_env;
        options.entries.clone_from(&self.entry);
        options.specialization.clone_from(&self.spec);
        options.workgroup_size = self.local;
        options.subgroup_size = self.subgroup_size;
        options.optimize = self.level != Some(0);
        options.max_registers = self.max_registers.0;
        options.fast_math = self.fast_math;
        options.bounds_checks = self.bounds_checks;
        options.disabled_passes.clone_from(&self.disable_pass);
        options.print_after.clone_from(&self.print_after);
        options.verify = self.verify;
        options
    }
}

/// -D and -U in the order they were given, which a derived parser would lose.
struct Macros(Vec<(String, Option<String>)>);

impl Args for Macros {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |id, short| clap::Arg::new(id).short(short).action(clap::ArgAction::Append);
        command
            .arg(flag("define", 'D').value_name("NAME[=VALUE]").help("Define a macro, as 1 if no value is given"))
            .arg(flag("undefine", 'U').value_name("NAME").help("Remove a macro"))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Macros {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given =
            |id| matches.indices_of(id).into_iter().flatten().zip(matches.get_many::<String>(id).into_iter().flatten());
        let defined = given("define").map(|(at, text)| {
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            (at, (name.to_owned(), Some(value.to_owned())))
        });
        let mut all: Vec<_> = defined.chain(given("undefine").map(|(at, name)| (at, (name.clone(), None)))).collect();
        all.sort();
        Ok(Self(all.into_iter().map(|(_, change)| change).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|macros| *self = macros)
    }
}

/// Ends the program as clap does for wrong usage.
pub fn wrong_usage(message: &str) -> ! {
    Command::command().error(ErrorKind::MissingRequiredArgument, message).exit()
}

/// `native` is resolved later, since a missing GPU is not wrong usage.
fn target_name(name: &str) -> Result<String, weftc::Error> {
    if name == "native" { Ok(name.into()) } else { name.parse().map(|target: Target| target.name().into()) }
}

fn device_name(name: &str) -> Result<String, String> {
    match name.split_once(':') {
        None if name == "cuda" || name == "interp" => Ok(name.into()),
        Some(("cuda", index)) if index.parse::<usize>().is_ok() => Ok(name.into()),
        Some(("emu", target)) => target_name(target).map(|_| name.into()).map_err(|error| error.to_string()),
        _ => Err("use cuda, cuda:N, interp or emu:TARGET".into()),
    }
}

fn dimensions(text: &str) -> Result<[u32; 3], String> {
    match text.split(',').map(|part| part.trim().parse()).collect::<Result<Vec<u32>, _>>().as_deref() {
        Ok(&[x]) => Ok([x, 1, 1]),
        Ok(&[x, y]) => Ok([x, y, 1]),
        Ok(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("give one to three whole numbers, as in 64,4".into()),
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("there is no `=`")
}

fn constant(text: &str) -> Result<(String, Number), String> {
    let (key, value) = pair(text)?;
    Ok((key, value.parse().map_err(|error: weftc::Error| error.to_string())?))
}

fn tolerance(text: &str) -> Result<Tolerance, &'static str> {
    let (relative, absolute) = text.split_once(',').unwrap_or((text, "0"));
    let bound = |text: &str| text.trim().parse().ok().filter(|&bound| bound >= 0.0).ok_or("give numbers from 0 up");
    Ok(Tolerance { relative: bound(relative)?, absolute: bound(absolute)? })
}

fn vulkan_minor_version(text: &str) -> Result<u32, &'static str> {
    let minor = text.strip_prefix("vulkan1.").and_then(|minor| minor.parse().ok());
    minor.filter(|&minor| minor <= 4).ok_or("use vulkan1.0 to vulkan1.4")
}

fn register_cap(text: &str) -> Result<RegisterCap, &'static str> {
    if text == "auto" { Ok(None) } else { text.parse().map(Some).map_err(|_| "give a number or `auto`") }
        .map(RegisterCap)
}

fn switch(text: &str) -> Result<bool, &'static str> {
    match text {
        "on" => Ok(true),
        "off" => Ok(false),
        _ => Err("use on or off"),
    }
}
