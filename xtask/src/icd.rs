//! Offers Weft's OpenCL driver to other programs, through whichever loader the system has.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};
use tempfile::TempDir;

pub const DRIVER: &str = "libweftc_opencl.so";

pub struct Registration {
    driver: PathBuf,
    vendors: TempDir,
}

/// Cargo builds it with this program, and a bundle has it beside the program.
pub fn driver_of(program: &Path) -> Result<PathBuf> {
    let places = [program.with_file_name("deps").join(DRIVER), program.with_file_name(DRIVER)];
    places.into_iter().find(|place| place.is_file()).with_context(|| format!("{DRIVER} is not beside xtask"))
}

impl Registration {
    pub fn new() -> Result<Self> {
        let (driver, vendors) = (driver_of(&std::env::current_exe()?)?, tempfile::tempdir()?);
        fs::write(vendors.path().join("weft.icd"), driver.as_os_str().as_encoded_bytes())?;
        Ok(Self { driver, vendors })
    }

    /// Makes a program see this device. A loader may still offer other platforms, so the program must ask for Weft's.
    pub fn offer(&self, command: &mut Command, device: &str, libraries: &Path) -> Result<()> {
        let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let libraries = [libraries.to_owned()].into_iter().chain(std::env::split_paths(&inherited));
        command.env("LD_LIBRARY_PATH", std::env::join_paths(libraries)?);
        command.env("OCL_ICD_VENDORS", self.vendors.path()).env("OCL_ICD_FILENAMES", &self.driver);
        command.env("WEFTC_DEVICE", device).env("WEFTC_VERIFY", "1");
        Ok(())
    }
}
