//! SPIR-V for the benchmark and the conformance set. It is kept in the cache, so a bundle needs no tools.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cache::{Cache, output_of};
use crate::{corpus, oracles};

const TARGET_ENV: [&str; 2] = ["--target-env", "vulkan1.3"];

#[derive(Clone, Hash)]
pub enum Shader {
    /// A source, and options for glslc.
    Glsl(String, &'static [&'static str]),
    Assembly(String),
    /// The name of one of ggml's modules.
    Ggml(&'static str),
}

impl Shader {
    /// The module's file, which is made if the cache lacks it.
    pub fn path(&self, cache: &Cache) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        (self, corpus::GGML_CRATE).hash(&mut hasher);
        let path = cache.root().join(format!("spirv/{:016x}.spv", hasher.finish()));
        if !path.exists() {
            fs::create_dir_all(cache.root().join("spirv"))?;
            let scratch = tempfile::tempdir_in(cache.root())?;
            let module = scratch.path().join("module.spv");
            self.make(cache, &module)?;
            fs::rename(module, &path)?;
        }
        Ok(path)
    }

    fn make(&self, cache: &Cache, module: &Path) -> Result<()> {
        let (tool, text, options) = match self {
            Self::Glsl(text, options) => ("glslc", text, [&["--target-env=vulkan1.3"], *options].concat()),
            Self::Assembly(text) => ("spirv-as", text, TARGET_ENV.to_vec()),
            Self::Ggml(name) => {
                return fs::copy(corpus::ggml(cache)?.join(name).with_extension("spv"), module)
                    .map(drop)
                    .context(*name);
            }
        };
        let source = module.with_extension("comp");
        fs::write(&source, text)?;
        output_of(Command::new(oracles::spirv_tool(cache, tool)?).args(options).arg(source).arg("-o").arg(module))?;
        output_of(Command::new(oracles::spirv_tool(cache, "spirv-val")?).args(TARGET_ENV).arg(module)).map(drop)
    }

    pub fn words(&self, cache: &Cache) -> Result<Vec<u32>> {
        Ok(fs::read(self.path(cache)?)?.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect())
    }
}
