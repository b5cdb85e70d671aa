//! Weft's simulated memory and IR interpreter.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.
