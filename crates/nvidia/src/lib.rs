//! Weft's NVIDIA back end.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.

mod target;

pub use target::target;
