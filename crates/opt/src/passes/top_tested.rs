//! Recognises a loop that starts with a short exit test and has one `Continue`, at its end.

use std::ops::Range;

use weftc_ir::{Op, Value};

use crate::code::Code;
use crate::copy::{Copier, Pass};

const MAX_HEADER: usize = 8;

pub struct TopTested {
    pub construct: Value,
    /// The pure instructions before the test.
    pub header: Range<usize>,
    pub condition: Value,
    pub exits_when: bool,
    /// The position of the `Break` that the test takes.
    pub exit: usize,
    /// From after the test to the `Continue`.
    pub body: Range<usize>,
}

impl TopTested {
    pub fn find(code: &Code, construct: Value) -> Option<Self> {
        let Op::Loop(_) = code[construct].op else { return None };
        let span = code.extent(construct);
        let start = span.open + 1 + code.loop_params(construct).len();
        let test = (start..span.end).take(MAX_HEADER + 1).find(|&position| !code.op_at(position).is_pure())?;
        let &[branch, then, middle, otherwise, end] = code.body[test..].first_chunk()?;
        let is_test = [branch, middle, end].map(|marker| code[marker].op) == [Op::If, Op::Else, Op::End];
        let exits_when = code[then].op == Op::Break(construct);
        let (exit, stay) = if exits_when { (then, otherwise) } else { (otherwise, then) };
        let exits = code[exit].op == Op::Break(construct) && code[stay].op == Op::Break(branch);
        let continues_at_end = code.continues(construct).eq([code.body[span.end - 1]]);
        (is_test && exits && code.args(stay).is_empty() && continues_at_end).then(|| Self {
            construct,
            header: start..test,
            condition: code.args(branch)[0],
            exits_when,
            exit: test + if exits_when { 1 } else { 3 },
            body: test + 5..span.end - 1,
        })
    }

    /// Copies the header for these parameters.
    pub fn enter(&self, copier: &mut Copier, pass: &mut impl Pass, params: &[Value]) {
        copier.set_all(copier.source.loop_params(self.construct), params);
        copier.range(pass, self.header.clone());
    }
}
