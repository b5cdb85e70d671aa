//! The folder that keeps downloads between runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Written last into an entry, and holds the versions that it was made from.
const STAMP: &str = ".pinned";

pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// `WEFT_CACHE`, or a bundle's `cache` folder beside the program, or `target/weft-cache`.
    pub fn from_environment() -> Self {
        let bundled = || Some(std::env::current_exe().ok()?.with_file_name("cache")).filter(|path| path.is_dir());
        let root = std::env::var_os("WEFT_CACHE")
            .map(PathBuf::from)
            .or_else(bundled)
            .unwrap_or_else(|| repository().join("target/weft-cache"));
        Self { root: std::path::absolute(&root).unwrap_or(root) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder `name`. Unless it is already complete for `pin`, `fill` makes it anew; the folder does not exist then.
    pub fn entry(&self, name: &str, pin: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let folder = self.root.join(name);
        if fs::read_to_string(folder.join(STAMP)).is_ok_and(|stamp| stamp.trim() == pin) {
            return Ok(folder);
        }
        eprintln!("making {} from {pin}", folder.display());
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&self.root)?;
        fill(&folder).with_context(|| format!("cannot get {name} ({pin})"))?;
        fs::write(folder.join(STAMP), pin)?;
        Ok(folder)
    }
}

/// The checkout that this program was built from.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// Runs a program to its end and returns what it printed.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {program}; is it installed?"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

/// The files in `folder` with this extension, sorted.
pub fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|found| found == extension));
    files.sort();
    Ok(files)
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
