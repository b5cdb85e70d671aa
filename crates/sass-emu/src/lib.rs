//! Weft's emulator of NVIDIA GPUs.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
