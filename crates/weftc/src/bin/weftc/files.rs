//! The command's input and output.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use weftc::{Binary, Report, Source};

use crate::Result;
use crate::cli::{Input, wrong_usage};

pub enum Loaded {
    Source(Source),
    Binary(Binary),
}

impl Input {
    fn is_standard_input(&self) -> bool {
        self.file.as_os_str() == "-"
    }

    pub fn name(&self) -> String {
        if self.is_standard_input() { "stdin".into() } else { self.file.to_string_lossy().into_owned() }
    }

    /// A file in the current folder with the same stem.
    pub fn output_name(&self, extension: &str) -> PathBuf {
        format!("{}.{extension}", Path::new(&self.name()).file_stem().unwrap_or_default().to_string_lossy()).into()
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        if !self.is_standard_input() {
            return read(&self.file);
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(|error| format!("cannot read standard input: {error}"))?;
        Ok(bytes)
    }

    pub fn load(&self) -> Result<Loaded> {
        let (name, bytes) = (self.name(), self.bytes()?);
        if let Some(language) = self.language {
            return Ok(Loaded::Source(Source::new(name, language, bytes)));
        }
        if Binary::is_binary(&bytes) || has_extension(&self.file, "cubin") {
            return Ok(Loaded::Binary(Binary::from_bytes(bytes).map_err(|error| format!("{name}: {error}"))?));
        }
        match Source::detect(name, bytes) {
            Err(_) if self.is_standard_input() => wrong_usage("standard input needs -x LANGUAGE"),
            source => Ok(Loaded::Source(source?)),
        }
    }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    Ok(std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?)
}

/// The entries of a folder, sorted.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = entries.map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    paths.sort();
    Ok(paths)
}

/// Writes a whole file or leaves the old one as it was. `-` is standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if path.as_os_str() == "-" {
        return print_bytes(bytes);
    }
    Ok(replace(path, bytes).map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}

fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let old = std::fs::metadata(path).ok();
    // A device or a pipe must be written to, not replaced.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return std::fs::write(path, bytes);
    }
    // A symbolic link keeps pointing to the file.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".weftc").make_in(path.parent().unwrap_or(&path), create)?;
    file.write_all(bytes)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// Prints a result. A reader that has closed its pipe wants no more, which is no error.
pub fn print(text: &str) -> Result<()> {
    print_bytes(text.as_bytes())
}

fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut output = std::io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write the output: {error}").into()),
        _ => Ok(()),
    }
}

/// Prints a message. If even that fails, there is nobody to tell.
pub fn note(message: &str) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

pub fn show_report(report: &Report, timings: bool) {
    report.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
    report.printed.iter().for_each(|(pass, ir)| note(&format!("// after {pass}\n{ir}")));
    if timings {
        let total = ("total", report.timings.iter().map(|&(_, time)| time).sum());
        for (step, time) in report.timings.iter().copied().chain([total]) {
            note(&format!("{:9.3} ms  {step}", time.as_secs_f64() * 1e3));
        }
    }
}

/// Text as editors and spreadsheets save it: UTF-8 or UTF-16 by its byte order mark, or else Latin-1.
pub fn decode(bytes: Vec<u8>) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let mut text = match bytes[..] {
        [0xff, 0xfe, ..] => utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(&bytes, u16::from_be_bytes),
        _ => {
            String::from_utf8(bytes).unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect())
        }
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    text
}
