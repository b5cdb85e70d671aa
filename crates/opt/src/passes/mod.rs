//! The passes, one to a file.

pub mod addresses;
pub mod bit_loops;
pub mod clusters;
pub mod dead_code;
pub mod fuse;
pub mod generic;
pub mod guard;
pub mod hoist;
pub mod if_convert;
pub mod inline;
pub mod pair;
pub mod pointers;
pub mod promote;
pub mod rotate;
pub mod share;
pub mod unroll;
pub mod unroll_partly;
pub mod vectorize;
pub mod wide_addresses;

mod early_exit;
mod flatten;
mod low_words;
mod top_tested;
mod trips;
