//! The passes, one to a file.

pub mod dead_code;
pub mod inline;
pub mod promote;
