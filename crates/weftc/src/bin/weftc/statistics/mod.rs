//! `weftc stats` and `weftc report`.

mod collect;
pub mod columns;
mod compare;
mod file;
mod report;

pub use collect::collect;
pub use report::{Regression, report};
