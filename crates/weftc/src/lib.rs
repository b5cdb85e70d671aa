//! A GPU kernel compiler: SPIR-V, GLSL and WGSL to native machine code.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
