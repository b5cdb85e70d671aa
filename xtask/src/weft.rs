//! Runs a launch through Weft's public library.

use std::time::Duration;

use anyhow::Result;
use weftc::{Arguments, Buffer, Device, Kernel, Language, Options, Source};

use crate::launch::Launch;

pub fn source(launch: &Launch) -> Source {
    Source::new(
        "kernel.spv",
        Language::Spirv,
        launch.spirv.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(),
    )
}

pub fn options(launch: &Launch) -> Options {
    let mut options = Options::default();
    options.specialization = launch.spec.iter().map(|&(id, value)| (id.to_string(), value.into())).collect();
    options
}

pub struct Dispatch {
    kernel: Kernel,
    arguments: Arguments,
    buffers: Vec<Buffer>,
    groups: [u32; 3],
}

impl Dispatch {
    pub fn new(device: &Device, launch: &Launch, options: &Options) -> Result<Self> {
        let kernel = device.build(&source(launch), options)?;
        let buffers = launch.buffers.iter().map(|buffer| device.buffer(&buffer.data)).collect::<Result<Vec<_>, _>>()?;
        let mut arguments = Arguments::new(kernel.info());
        for (index, buffer) in launch.buffers.iter().enumerate() {
            let key = format!("0.{}[{}]", buffer.binding, launch.array_element(index));
            // As in Vulkan, a launch may give more than the kernel declares.
            if kernel.info().find(&key).is_ok() {
                arguments.set_buffer(&key, &buffers[index])?;
            }
        }
        if let Ok((position, _)) = kernel.info().find("push") {
            let mut push = launch.push_with_addresses(|index| buffers[index].address());
            push.truncate(kernel.info().arguments[position].size as usize);
            arguments.set_bytes("push", &push)?;
        }
        Ok(Self { kernel, arguments, buffers, groups: launch.groups })
    }

    /// Runs the kernel `count` times, each after the last has finished, and returns the device time of them all.
    pub fn run(&self, count: u32) -> Result<Duration> {
        Ok(self.kernel.time(self.groups, &self.arguments, count)?)
    }

    /// The contents of the launch's buffer `index`.
    pub fn read(&self, index: usize) -> Result<Vec<u8>> {
        Ok(self.buffers[index].read()?)
    }
}

/// One way to run a kernel in a check.
#[derive(Clone)]
pub struct Route {
    pub device: Device,
    pub optimize: bool,
}

impl Route {
    pub fn new(device: &str, optimize: bool) -> Result<Self> {
        Ok(Self { device: Device::open(device)?, optimize })
    }

    pub fn name(&self) -> String {
        format!("{}{}", self.device.info().name, if self.optimize { "" } else { " -O0" })
    }

    /// Runs the launch once, with the compiler's own checks on, and gives the contents of its buffers.
    pub fn run(&self, launch: &Launch, subgroup_size: u32) -> Result<Vec<Vec<u8>>> {
        let mut options = options(launch);
        (options.optimize, options.verify, options.subgroup_size) = (self.optimize, true, Some(subgroup_size));
        let dispatch = Dispatch::new(&self.device, launch, &options)?;
        dispatch.run(1)?;
        (0..launch.buffers.len()).map(|index| dispatch.read(index)).collect()
    }
}
