//! Random kernels for Weft's tests.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
