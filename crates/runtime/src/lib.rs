//! Weft's devices: the CUDA driver and the simulators.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
