//! Seeded inputs, rich in edge cases.

use weftc_ir::float::Format;

pub struct Values(u64);

impl Values {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 ^ self.0 >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        self.next() as u32 % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    pub fn integer(&mut self) -> u32 {
        match self.below(8) {
            0 | 1 => self.pick(&[0, 1, u32::MAX, 1 << 31, u32::MAX >> 1, 31, 32, 33, 63, 64, 0xffff, 0x8000, 0x80]),
            2 => self.below(70),
            3 => (1u32 << self.below(32)).wrapping_sub(self.below(2)),
            4 => (self.next() as i32 >> self.below(32)) as u32,
            _ => self.next() as u32,
        }
    }

    pub fn float(&mut self, format: Format) -> u64 {
        let (fraction, infinity) = (1 << format.mantissa_bits(), format.infinity());
        let magnitude = match self.below(8) {
            0 | 1 => self.pick(&[0, 0, 1, fraction - 1, fraction, infinity - 1, infinity, infinity + 1, format.nan()]),
            2 => format.nearest(f64::from(self.below(12)) / 2.0),
            // Next to the limits of integers and of narrower floats.
            3 => {
                let exponent = self.pick(&[-149, -126, -25, -24, -14, -1, 0, 0, 7, 8, 15, 16, 31, 32, 63, 64, 128]);
                (format.nearest(2f64.powi(exponent)) + u64::from(self.below(3))).saturating_sub(1)
            }
            4 | 5 => format.nearest(2f64.powi(self.below(12) as i32 - 6)) | (self.next() % fraction),
            6 => self.next() % (4 * fraction),
            _ => self.next() % format.sign(),
        };
        magnitude | self.pick(&[0, format.sign()])
    }

    /// Two words of integers, or of floats of one format.
    pub fn pair(&mut self, format: Option<Format>) -> [u32; 2] {
        match format {
            None => [self.integer(), self.integer()],
            Some(format) => {
                let bits =
                    (0..64 / format.bits()).fold(0, |bits, index| bits | self.float(format) << (index * format.bits()));
                [bits as u32, (bits >> 32) as u32]
            }
        }
    }
}
