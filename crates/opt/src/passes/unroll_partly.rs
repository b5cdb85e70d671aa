//! Unrolls small counted loops a few times, so that the loads of several iterations are in flight at once.
//!
//! The unrolled loop runs while all of its iterations would, with one test. The original then does the rest.

use weftc_ir::Alu::{self, *};
use weftc_ir::{Op, Result, Type, Unroll, Value};

use super::top_tested::TopTested;
use crate::code::Code;
use crate::copy::{Copier, Pass};
use crate::emit::{Emitter, Values, expr};
use crate::pipeline::Unit;

/// The most instructions in an unrolled body.
const BUDGET: usize = 256;
const MAX_FACTOR: usize = 4;
/// With a smaller step, the distance that an unrolled iteration covers cannot overflow.
const STEP_LIMIT: u32 = 1 << 28;

pub fn run(unit: &mut Unit) -> Result<()> {
    let any = unit.code.body.iter().any(|&value| Counted::find(&unit.code, value).is_some());
    if any { unit.rewrite(&mut UnrollPartly) } else { Ok(()) }
}

/// A loop that runs while a counter is below a limit that does not change.
struct Counted {
    shape: TopTested,
    /// The counter's index among the parameters.
    counter: usize,
    step: Value,
    limit: Value,
    signed: bool,
    /// Whether it also runs when the counter equals the limit.
    inclusive: bool,
    factor: usize,
}

impl Counted {
    fn find(code: &Code, construct: Value) -> Option<Self> {
        let shape = TopTested::find(code, construct).filter(|_| code[construct].op != Op::Loop(Unroll::Never))?;
        let factor = factor(code, &shape)?;
        let (Op::Alu(compare @ (ULt | ULe | SLt | SLe)), &[left, right]) =
            (code[shape.condition].op, code.args(shape.condition))
        else {
            return None;
        };
        let (param, limit) = if shape.exits_when { (right, left) } else { (left, right) };
        let counter = code.loop_params(construct).iter().position(|&own| own == param)?;
        let [a, b] = code.as_alu(code.args(code.body[shape.body.end])[counter], IAdd)?;
        let step = if a == param { b } else { Some(a).filter(|_| b == param)? };
        let invariant = !code.is_inside(step, construct) && !code.is_inside(limit, construct);
        let (signed, inclusive) = (matches!(compare, SLt | SLe), matches!(compare, ULe | SLe) != shape.exits_when);
        (invariant && code[param].ty == Type::B32 && code.facts(step).min < STEP_LIMIT.into()).then_some(Self {
            shape,
            counter,
            step,
            limit,
            signed,
            inclusive,
            factor,
        })
    }

    /// The comparison and the limit that hold for the counter only if `factor` more iterations run.
    fn lowered_limit(&self, e: &mut Emitter, step: Value, limit: Value) -> (Alu, Value) {
        let (less, max, least) = if self.signed { (SLt, SMax, 1u32 << 31) } else { (ULt, UMax, 0) };
        let reach = expr!(e, IMul step {self.factor as u32 - 1});
        let reach = expr!(e, ISub reach {u32::from(self.inclusive)});
        let lowered = expr!(e, ISub (max limit (IAdd reach least)) reach);
        (less, expr!(e, Select (ULt (ISub step 1) STEP_LIMIT) lowered least))
    }
}

/// Loops with other exits, inner loops or convergent operations are left alone.
fn factor(code: &Code, shape: &TopTested) -> Option<usize> {
    let mut size = 0;
    for position in shape.body.clone() {
        match code.op_at(position) {
            Op::Break(target) if code.is_inside(target, shape.construct) => {}
            Op::Loop(_) | Op::Atomic(..) => return None,
            op if op.is_convergent() || op.is_terminator() => return None,
            Op::Pack | Op::Extract(_) | Op::Result | Op::Else | Op::End => {}
            _ => size += 1,
        }
    }
    let factor = (BUDGET / size.max(1)).min(MAX_FACTOR);
    (factor > 1).then(|| 1 << factor.ilog2())
}

struct UnrollPartly;

impl Pass for UnrollPartly {
    fn visit(&mut self, copier: &mut Copier, value: Value) {
        let Some(counted) = Counted::find(copier.source, value) else { return copier.copy(self, value) };
        let (initial, shape) = (copier.args(value), &counted.shape);
        let (step, limit) = (copier.get(counted.step), copier.get(counted.limit));
        let (less, limit) = counted.lowered_limit(copier.out, step, limit);
        let (label, params) = copier.begin_loop(value, Unroll::Never, &initial);
        let e = &mut *copier.out;
        let fits = expr!(e, less {params[counted.counter]} limit);
        copier.exit_test(fits, false, |copier| copier.out.leave(label, &params));
        let mut next: Values = copier.source.loop_params(value).iter().map(|&param| copier.get(param)).collect();
        for _ in 0..counted.factor {
            shape.enter(copier, self, &next);
            next = copier.iteration(self, value, shape.body.start);
        }
        copier.out.restart(label, &next);
        let rest = copier.out.end();
        let (label, _) = copier.begin_loop(value, Unroll::Never, &rest);
        copier.set(value, label);
        copier.region(self, shape.header.start);
        copier.end(self, value);
    }
}
