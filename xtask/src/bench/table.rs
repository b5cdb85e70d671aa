//! The benchmark's results as Markdown.

use std::fmt;
use std::time::Duration;

use super::workload::Limit;

pub const HEADER: &str = "\
| Kernel | Limited by | Weft (µs) | Driver (µs) | Speed | Weft compile (ms) | Driver compile (ms) | Compile speed | Weft registers |
| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |";

/// Each pair of times is Weft's and then the driver's.
pub struct Row {
    pub name: &'static str,
    pub limit: Limit,
    pub registers: u32,
    pub run: [Duration; 2],
    pub compile: [Duration; 2],
}

/// How many times faster Weft is.
fn speed([ours, theirs]: [Duration; 2]) -> f64 {
    theirs.div_duration_f64(ours)
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = if self.limit == Limit::Bandwidth { "bandwidth" } else { "compute" };
        let [ours, theirs] = self.run.map(|time| time.as_secs_f64() * 1e6);
        write!(f, "| {} | {limit} | {ours:.1} | {theirs:.1} | {:.2}x ", self.name, speed(self.run))?;
        let [ours, theirs] = self.compile.map(|time| time.as_secs_f64() * 1e3);
        write!(f, "| {ours:.2} | {theirs:.1} | {:.1}x | {} |", speed(self.compile), self.registers)
    }
}

pub fn summary(rows: &[Row]) -> String {
    let mut text = String::from("| Geometric mean | Kernels | Speed | Compile speed |\n| --- | ---: | ---: | ---: |");
    for (name, limit) in [("all", None), ("compute", Some(Limit::Compute)), ("bandwidth", Some(Limit::Bandwidth))] {
        let chosen: Vec<_> = rows.iter().filter(|row| limit.is_none_or(|limit| row.limit == limit)).collect();
        let mean = |times: fn(&Row) -> [Duration; 2]| {
            (chosen.iter().map(|row| speed(times(row)).ln()).sum::<f64>() / chosen.len() as f64).exp()
        };
        if !chosen.is_empty() {
            text += &format!(
                "\n| {name} | {} | {:.2}x | {:.1}x |",
                chosen.len(),
                mean(|row| row.run),
                mean(|row| row.compile)
            );
        }
    }
    text
}
