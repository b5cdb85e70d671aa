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

/// The most instructions in an unrolled body, and the most iterations.
const LIMITS: (usize, usize) = (256, 4);
/// Known trips need no second loop for the rest, and the unrolled loop surely runs.
const LIMITS_FOR_KNOWN_TRIPS: (usize, usize) = (400, 16);
/// Loads cannot pass another exit, so such a loop only saves its counting, which shows in a small one.
const LIMITS_WITH_EXITS: (usize, usize) = (64, 4);
/// With a smaller step, the distance that an unrolled iteration covers cannot overflow.
const STEP_LIMIT: u32 = 1 << 26;

pub fn run(unit: &mut Unit) -> Result<()> {
    let any = unit.code.body.iter().any(|&value| Counted::find(&unit.code, value).is_some());
    if any && unit.target.traits.unrolls_partly { unit.rewrite(&mut UnrollPartly) } else { Ok(()) }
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
    trips: Option<usize>,
}

impl Counted {
    fn find(code: &Code, construct: Value) -> Option<Self> {
        let shape = TopTested::find(code, construct).filter(|_| code[construct].op != Op::Loop(Unroll::Never))?;
        let size = body_size(code, &shape)?;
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
        let mut counted = Self { shape, counter, step, limit, signed, inclusive, factor: 1, trips: None };
        counted.trips = counted.constant_trips(code);
        let (budget, most) = match counted.trips {
            // The test's `Break` and the `Continue` are two.
            _ if code.jumps(construct).count() > 2 => LIMITS_WITH_EXITS,
            Some(_) => LIMITS_FOR_KNOWN_TRIPS,
            None => LIMITS,
        };
        counted.factor = 1 << (budget / size).clamp(1, most).ilog2();
        let fits = code[param].ty >= Type::B32 && code.facts(step).min < STEP_LIMIT.into();
        (invariant && fits && counted.factor > 1).then_some(counted)
    }

    fn constant_trips(&self, code: &Code) -> Option<usize> {
        let first = code.args(self.shape.construct)[self.counter];
        // Small numbers mean the same signed and unsigned, and their sums do not wrap.
        let small = |value| code.as_constant(value).filter(|&bits| bits < STEP_LIMIT.into()).map(|bits| bits as usize);
        let distance = (small(self.limit)? + usize::from(self.inclusive)).checked_sub(small(first)?)?;
        small(self.step).filter(|&step| step > 0).map(|step| distance.div_ceil(step))
    }

    /// The comparison and the limit that hold for the counter only if `factor` more iterations run.
    fn lowered_limit(&self, e: &mut Emitter, step: Value, limit: Value) -> (Alu, Value) {
        let (less, max, least) =
            if self.signed { (SLt, SMax, 1u64 << (e.ty(step).bits() - 1)) } else { (ULt, UMax, 0) };
        let reach = expr!(e, IMul step {self.factor as u32 - 1});
        let reach = expr!(e, ISub reach {u32::from(self.inclusive)});
        let lowered = expr!(e, ISub (max limit (IAdd reach least)) reach);
        (less, expr!(e, Select (ULt (ISub step 1) STEP_LIMIT) lowered least))
    }
}

/// Loops with jumps past their end, inner loops or convergent operations are left alone.
fn body_size(code: &Code, shape: &TopTested) -> Option<usize> {
    let mut size = 0;
    for position in shape.body.clone() {
        match code.op_at(position) {
            Op::Break(target) if target == shape.construct || code.is_inside(target, shape.construct) => {}
            Op::Loop(_) => return None,
            op if op.is_convergent() || op.is_terminator() => return None,
            Op::Pack | Op::Extract(_) | Op::Result | Op::Else | Op::End => {}
            _ => size += 1,
        }
    }
    Some(size.max(1))
}

struct UnrollPartly;

impl Pass for UnrollPartly {
    fn visit(&mut self, copier: &mut Copier, value: Value) {
        let Some(counted) = Counted::find(copier.source, value) else { return copier.copy(self, value) };
        copier.begin_block_for(value);
        if let Some(rest) = self.unrolled_loop(copier, &counted) {
            self.remaining_iterations(copier, &counted, rest);
        }
        copier.end(self, value);
    }
}

impl UnrollPartly {
    /// Gives the parameters of the first iteration that is left, if any can be.
    fn unrolled_loop(&mut self, copier: &mut Copier, counted: &Counted) -> Option<Values> {
        let (source, construct) = (copier.source, counted.shape.construct);
        let (initial, step, limit) = (copier.args(construct), copier.get(counted.step), copier.get(counted.limit));
        let (less, limit) = counted.lowered_limit(copier.out, step, limit);
        let (label, _) = copier.begin_loop(construct, Unroll::Never, &initial);
        let params: Values = source.loop_params(construct).iter().map(|&param| copier.get(param)).collect();
        let e = &mut *copier.out;
        let fits = expr!(e, less {params[counted.counter]} limit);
        copier.exit_test(fits, false, |copier| copier.out.leave(label, &params));
        if let Some(next) = self.iterations(copier, &counted.shape, params, counted.factor) {
            copier.out.restart(label, &next);
        }
        Some(copier.out.end()).filter(|_| !copier.out.is_terminated())
    }

    fn remaining_iterations(&mut self, copier: &mut Copier, counted: &Counted, first: Values) {
        let (shape, whole) = (&counted.shape, copier.get(counted.shape.construct));
        let Some(trips) = counted.trips else {
            let (label, _) = copier.begin_loop(shape.construct, Unroll::Never, &first);
            copier.set(shape.construct, label);
            copier.region(self, shape.header.start);
            let results = copier.out.end();
            if !copier.out.is_terminated() {
                copier.out.leave(whole, &results);
            }
            return;
        };
        if let Some(last) = self.iterations(copier, shape, first, trips % counted.factor) {
            shape.enter(copier, self, &last);
            copier.region(self, shape.exit);
        }
    }

    /// Gives the parameters after them, unless one surely leaves the loop.
    fn iterations(&mut self, copier: &mut Copier, shape: &TopTested, first: Values, count: usize) -> Option<Values> {
        (0..count).try_fold(first, |params, _| {
            shape.enter(copier, self, &params);
            Some(copier.iteration(self, shape.construct, shape.body.start)).filter(|_| !copier.out.is_terminated())
        })
    }
}
