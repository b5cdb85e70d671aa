//! Replaces the exits between global loads by a guard on each access, so that the loads are in flight at once.
//!
//! A loop whose trips only have a bound unrolls to such code: one that fills a tile, or stops at the end of a row.

use rustc_hash::FxHashSet;
use weftc_ir::{Op, Result, Space, Value};

use super::flatten::Flattener;
use crate::code::Code;
use crate::copy::{Copier, Pass};
use crate::pipeline::Unit;

/// The most instructions that lanes may run for nothing: for each wait that is saved, and in all.
const BUDGET_PER_WAIT: usize = 32;
const BUDGET: usize = 320;

pub fn run(unit: &mut Unit) -> Result<()> {
    let any = || unit.code.body.iter().any(|&value| is_worthwhile(&unit.code, value));
    if unit.target.traits.guards_accesses && any() { unit.rewrite(&mut Guard) } else { Ok(()) }
}

fn is_worthwhile(code: &Code, construct: Value) -> bool {
    if !matches!(code[construct].op, Op::If | Op::Block) {
        return false;
    }
    // One jump ends each region, and the others are exits.
    let exits = code.jumps(construct).count().saturating_sub(1 + usize::from(code[construct].op == Op::If));
    let cost = || Some(size(code, construct)? + exits * code.results_of(construct).len());
    exits > 0 && cost().is_some_and(|cost| cost <= BUDGET.min(BUDGET_PER_WAIT * saved_waits(code, construct)))
}

/// The instructions after the first exit, if the construct can be flattened.
fn size(code: &Code, construct: Value) -> Option<usize> {
    let (span, mut size, mut has_left) = (code.extent(construct), 0, false);
    for &value in code.body[span.open..span.end].get(1..).filter(|inside| inside.len() <= 4 * BUDGET)? {
        match code[value].op {
            Op::Break(target) if target == construct => has_left = true,
            Op::Break(target) if code.is_inside(target, construct) => {}
            Op::Block | Op::Else | Op::End | Op::Unreachable | Op::Pack | Op::Extract(_) => {}
            op if op.is_matrix_op() => return None,
            Op::If | Op::Result | Op::Alu(_) | Op::Load(_) | Op::Store(_) | Op::Atomic(..) => {
                size += usize::from(has_left)
            }
            _ => return None,
        }
    }
    Some(size)
}

/// How many exits stand between loads that need not wait for each other. None does once an exit depends on a load.
fn saved_waits(code: &Code, construct: Value) -> usize {
    let (span, mut loaded) = (code.extent(construct), FxHashSet::default());
    let (mut saved, mut is_loading, mut has_left, mut has_written) = (0, false, false, false);
    for &value in &code.body[span.open + 1..span.end] {
        let (op, waits) = (code[value].op, code.args(value).iter().any(|arg| loaded.contains(arg)));
        match op {
            Op::If if waits => return 0,
            Op::Break(target) if target == construct => has_left = is_loading,
            Op::Else if code.position(value) == Some(span.middle) => (is_loading, has_left) = (false, false),
            Op::Load(access) if access.space == Space::Global && access.is_plain() => {
                saved +=
                    usize::from(std::mem::take(&mut has_left) && !waits && (access.is_read_only() || !has_written));
                is_loading = true;
            }
            _ => has_written |= op.access().is_some_and(|access| access.space == Space::Global),
        }
        if waits || op.access().is_some() || op == Op::Result && is_loading {
            loaded.insert(value);
        }
    }
    saved
}

struct Guard;

impl Pass for Guard {
    /// An `If` keeps its own branch, which may skip everything.
    fn visit(&mut self, copier: &mut Copier, value: Value) {
        let source = copier.source;
        if !is_worthwhile(source, value) {
            return copier.copy(self, value);
        }
        let Some(&condition) = copier.args(value).first() else { return Flattener::whole(copier, value) };
        let (label, span) = (copier.out.begin_if(condition), source.extent(value));
        let taken = Flattener::side(copier, value, span.open + 1);
        copier.out.leave(label, &taken);
        copier.out.begin_else();
        let skipped = Flattener::side(copier, value, span.middle + 1);
        copier.out.leave(label, &skipped);
        copier.end(self, value);
    }
}
