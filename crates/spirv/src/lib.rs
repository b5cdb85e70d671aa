//! Weft's SPIR-V reader.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
