//! Runs piglit's OpenCL tests, with piglit's own programs, on Weft's driver through the system's loader.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use crate::cache::{Cache, files_in, output_of};
use crate::icd::Registration;
use crate::parts::{Context, Tally};

pub const TESTER: &str = "bin/cl-program-tester";

const PACKAGE: &str = "piglit=0~git20220119-124bca3c9-1";
/// 8 MB of the package's 2 GB.
const WANTED: [&str; 5] =
    ["*/bin/cl-*", "*/lib/libpiglitutil.so*", "*/lib/libpiglitutil_cl.so*", "*/tests/cl/*", "*/generated_tests/cl/*"];
const TEST_FOLDERS: [&str; 2] = ["tests/cl/program", "generated_tests/cl"];
const EXCEPTIONS: &str = include_str!("../conformance/piglit.txt");
const SIMULATORS: [&str; 5] = ["interp", "emu:sm_90", "emu:gfx700", "emu:gfx1100", "emu:pvc"];
/// The interpreter, and an emulator in turn. `--count` changes it.
const DEVICES_FOR_A_TEST: u64 = 2;
const SECONDS_FOR_A_TEST: &str = "300";

/// A line of `piglit.txt`.
struct Exception {
    test: &'static str,
    /// Empty if the test is left out.
    change: &'static str,
}

/// A test file for the tester, or a program of its own.
struct Test {
    path: PathBuf,
    name: String,
    exceptions: Vec<Exception>,
}

struct Runner {
    piglit: PathBuf,
    registration: Registration,
}

pub fn on_simulators(context: &Context) -> Result<()> {
    run(context, &SIMULATORS)
}

pub fn on_gpu(context: &Context) -> Result<()> {
    run(context, &["cuda"])
}

pub fn folder(cache: &Cache) -> Result<PathBuf> {
    cache.entry("piglit", PACKAGE, |folder| {
        let scratch = tempfile::tempdir()?;
        let download = ["-oAPT::Sandbox::User=root", "download", PACKAGE];
        output_of(Command::new("apt-get").args(download).current_dir(&scratch))?;
        fs::create_dir(folder)?;
        let unpack = r#"dpkg-deb --fsys-tarfile "$0" | tar -x --strip-components=5 --wildcards "$@""#;
        let package = files_in(scratch.path(), "deb")?;
        output_of(Command::new("sh").args(["-c", unpack]).args(package).args(WANTED).current_dir(folder)).map(drop)
    })
}

fn run(context: &Context, devices: &[&str]) -> Result<()> {
    let runner = Runner { piglit: folder(context.cache)?, registration: Registration::new()? };
    let mut tests: Vec<_> = all_tests(&runner.piglit)?.into_iter().enumerate().collect();
    tests.retain(|(_, test)| context.selects(&test.name));
    let excluded = tests.extract_if(.., |(_, test)| test.is_excluded()).count();
    let count = devices.len().min(context.count.unwrap_or(DEVICES_FOR_A_TEST) as usize);
    let mut jobs = Vec::new();
    for (turn, test) in &tests {
        let chosen = devices[..1].iter().chain(devices[1..].iter().cycle().skip(*turn));
        jobs.extend(chosen.take(count).map(|device| (test, *device)));
    }
    let outcomes: Vec<_> = jobs.par_iter().with_max_len(1).map(|(test, device)| runner.run(test, device)).collect();
    let (mut tally, mut cases) = (Tally::default(), 0);
    for ((test, device), outcome) in jobs.iter().zip(outcomes) {
        cases += tally.record(&format!("{} on {device}", test.name), outcome).unwrap_or(0);
    }
    let programs = tests.iter().filter(|(_, test)| test.is_program()).count();
    let files = tests.len() - programs;
    println!("{files} files and {programs} programs, each on {count} of {}; {excluded} excluded", devices.join(", "));
    tally.finish(&format!("runs of piglit pass, with {cases} cases"))
}

