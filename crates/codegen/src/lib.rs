//! Weft's scheduler, spiller and register allocator.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
