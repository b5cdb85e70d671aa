//! NVIDIA's instruction set and cubin container for Weft.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
