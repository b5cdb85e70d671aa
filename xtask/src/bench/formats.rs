//! ggml's tensor formats: random tensors, and the value of each element.

use half::f16;

use crate::random::Random;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    F32,
    F16,
    Q4_0,
    Q8_0,
    Q4K,
    Q6K,
    /// Four blocks at a time, their scales and sums first, as the Vulkan kernels keep activations.
    Q8_1,
}

impl Format {
    /// The elements of a block, its bytes, and the offsets of its f16 scales.
    fn block(self) -> (usize, usize, &'static [usize]) {
        match self {
            Self::F32 => (1, 4, &[]),
            Self::F16 => (1, 2, &[]),
            Self::Q4_0 => (32, 18, &[0]),
            Self::Q8_0 => (32, 34, &[0]),
            Self::Q4K => (256, 144, &[0, 2]),
            Self::Q6K => (256, 210, &[208]),
            Self::Q8_1 => (128, 144, &[0, 4, 8, 12]),
        }
    }

    /// Its number in ggml's list of types.
    pub fn id(self) -> u32 {
        [0, 1, 2, 8, 12, 14, 9][self as usize]
    }

    pub fn random(self, elements: usize, random: &mut Random) -> Vec<u8> {
        let largest_scale = match self {
            Self::F32 => return random.floats(elements),
            Self::F16 => return random.halves(elements),
            Self::Q4_0 => 1.0 / 8.0,
            Self::Q8_0 | Self::Q8_1 => 1.0 / 128.0,
            Self::Q4K => 1.0 / 512.0,
            Self::Q6K => 1.0 / 4096.0,
        };
        let (length, size, scales) = self.block();
        let mut bytes = random.bytes(elements / length * size);
        for block in bytes.chunks_exact_mut(size) {
            for &at in scales {
                block[at..at + 2]
                    .copy_from_slice(&f16::from_f32(largest_scale * random.between(0.5, 1.0)).to_le_bytes());
                if self == Self::Q8_1 {
                    let sum: f64 = (8 * at..8 * at + 32).map(|index| self.value(block, index)).sum();
                    block[at + 2..at + 4].copy_from_slice(&f16::from_f64(sum).to_le_bytes());
                }
            }
        }
        bytes
    }

    pub fn value(self, tensor: &[u8], index: usize) -> f64 {
        let (length, size, _) = self.block();
        let (block, i) = (&tensor[index / length * size..][..size], index % length);
        let half = |at: usize| f64::from(f16::from_le_bytes([block[at], block[at + 1]]));
        let signed = |at: usize| f64::from(block[at] as i8);
        let nibble = |at: usize, which: usize| block[at] >> (4 * which) & 15;
        match self {
            Self::F32 => f32::from_le_bytes([block[0], block[1], block[2], block[3]]).into(),
            Self::F16 => half(0),
            Self::Q4_0 => half(0) * (f64::from(nibble(2 + i % 16, i / 16)) - 8.0),
            Self::Q8_0 => half(0) * signed(2 + i),
            Self::Q8_1 => half(i / 32 * 4) * signed(16 + i),
            Self::Q4K => {
                // Each of eight groups has a 6-bit scale and a 6-bit minimum. Those of the last four are split up.
                let group = i / 32;
                let six_bits = |which: usize| match block[4 + 4 * which + group % 4] {
                    byte if group < 4 => f64::from(byte & 63),
                    byte => f64::from(nibble(8 + group, which) | byte >> 6 << 4),
                };
                half(0) * six_bits(0) * f64::from(nibble(16 + group / 2 * 32 + i % 32, group % 2))
                    - half(2) * six_bits(1)
            }
            Self::Q6K => {
                let (side, quarter) = (i / 128, i % 128 / 32);
                let high = block[128 + 32 * side + i % 32] >> (2 * quarter) & 3;
                half(208)
                    * signed(192 + i / 16)
                    * (f64::from(nibble(64 * side + i % 64, quarter / 2) | high << 4) - 32.0)
            }
        }
    }
}
