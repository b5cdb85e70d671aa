//! The optimiser's tests. All compare values on the interpreter.

mod cases;
mod expansions;
mod half_pairs;
mod harness;
mod memory_loops;
mod rules;
