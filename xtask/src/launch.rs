//! One dispatch of a SPIR-V kernel, described so that both Vulkan and Weft can run it.

#[derive(Clone, Default)]
pub struct Launch {
    /// A module whose entry point is `main`.
    pub spirv: Vec<u32>,
    /// 32-bit specialisation constants, by id.
    pub spec: Vec<(u32, u32)>,
    pub push: Vec<u8>,
    pub buffers: Vec<Buffer>,
    pub groups: [u32; 3],
}

/// A buffer of descriptor set 0.
#[derive(Clone)]
pub struct Buffer {
    /// Several buffers with one binding form an array, in order.
    pub binding: u32,
    pub uniform: bool,
    /// Where in the push constants the buffer's address goes, if the kernel wants it.
    pub address_at: Option<usize>,
    pub data: Vec<u8>,
}

impl Buffer {
    pub fn storage(binding: u32, data: Vec<u8>) -> Self {
        Self { binding, uniform: false, address_at: None, data }
    }
}

impl Launch {
    /// The position of buffer `index` in its binding's array.
    pub fn array_element(&self, index: usize) -> u32 {
        self.buffers[..index].iter().filter(|other| other.binding == self.buffers[index].binding).count() as u32
    }

    /// The push constants, given each buffer's address.
    pub fn push_with_addresses(&self, address_of: impl Fn(usize) -> u64) -> Vec<u8> {
        let mut push = self.push.clone();
        for (index, buffer) in self.buffers.iter().enumerate() {
            if let Some(at) = buffer.address_at {
                push[at..at + 8].copy_from_slice(&address_of(index).to_le_bytes());
            }
        }
        push
    }
}
