//! Weft's instruction tables, and the encoder and decoder derived from them.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
