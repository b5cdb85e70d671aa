//! Outside programs that Weft is checked against, at pinned versions.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::cache::{Cache, output_of};

/// One of glslc, spirv-as, spirv-dis, spirv-opt and spirv-val.
pub fn spirv_tool(cache: &Cache, name: &str) -> Result<PathBuf> {
    Ok(conda(cache, "tools", "shaderc=2026.3 glslang=16.6.0 spirv-tools=2026.4")?.join("bin").join(name))
}

/// The library of Mesa's Vulkan driver for CPUs.
pub fn lavapipe(cache: &Cache) -> Result<PathBuf> {
    Ok(conda(cache, "lavapipe", "mesa-lavapipe=26.2.3")?.join("lib/libvulkan_lvp.so"))
}

/// One of nvdisasm, cuobjdump and ptxas.
pub fn nvidia_tool(cache: &Cache, name: &str) -> Result<PathBuf> {
    const PACKAGES: &str = "nvidia-cuda-nvdisasm==13.2.51 nvidia-cuda-cuobjdump==13.2.51 nvidia-cuda-nvcc==13.0.88 \
                            nvidia-cuda-nvrtc==13.5.79";
    nvidia_programs(cache, "nv", PACKAGES).map(|folder| folder.join(name))
}

/// nvcc, with the parts of the same release that it needs to compile CUDA C for its ptxas.
pub fn cuda_compiler(cache: &Cache) -> Result<PathBuf> {
    const PACKAGES: &str = "nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88 \
                            nvidia-cuda-runtime==13.0.88";
    nvidia_programs(cache, "nvcc", PACKAGES).map(|folder| folder.join("nvcc"))
}

fn nvidia_programs(cache: &Cache, name: &str, packages: &str) -> Result<PathBuf> {
    let folder = cache.entry(name, packages, |folder| {
        let install = ["-m", "pip", "install", "--quiet", "--no-deps", "--target"];
        output_of(Command::new("python3").args(install).arg(folder).args(packages.split(' '))).map(drop)
    })?;
    Ok(folder.join("nvidia/cu13/bin"))
}

fn conda(cache: &Cache, name: &str, packages: &str) -> Result<PathBuf> {
    cache.entry(name, packages, |folder| {
        let create = ["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"];
        output_of(Command::new("micromamba").args(create).arg(folder).args(packages.split(' '))).map(drop)
    })
}
