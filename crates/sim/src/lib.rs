//! Weft's simulated memory and IR interpreter.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.

mod interp;
mod launch;
mod memory;

pub use interp::Interpreter;
pub use launch::{Launch, for_each_workgroup};
pub use memory::{Fault, Memory};