fn all_tests(piglit: &Path) -> Result<Vec<Test>> {
    let mut paths = Vec::new();
    for folder in TEST_FOLDERS.into_iter().chain(["bin"]) {
        add_files(&piglit.join(folder), &mut paths)?;
    }
    paths.retain(|path| path.extension().is_none_or(|extension| extension != "inc") && !path.ends_with(TESTER));
    paths.sort();
    let test = |path: PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Test { exceptions: exceptions().filter(|exception| exception.names(&name)).collect(), path, name }
    };
    let tests: Vec<_> = paths.into_iter().map(test).collect();
    if let Some(stale) = exceptions().find(|exception| tests.iter().all(|test| !exception.names(&test.name))) {
        bail!("piglit.txt names `{}`, which piglit does not have", stale.test);
    }
    Ok(tests)
}

fn add_files(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    fs::read_dir(folder)?.try_for_each(|entry| {
        let path = entry?.path();
        if path.is_dir() {
            return add_files(&path, files);
        }
        files.push(path);
        Ok(())
    })
}

fn exceptions() -> impl Iterator<Item = Exception> {
    let lines = EXCEPTIONS.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| {
        let (test, change) = line.split_once(" | ").unwrap_or((line, ""));
        Exception { test, change }
    })
}

impl Exception {
    fn names(&self, test: &str) -> bool {
        self.test
            .split_once('*')
            .map_or(self.test == test, |(start, end)| test.starts_with(start) && test.ends_with(end))
    }
}

impl Test {
    fn is_program(&self) -> bool {
        self.path.extension().is_none()
    }

    fn is_excluded(&self) -> bool {
        self.exceptions.iter().any(|exception| exception.change.is_empty())
    }

    /// The file itself, or a copy in `folder` with the listed replacements.
    fn file(&self, folder: &Path) -> Result<PathBuf> {
        let changes: Vec<_> = self.exceptions.iter().filter_map(|found| found.change.split_once(" => ")).collect();
        if changes.is_empty() {
            return Ok(self.path.clone());
        }
        let (mut text, copy) = (fs::read_to_string(&self.path)?, folder.join(&self.name));
        for (old, new) in changes {
            let [old, new] = [old, new].map(|side| side.replace("\\n", "\n"));
            ensure!(text.contains(&old), "it does not contain `{old}`");
            text = text.replace(&old, &new);
        }
        Ok(fs::write(&copy, text).map(|()| copy)?)
    }
}

impl Runner {
    /// Gives the number of cases. A skipped one is a failure.
    fn run(&self, test: &Test, device: &str) -> Result<usize> {
        let (mut command, folder) = (Command::new("timeout"), tempfile::tempdir()?);
        command.arg(SECONDS_FOR_A_TEST).args((!test.is_program()).then(|| self.piglit.join(TESTER)));
        command.arg(test.file(folder.path())?).current_dir(&self.piglit);
        self.registration.offer(&mut command, device, &self.piglit.join("lib"))?;
        // A CUDA context is made faster with one channel, and the driver uses no more.
        command.env("CUDA_DEVICE_MAX_CONNECTIONS", "1");
        let output = command.env("PIGLIT_CL_PLATFORM", "Weft").output()?;
        let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        let ended = || format!("{}\n{}", output.status, complaints(&printed));
        ensure!(matches!(output.status.code(), Some(0 | 1)), "{}", ended());
        judge(&printed).map_err(|error| anyhow::anyhow!("{error}; {}", ended()))
    }
}

fn judge(printed: &str) -> Result<usize> {
    let (mut result, mut passed) = (None, 0);
    for line in printed.lines().filter_map(|line| line.strip_prefix("PIGLIT: {\"")) {
        let line = line.trim_end_matches(['"', ' ', '}']);
        match line.strip_prefix("subtest\": {\"").and_then(|rest| rest.rsplit_once("\" : \"")) {
            Some((_, "pass")) => passed += 1,
            Some((name, outcome)) => bail!("`{name}` gave {outcome}"),
            None => result = line.strip_prefix("result\": \""),
        }
    }
    ensure!(result == Some("pass"), "it gave {}", result.unwrap_or("no result"));
    Ok(passed.max(1))
}

/// The first lines that may say what went wrong.
fn complaints(printed: &str) -> String {
    let is_complaint =
        |line: &&str| ["rror", "xpect", "ailed", "weft:", "panicked"].iter().any(|sign| line.contains(sign));
    printed.lines().filter(is_complaint).take(6).map(|line| format!("    {line}\n")).collect()
}
