//! Runs both sides of a small `If` in line, with its memory accesses under a guard.
//!
//! That saves the branch, and leaves one large block in which the scheduler can overlap the loads of many such `If`s.

use weftc_ir::{Op, Result, Value};

use super::Selector;
use super::value::{Bits, Condition, TRUE};

/// The most instructions to run for nothing when no lane needs them.
const MAX_SIZE: usize = 12;

/// How many more each load allows, since waiting for it alone costs far more.
const SIZE_PER_LOAD: usize = 10;

const MAX_SIZE_WITH_LOADS: usize = 48;

impl Selector<'_> {
    pub(super) fn should_predicate(&self, construct: Value) -> bool {
        let extent = self.structure.extent(construct);
        let inside = &self.ir.body[extent.open as usize..extent.end as usize];
        if self.ir[construct].op != Op::If || inside.len() > 3 * MAX_SIZE_WITH_LOADS {
            return false;
        }
        let (mut size, mut loads, mut open) = (0, 0, Vec::new());
        for &value in inside {
            match self.ir[value].op {
                Op::If => open.push(value),
                Op::End => drop(open.pop()),
                Op::Break(target) if open.last() == Some(&target) => {}
                Op::Else | Op::Pack | Op::Extract(_) => {}
                Op::Alu(_) | Op::Result | Op::Store(_) | Op::Atomic(..) => size += 1,
                Op::Load(_) => (size, loads) = (size + 1, loads + 1),
                _ => return false,
            }
        }
        size <= (MAX_SIZE + SIZE_PER_LOAD * loads).min(MAX_SIZE_WITH_LOADS)
    }

    /// Selects the whole construct.
    pub(super) fn predicate(&mut self, construct: Value) -> Result<()> {
        let extent = self.structure.extent(construct);
        let condition = self.condition(self.ir.args(construct)[0]);
        let taken = self.guarded_region(condition, extent.open as usize + 1, extent.middle as usize)?;
        let skipped = self.guarded_region(!condition, extent.middle as usize + 1, extent.end as usize)?;
        for ((&result, taken), skipped) in self.ir.results_after(extent.end as usize).iter().zip(taken).zip(skipped) {
            let bits = match (taken, skipped) {
                (Some(taken), Some(skipped)) => self.select_bits(self.ir[result].ty, condition, taken, skipped),
                (only, other) => only.or(other).unwrap_or(Bits::of(&[])),
            };
            self.set(result, bits);
        }
        Ok(())
    }

    /// Gives the values of the region's `Break`, with `None` for undefined ones.
    fn guarded_region(&mut self, condition: Condition, start: usize, end: usize) -> Result<Vec<Option<Bits>>> {
        let outer = self.guard;
        self.guard =
            if outer == TRUE { condition } else { self.predicate_logic([outer, condition, TRUE], 0xc0).into() };
        let mut position = start;
        while position < end - 1 {
            let value = self.ir.body[position];
            if self.ir[value].op == Op::If {
                self.predicate(value)?;
                position = self.structure.extent(value).end as usize;
            } else {
                self.select_operation(value)?;
            }
            position += 1;
        }
        self.guard = outer;
        let values = self.ir.args(self.ir.body[end - 1]);
        Ok(values.iter().map(|&value| (self.ir[value].op != Op::Undef).then(|| self.bits(value))).collect())
    }
}
