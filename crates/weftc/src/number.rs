//! Numbers that pass between the host and kernels.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use weftc_ir::float::Format;

use crate::{Error, Result};

/// A number that has no width yet. It parses from decimal or `0x` integers, floats, `true` and `false`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Number {
    /// A whole number. A condition is 0 or 1.
    Integer(i128),
    /// Any other number.
    Float(f64),
}

macro_rules! number_from {
    ($variant:ident: $($ty:ty),*) => {$(
        impl From<$ty> for Number {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

number_from!(Integer: bool, u8, i8, u16, i16, u32, i32, u64, i64);
number_from!(Float: f32, f64);

impl Number {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let hexadecimal = |digits| u64::from_str_radix(digits, 16).ok().map(i128::from);
        let integer = match text {
            "true" => Some(1),
            "false" => Some(0),
            // As an integer it would lose its sign.
            "-0" => return Ok(Self::Float(-0.0)),
            _ => (text.strip_prefix("0x").and_then(hexadecimal))
                .or_else(|| text.strip_prefix("-0x").and_then(hexadecimal).map(|value| -value))
                .or_else(|| text.parse().ok()),
        };
        let number = integer.map(Self::Integer).or_else(|| text.parse().ok().map(Self::Float));
        number.ok_or_else(|| Error::invalid(format!("`{text}` is not a number")))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

macro_rules! scalars {
    ($($(#[$doc:meta])* $variant:ident $name:literal $size:literal,)*) => {
        /// The type of a number in memory. It parses from its name in lower case, and displays so.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        #[non_exhaustive]
        pub enum Scalar { $($(#[$doc])* #[doc = concat!("`", $name, "`")] $variant,)* }

        impl Scalar {
            const NAMES: &[(Self, &str)] = &[$((Self::$variant, $name),)*];

            /// The size in bytes.
            pub fn size(self) -> usize {
                match self { $(Self::$variant => $size,)* }
            }

            pub(crate) fn inner(scalar: weftc_ir::interface::Scalar) -> Self {
                match scalar { $(weftc_ir::interface::Scalar::$variant => Self::$variant,)* }
            }
        }
    };
}

scalars! {
    U8 "u8" 1,
    I8 "i8" 1,
    U16 "u16" 2,
    I16 "i16" 2,
    U32 "u32" 4,
    I32 "i32" 4,
    U64 "u64" 8,
    I64 "i64" 8,
    F16 "f16" 2,
    F32 "f32" 4,
    F64 "f64" 8,
    /// The 64-bit address of a buffer:
    Address "address" 8,
}

impl Scalar {
    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        self.format().is_some()
    }

    fn format(self) -> Option<Format> {
        match self {
            Self::F16 => Some(Format::F16),
            Self::F32 => Some(Format::F32),
            Self::F64 => Some(Format::F64),
            _ => None,
        }
    }

    /// How far a number is shifted to sit at the top of 64 bits, and whether it is signed.
    fn integer_shape(self) -> (u32, bool) {
        (64 - 8 * self.size() as u32, matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64))
    }

    /// The bits of `number` in this type. A float is rounded; an integer type takes only integers in its range.
    pub fn encode(self, number: Number) -> Result<u64> {
        let (unused, is_signed) = self.integer_shape();
        let mask = u64::MAX >> unused;
        let range = if is_signed { -i128::from(mask / 2) - 1..=i128::from(mask / 2) } else { 0..=i128::from(mask) };
        match (self.format(), number) {
            (Some(format), _) => Ok(format.nearest(number.to_f64())),
            (None, Number::Integer(value)) if range.contains(&value) => Ok(value as u64 & mask),
            _ => Err(Error::invalid(format!("{number} is not a value of type {self}"))),
        }
    }

    /// The number that the low bits of `bits` stand for.
    pub fn decode(self, bits: u64) -> Number {
        match (self.format(), self.integer_shape()) {
            (Some(format), _) => Number::Float(format.value(bits)),
            (None, (unused, true)) => ((bits << unused) as i64 >> unused).into(),
            (None, (unused, false)) => (bits << unused >> unused).into(),
        }
    }
}

impl FromStr for Scalar {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::NAMES.iter().find(|(_, known)| *known == name).map(|&(scalar, _)| scalar);
        found
            .ok_or_else(|| Error::invalid(format!("`{name}` is not a type; use u8 to u64, i8 to i64, f16, f32 or f64")))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}
