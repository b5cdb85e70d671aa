//! GLSL and WGSL to SPIR-V for Weft.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
