//! A small generator whose sequence never changes, so that a seed names a kernel for good.

use weftc_ir::Type;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        (self.bits() % u64::from(limit)) as u32
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    /// Often an edge case of the width's integers or floats.
    pub fn number(&mut self, ty: Type) -> u64 {
        let power = 1u64 << self.below(ty.bits().min(64));
        let bits = match (self.below(10), ty.float_format()) {
            (0, _) => self.pick(&[0, 1, 2, u64::MAX, ty.mask() >> 1, (ty.mask() >> 1) + 1, 0xff, 0xffff]),
            (1, _) => power.wrapping_sub(self.below(2).into()),
            (2, _) => u64::from(self.below(41)).wrapping_sub(8),
            (3, Some(format)) => format.nearest(self.pick(&[0.0, -0.0, 1.0, -1.0, 0.5, 2.5, f64::INFINITY, f64::NAN])),
            (4..=6, Some(format)) => {
                format.nearest(f64::from(self.bits() as i32) / f64::from(1 << (22 + self.below(9))))
            }
            _ => self.bits(),
        };
        bits & ty.mask()
    }

    pub fn bytes(&mut self, count: u32) -> Vec<u8> {
        let mut bytes = Vec::new();
        while bytes.len() < count as usize {
            let ty = self.pick(&[Type::B16, Type::B32, Type::B32, Type::B64]);
            for _ in 0..8 / ty.bytes() {
                bytes.extend_from_slice(&self.number(ty).to_le_bytes()[..ty.bytes() as usize]);
            }
        }
        bytes.truncate(count as usize);
        bytes
    }
}
