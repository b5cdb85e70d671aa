//! IEEE 754 arithmetic on bit patterns, in any rounding and denormal mode.
//!
//! The host does the common cases and `rustc_apfloat` the rest. Every NaN result is [`Format::nan`], so that results
//! do not depend on the host.

use half::f16;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F16,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Denormals {
    /// The source allows either. Exact operations keep denormals, and approximate ones may flush them.
    Any,
    Preserve,
    /// Operands and results are flushed to a zero of the same sign.
    Flush,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub rounding: Rounding,
    pub denormals: Denormals,
}

impl Mode {
    pub const IEEE: Self = Self { rounding: Rounding::NearestEven, denormals: Denormals::Preserve };

    pub const fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    fn round(self) -> Round {
        match self.rounding {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::Up => Round::TowardPositive,
            Rounding::Down => Round::TowardNegative,
        }
    }
}

/// Evaluates `$body` with `$soft` as the software float type of a format, and gives the result's bits.
macro_rules! soft {
    ($format:expr, $soft:ident => $body:expr) => {
        (match $format {
            Format::F16 => {
                type $soft = Half;
                $body.value.to_bits()
            }
            Format::F32 => {
                type $soft = Single;
                $body.value.to_bits()
            }
            Format::F64 => {
                type $soft = Double;
                $body.value.to_bits()
            }
        }) as u64
    };
}

impl Format {
    pub const fn bits(self) -> u32 {
        16 << self as u32
    }

    pub const fn mantissa_bits(self) -> u32 {
        match self {
            Self::F16 => 10,
            Self::F32 => 23,
            Self::F64 => 52,
        }
    }

    pub const fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub const fn infinity(self) -> u64 {
        self.sign() - (1 << self.mantissa_bits())
    }

    pub const fn nan(self) -> u64 {
        self.sign() - 1
    }

    pub const fn is_nan(self, bits: u64) -> bool {
        bits & (self.sign() - 1) > self.infinity()
    }

