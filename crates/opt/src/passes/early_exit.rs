//! Turns a block that is left early into an `If` with the rest of the block as its other side.
//!
//! Early returns, `continue` statements and bounds checks all start as such blocks. A back end can predicate an `If`.

use weftc_ir::{Op, Value};

use crate::code::Code;
use crate::copy::{Copier, Pass};

pub struct EarlyExit {
    test: Value,
    /// Where the code for a true and for a false condition starts.
    starts: [usize; 2],
}

impl EarlyExit {
    pub fn find(code: &Code, block: Value) -> Option<Self> {
        let Op::Block = code[block].op else { return None };
        let inside = &code.body[code.extent(block).open + 1..];
        let test = *inside.iter().find(|&&value| code[value].op.opens_construct() || code[value].op.is_terminator())?;
        let span = (code[test].op == Op::If).then(|| code.extent(test))?;
        let mut stays = code.jumps(test);
        let stay = stays.next().filter(|&stay| stays.next().is_none() && code.args(stay).is_empty())?;
        let (starts, exit) = match code.position(stay)? {
            position if position == span.open + 1 => ([span.end + 1, span.middle + 1], span.end - 1),
            position if position == span.middle + 1 => ([span.open + 1, span.end + 1], span.middle - 1),
            _ => return None,
        };
        // With another way out of the rest, the next copy would undo this.
        let rest_stays = code.op_at(code.extent(block).end - 1) == Op::Break(block);
        (code.op_at(exit) == Op::Break(block) && rest_stays).then_some(Self { test, starts })
    }

    pub fn emit(&self, copier: &mut Copier, pass: &mut impl Pass, block: Value) {
        let source = copier.source;
        copier.range(pass, source.extent(block).open + 1..source.extent(self.test).open);
        let condition = copier.get(source.args(self.test)[0]);
        let label = copier.out.begin_if(condition);
        copier.set(block, label);
        copier.region(pass, self.starts[0]);
        copier.out.begin_else();
        copier.region(pass, self.starts[1]);
        copier.end(pass, block);
    }
}
