//! GLSL compute shaders, through glslang.

mod diagnostics;
mod ffi;
mod includes;

use std::fmt::Write;
use std::path::PathBuf;

use crate::Error;
use includes::Includes;

/// A change to the predefined macros. They apply in order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Macro {
    Define { name: String, value: String },
    Undefine { name: String },
}

#[derive(Debug, Clone)]
pub struct Options<'a> {
    pub macros: &'a [Macro],
    /// Searched after the including file's folder.
    pub include_folders: &'a [PathBuf],
    pub allow_includes: bool,
    /// The N of Vulkan 1.N.
    pub vulkan_minor: u32,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { macros: &[], include_folders: &[], allow_includes: true, vulkan_minor: 3 }
    }
}

#[derive(Debug, Clone)]
pub struct Output {
    /// SPIR-V with names and source lines.
    pub words: Vec<u32>,
    pub warnings: Vec<String>,
}

/// `#include` works without being asked for, as it does in glslc.
const INCLUDE_EXTENSION: &str = "#extension GL_GOOGLE_include_directive : enable\n";

/// Compiles `source`. `path` names it in messages and locates its includes.
pub fn compile(path: &str, source: &str, options: &Options) -> Result<Output, Error> {
    let preamble = preamble(options.macros)?;
    crate::on_large_stack("glslang", || {
        let mut includes = Includes::new(path, options);
        let job = ffi::Job { path, source, preamble: &preamble, vulkan_minor: options.vulkan_minor };
        let outcome = ffi::compile(&job, &mut includes)?;
        let messages = diagnostics::Log::parse(&outcome.log, path, source, &includes);
        match outcome.words {
            Some(words) => Ok(Output { words, warnings: messages.warnings }),
            None if messages.errors.is_empty() => Err(Error(format!("{path}: {}", outcome.log.trim()))),
            None => Err(Error(messages.errors.join("\n"))),
        }
    })
}

fn preamble(macros: &[Macro]) -> Result<String, Error> {
    let mut text = String::from(INCLUDE_EXTENSION);
    for change in macros {
        let (Macro::Define { name, .. } | Macro::Undefine { name }) = change;
        let identifier = name.split('(').next().unwrap_or_default();
        let valid = identifier.starts_with(|c: char| !c.is_ascii_digit())
            && identifier.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !valid {
            return Err(Error(format!("`{name}` is not a macro name")));
        }
        let _ = writeln!(text, "#undef {identifier}");
        if let Macro::Define { value, .. } = change {
            let _ = writeln!(text, "#define {name} {}", value.replace(['\n', '\r'], " "));
        }
    }
    Ok(text)
}