    /// Applies the denormal mode.
    #[inline]
    pub fn flush(self, bits: u64, mode: Mode) -> u64 {
        if mode.denormals == Denormals::Flush && bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    #[inline]
    fn finish(self, bits: u64, mode: Mode) -> u64 {
        if self.is_nan(bits) { self.nan() } else { self.flush(bits, mode) }
    }

    /// The exact value.
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f32().into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    /// The value as an operand, after the denormal mode.
    #[inline]
    pub fn operand(self, bits: u64, mode: Mode) -> f64 {
        self.value(self.flush(bits, mode))
    }

    /// The nearest number of this format.
    pub fn nearest(self, value: f64) -> u64 {
        self.round(value, Mode::IEEE)
    }

    #[inline]
    pub fn round(self, value: f64, mode: Mode) -> u64 {
        let nearest = mode.rounding == Rounding::NearestEven;
        let bits = match self {
            Self::F64 => value.to_bits(),
            Self::F32 if nearest => (value as f32).to_bits().into(),
            Self::F16 if nearest && f64::from(value as f32) == value => f16::from_f32(value as f32).to_bits().into(),
            _ => {
                let wide = Double::from_bits(value.to_bits().into());
                soft!(self, F => FloatConvert::<F>::convert_r(wide, mode.round(), &mut false))
            }
        };
        self.finish(bits, mode)
    }

    pub fn round_integer(self, value: i128, mode: Mode) -> u64 {
        if value.unsigned_abs() < 1 << 53 {
            return self.round(value as i64 as f64, mode);
        }
        soft!(self, F => F::from_i128_r(value, mode.round()))
    }

    // Rounding to f64 and then to a narrower format equals rounding once for add, multiply, divide and square root.
    #[inline]
    pub fn add(self, a: u64, b: u64, mode: Mode) -> u64 {
        if mode.rounding == Rounding::NearestEven {
            return self.round(self.operand(a, mode) + self.operand(b, mode), mode);
        }
        let [a, b] = [a, b].map(|bits| self.flush(bits, mode).into());
        self.finish(soft!(self, F => F::from_bits(a).add_r(F::from_bits(b), mode.round())), mode)
    }

    #[inline]
    pub fn mul(self, a: u64, b: u64, mode: Mode) -> u64 {
        if mode.rounding == Rounding::NearestEven {
            let product = self.operand(a, mode) * self.operand(b, mode);
            return self.flush_tiny(self.round(product, mode), mode, || product);
        }
        let [a, b] = [a, b].map(|bits| self.flush(bits, mode).into());
        self.finish(soft!(self, F => F::from_bits(a).mul_r(F::from_bits(b), mode.round())), mode)
    }

    pub fn div(self, a: u64, b: u64, mode: Mode) -> u64 {
        if mode.rounding == Rounding::NearestEven {
            return self.round(self.operand(a, mode) / self.operand(b, mode), mode);
        }
        let [a, b] = [a, b].map(|bits| self.flush(bits, mode).into());
        self.finish(soft!(self, F => F::from_bits(a).div_r(F::from_bits(b), mode.round())), mode)
    }

    #[inline]
    pub fn fma(self, a: u64, b: u64, c: u64, mode: Mode) -> u64 {
        let [a, b, c] = [a, b, c].map(|bits| self.flush(bits, mode));
        let single = |bits: u64| f32::from_bits(bits as u32);
        let bits = match (self, mode.rounding) {
            (Self::F32, Rounding::NearestEven) => single(a).mul_add(single(b), single(c)).to_bits().into(),
            (Self::F64, Rounding::NearestEven) => self.value(a).mul_add(self.value(b), self.value(c)).to_bits(),
            _ => {
                let [a, b, c] = [a, b, c].map(u128::from);
                soft!(self, F => F::from_bits(a).mul_add_r(F::from_bits(b), F::from_bits(c), mode.round()))
            }
        };
        self.flush_tiny(self.finish(bits, mode), mode, || self.value(a).mul_add(self.value(b), self.value(c)))
    }

    /// GPUs also flush a product that only the coarser steps of denormals round up to the least normal number.
    #[inline]
    pub fn flush_tiny(self, rounded: u64, mode: Mode, exact: impl FnOnce() -> f64) -> u64 {
        let (magnitude, least_normal) = (|bits| bits & (self.sign() - 1), 1 << self.mantissa_bits());
        let is_tiny = mode.denormals == Denormals::Flush
            && self != Self::F64
            && magnitude(rounded) == least_normal
            && magnitude(self.round(2.0 * exact(), mode)) < 2 * least_normal;
        if is_tiny { rounded & self.sign() } else { rounded }
    }

    pub fn sqrt(self, a: u64, mode: Mode) -> u64 {
        let operand = self.operand(a, mode);
        let root = operand.sqrt();
        if self != Self::F64 || !root.is_normal() {
            return self.round(root, mode);
        }
        // The residual's sign says on which side of the true root the nearest one lies. Scaling keeps it from
        // underflowing.
        let scale = if operand < 1.0 { libm::ldexp(1.0, 256) } else { 1.0 };
        let excess = (root * scale).mul_add(root * scale, -operand * scale * scale);
        match mode.rounding {
            Rounding::TowardZero | Rounding::Down if excess > 0.0 => root.to_bits() - 1,
            Rounding::Up if excess < 0.0 => root.to_bits() + 1,
            _ => root.to_bits(),
        }
    }

    /// IEEE 754's minimumNumber.
    pub fn min(self, a: u64, b: u64, mode: Mode) -> u64 {
        self.choose(a, b, mode, std::cmp::Ordering::Less)
    }

    /// IEEE 754's maximumNumber.
    pub fn max(self, a: u64, b: u64, mode: Mode) -> u64 {
        self.choose(a, b, mode, std::cmp::Ordering::Greater)
    }

    /// Clamps to the range from +0 to 1. NaN gives +0.
    pub fn saturate(self, a: u64, mode: Mode) -> u64 {
        self.min(self.max(a, 0, mode), self.nearest(1.0), mode)
    }

    #[inline]
    fn choose(self, a: u64, b: u64, mode: Mode, wanted: std::cmp::Ordering) -> u64 {
        let first = self.is_nan(b) || !self.is_nan(a) && self.value(a).total_cmp(&self.value(b)) == wanted;
        self.finish(if first { a } else { b }, mode)
    }
}
