//! Instruction sets as tables. Internal to Weft: no promise of stability.
//!
//! A vendor's crate describes its instructions in the language of `docs/instruction-tables.md`. Its build script calls
//! [`load`] to check the text and [`generate`] to turn it into static [`Table`]s. Encoding, decoding, printing and
//! parsing all work from those.

mod bits;
mod decode;
mod encode;
mod float_text;
mod generate;
mod load;
mod parse;
mod print;
mod table;

pub use bits::Bits;
pub use decode::DecodeError;
pub use encode::EncodeError;
pub use generate::generate;
pub use load::{InstructionSet, LoadError, load};
pub use parse::ParseError;
pub use print::{Dialect, Printed};
pub use table::*;
