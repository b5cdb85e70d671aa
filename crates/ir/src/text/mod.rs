//! The text form of kernels. `docs/ir-text.md` describes it.

mod line;
mod names;
mod parse;
mod print;

pub use parse::parse;
pub(crate) use print::instruction;
pub use print::{mnemonic, print, print_arena};

/// The version that [`print`] writes. [`parse`] reads it and all earlier ones.
pub const VERSION: u32 = 1;
