//! Buffers in device memory, filled and read through staging copies.

use anyhow::{Context, Result};
use ash::vk;

use super::Vulkan;

pub struct DeviceBuffer<'a> {
    vulkan: &'a Vulkan,
    pub handle: vk::Buffer,
    memory: vk::DeviceMemory,
    size: usize,
}

impl<'a> DeviceBuffer<'a> {
    pub fn with_data(vulkan: &'a Vulkan, data: &[u8]) -> Result<Self> {
        let buffer = Self::new(vulkan, data.len(), vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
        let (staging, mapped) = buffer.staging()?;
        // SAFETY: `mapped` points to `data.len()` bytes that the device is not using.
        unsafe { mapped.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        staging.copy_to(&buffer)?;
        Ok(buffer)
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let (staging, mapped) = self.staging()?;
        self.copy_to(&staging)?;
        // SAFETY: `mapped` points to `size` bytes, and the copy into them has finished.
        Ok(unsafe { std::slice::from_raw_parts(mapped, self.size) }.to_vec())
    }

    pub fn address(&self) -> u64 {
        let request = vk::BufferDeviceAddressInfo::default().buffer(self.handle);
        // SAFETY: the buffer is bound, and was made with the usage that addresses need.
        unsafe { self.vulkan.device.get_buffer_device_address(&request) }
    }

    fn new(vulkan: &'a Vulkan, size: usize, properties: vk::MemoryPropertyFlags) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::SHADER_DEVICE_ADDRESS;
        let request =
            vk::BufferCreateInfo::default().size(size as u64).usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let device = &vulkan.device;
        // SAFETY: the memory is allocated to the buffer's own requirements.
        unsafe {
            let handle = device.create_buffer(&request, None)?;
            let needs = device.get_buffer_memory_requirements(handle);
            let fits = |&index: &usize| {
                needs.memory_type_bits >> index & 1 == 1
                    && vulkan.memory_types[index].property_flags.contains(properties)
            };
            let index = (0..vulkan.memory_types.len()).find(fits).context("no memory type fits")?;
            let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let request = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index as u32);
            let memory = device.allocate_memory(&request.push_next(&mut flags), None)?;
            device.bind_buffer_memory(handle, memory, 0)?;
            Ok(Self { vulkan, handle, memory, size })
        }
    }

    /// A host buffer of the same size, and its bytes, which stay mapped while it lives.
    fn staging(&self) -> Result<(Self, *mut u8)> {
        use vk::MemoryPropertyFlags as Memory;
        let staging =
            Self::new(self.vulkan, self.size, Memory::HOST_VISIBLE | Memory::HOST_COHERENT | Memory::HOST_CACHED)?;
        // SAFETY: the memory is host-visible and not yet mapped.
        let mapped = unsafe { self.vulkan.device.map_memory(staging.memory, 0, vk::WHOLE_SIZE, Default::default()) }?;
        Ok((staging, mapped.cast()))
    }

    fn copy_to(&self, other: &Self) -> Result<()> {
        let region = vk::BufferCopy::default().size(self.size as u64);
        // SAFETY: both buffers have this size and outlive the submission.
        self.vulkan.submit(|commands| unsafe {
            self.vulkan.device.cmd_copy_buffer(commands, self.handle, other.handle, &[region]);
        })
    }
}

impl Drop for DeviceBuffer<'_> {
    fn drop(&mut self) {
        // SAFETY: every submission is waited for, so the device no longer uses the buffer.
        unsafe {
            self.vulkan.device.destroy_buffer(self.handle, None);
            self.vulkan.device.free_memory(self.memory, None);
        }
    }
}
