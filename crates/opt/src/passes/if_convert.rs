//! Replaces small constructs of pure instructions by selects, and brings others closer to a form that can be predicated.

use weftc_ir::Alu::{And, Not, Or, Select};
use weftc_ir::{Alu, Op, Result, Type, Value};

use super::early_exit::EarlyExit;
use crate::code::Code;
use crate::copy::{Copier, Pass};
use crate::emit::{Values, expr};
use crate::pipeline::Unit;

/// The most that a construct's instructions and selects may cost, in simple instructions.
const BUDGET: usize = 14;

pub fn run(unit: &mut Unit) -> Result<()> {
    let any = unit
        .code
        .body
        .iter()
        .any(|&value| is_convertible(&unit.code, value) || EarlyExit::find(&unit.code, value).is_some());
    if any { unit.rewrite(&mut IfConvert { edges: Vec::new() }) } else { Ok(()) }
}

fn is_convertible(code: &Code, construct: Value) -> bool {
    if !matches!(code[construct].op, Op::If | Op::Block) {
        return false;
    }
    let (span, mut cost) = (code.extent(construct), 0);
    for &value in &code.body[span.open..span.end] {
        cost += match code[value].op {
            Op::Block | Op::If => {
                let selects = code.jumps(value).count().saturating_sub(1) * code.results_of(value).len();
                selects + usize::from(value != construct)
            }
            Op::Break(target) if target == construct || code.is_inside(target, construct) => 0,
            Op::Else | Op::End | Op::Unreachable | Op::Result | Op::Pack | Op::Extract(_) => 0,
            Op::Alu(Alu::UDiv | Alu::URem | Alu::SDiv | Alu::SRem | Alu::FDiv | Alu::FSqrt) => return false,
            Op::Alu(alu) if alu.is_approximate() => 3,
            Op::Alu(_) => 1 + usize::from(code[value].ty == Type::B64),
            _ => return false,
        };
        if cost > BUDGET {
            return false;
        }
    }
    true
}

/// A `Break`, with the condition under which it is taken.
struct Edge {
    target: Value,
    taken: Value,
    args: Values,
}

struct IfConvert {
    edges: Vec<Edge>,
}

impl Pass for IfConvert {
    fn visit(&mut self, copier: &mut Copier, value: Value) {
        if is_convertible(copier.source, value) {
            let always = copier.out.constant(Type::B1, 1);
            self.construct(copier, value, always);
        } else if let Some(early_exit) = EarlyExit::find(copier.source, value) {
            early_exit.emit(copier, self, value);
        } else {
            copier.copy(self, value);
        }
    }
}

impl IfConvert {
    /// Flattens a construct that is entered where `reached` holds. Gives the condition under which its end is.
    fn construct(&mut self, copier: &mut Copier, construct: Value, reached: Value) -> Value {
        let (source, first_edge) = (copier.source, self.edges.len());
        let span = source.extent(construct);
        let is_closed = (span.open..span.end)
            .all(|at| !matches!(source.op_at(at), Op::Break(target) if source.extent(target).open < span.open));
        // What nothing jumps out of need not know how it was reached.
        let inside = if is_closed { copier.out.constant(Type::B1, 1) } else { reached };
        if let Some(&condition) = copier.args(construct).first() {
            let e = &mut *copier.out;
            let sides =
                [(span.open, expr!(e, And inside condition)), (span.middle, expr!(e, And inside (Not condition)))];
            sides.into_iter().for_each(|(marker, reached)| self.region(copier, marker + 1, reached));
        } else {
            self.region(copier, span.open + 1, inside);
        }
        let own: Vec<Edge> = self.edges.extract_if(first_edge.., |edge| edge.target == construct).collect();
        let results = source.results_of(construct);
        for (index, &result) in results.iter().enumerate() {
            let e = &mut *copier.out;
            let start = e.undef(source[result].ty);
            let chosen = own.iter().rfold(start, |rest, edge| expr!(e, Select {edge.taken} {edge.args[index]} rest));
            copier.set(result, chosen);
        }
        let e = &mut *copier.out;
        if is_closed {
            reached
        } else {
            own.iter().fold(e.constant(Type::B1, 0), |any, edge| expr!(e, Or any {edge.taken}))
        }
    }

    fn region(&mut self, copier: &mut Copier, mut position: usize, mut reached: Value) {
        loop {
            let value = copier.source.body[position];
            copier.out.location = copier.source[value].location;
            match copier.source[value].op {
                Op::Break(target) => return self.edges.push(Edge { target, taken: reached, args: copier.args(value) }),
                Op::Block | Op::If => {
                    reached = self.construct(copier, value, reached);
                    position = copier.source.extent(value).end;
                }
                Op::Unreachable => return,
                Op::Result => {}
                _ => copier.copy(self, value),
            }
            position += 1;
        }
    }
}
