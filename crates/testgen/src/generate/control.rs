//! Nested constructs, and jumps out of them.

use weftc_ir::{Alu, Op, Type, Unroll, Value};

use super::{Entry, Generator};

pub const MAX_DEPTH: usize = 6;
const MAX_LOOP_DEPTH: usize = 3;

pub struct Frame {
    label: Value,
    /// What a jump passes after the hash. A loop's parameters are its counter, then the same.
    carried: Vec<Type>,
    /// The counter of a loop that tests it first, and so may be continued from anywhere.
    counter: Option<Value>,
    is_loop: bool,
    /// The whole workgroup goes through it together, so it may hold barriers, and no jump by some lanes leaves it.
    together: bool,
    scope_start: usize,
    hash_before: Value,
}

impl Generator<'_> {
    pub(super) fn is_together(&self) -> bool {
        self.frames.iter().all(|frame| frame.together)
    }

    fn carried_types(&mut self) -> Vec<Type> {
        let types = [Type::B1, Type::B8, Type::B16, Type::B32, Type::B32, Type::B32, Type::B64];
        let count = if self.random.percent(8) { 24 } else { 4 };
        (0..self.random.below(count)).map(|_| self.random.pick(&types)).collect()
    }

    fn open(&mut self, label: Value, carried: Vec<Type>, together: bool) {
        let (scope_start, hash_before) = (self.scope.len(), self.hash);
        self.frames.push(Frame { label, carried, counter: None, is_loop: false, together, scope_start, hash_before });
    }

    fn leave_region(&mut self) {
        let frame = self.frames.last().expect("a construct is open");
        self.scope.truncate(frame.scope_start);
        self.hash = frame.hash_before;
    }

    fn close(&mut self) {
        self.leave_region();
        let frame = self.frames.pop().expect("a construct is open");
        let results = self.b.end(&[&[Type::B32], &frame.carried[..]].concat());
        self.hash = results[0];
        results[1..].iter().for_each(|&result| self.define(result));
    }

    fn statements(&mut self, most: u32) {
        for _ in 0..self.random.below(most + 1).min(self.fuel) {
            self.statement();
        }
    }

    /// The hash and the carried values for a jump to the frame at `depth`.
    fn jump_values(&mut self, depth: usize) -> Vec<Value> {
        let carried: Vec<Value> = self.frames[depth].carried.clone().into_iter().map(|ty| self.operand(ty)).collect();
        [vec![self.hash_from(self.frames[depth].scope_start)], carried].concat()
    }

    fn break_to(&mut self, depth: usize) {
        let values = self.jump_values(depth);
        self.b.effect(Op::Break(self.frames[depth].label), &values);
    }

    fn continue_at(&mut self, depth: usize, counter: Value) {
        let values = [vec![self.with_constant(Alu::IAdd, counter, 1)], self.jump_values(depth)].concat();
        self.b.effect(Op::Continue(self.frames[depth].label), &values);
    }

    fn branch_condition(&mut self, uniform: bool) -> Value {
        self.uniform_only = uniform;
        let condition = self.condition();
        self.uniform_only = false;
        condition
    }

    pub(super) fn block_statement(&mut self) {
        let (label, carried) = (self.b.effect(Op::Block, &[]), self.carried_types());
        self.open(label, carried, false);
        self.statements(5);
        self.early_exit();
        self.statements(3);
        self.break_to(self.frames.len() - 1);
        self.close();
    }

    pub(super) fn if_statement(&mut self) {
        let uniform = self.random.percent(30);
        let condition = self.branch_condition(uniform);
        let (label, carried, together) =
            (self.b.effect(Op::If, &[condition]), self.carried_types(), uniform && self.is_together());
        let length = self.random.pick(&[1, 2, 6]);
        self.open(label, carried, together);
        self.statements(length);
        self.break_to(self.frames.len() - 1);
        self.leave_region();
        self.b.effect(Op::Else, &[]);
        self.statements(length - 1);
        self.break_to(self.frames.len() - 1);
        self.close();
    }

    /// `if condition { exit }`, where `exit` makes a terminator.
    fn exit_if(&mut self, condition: Value, together: bool, exit: impl FnOnce(&mut Self)) {
        let label = self.b.effect(Op::If, &[condition]);
        self.open(label, Vec::new(), together);
        exit(self);
        self.leave_region();
        self.frames.pop();
        self.b.effect(Op::Else, &[]);
        self.b.effect(Op::Break(label), &[]);
        self.b.end(&[]);
    }

    /// Leaves any number of constructs, or the kernel, in some lanes.
    pub(super) fn early_exit(&mut self) {
        let together = self.is_together() && self.random.percent(50);
        let outermost = if together {
            0
        } else {
            self.frames.iter().rposition(|frame| frame.together).map_or(0, |depth| depth + 1)
        };
        let choices = (self.frames.len() - outermost) as u32;
        let mut condition = self.branch_condition(together);
        if choices == 0 || self.random.percent(8) {
            // Few lanes should miss the rest of the kernel.
            let rare = self.with_constant(Alu::And, self.hash, 7);
            let rare = self.with_constant(Alu::IEq, rare, 0);
            condition = self.b.alu(Alu::And, &[condition, rare]);
            return self.exit_if(condition, false, Self::finish_lane);
        }
        let depth = outermost + self.random.below(choices) as usize;
        let counter = self.frames[depth].counter.filter(|_| self.random.percent(40));
        let loops_left =
            self.frames[depth + usize::from(counter.is_some())..].iter().filter(|frame| frame.is_loop).count();
        let nested = self.frames.iter().filter(|frame| frame.is_loop).count() > 1;
        self.features.leaves_nested_loops |= !together && nested && loops_left > 0;
        self.exit_if(condition, together, |this| {
            if this.random.percent(30) {
                this.subgroup_statement();
            }
            match counter {
                Some(counter) => this.continue_at(depth, counter),
                None => this.break_to(depth),
            }
        });
    }

    fn trip_count(&mut self, uniform: bool) -> Value {
        self.uniform_only = uniform;
        let count = self.operand(Type::B32);
        self.uniform_only = false;
        let is_outermost = self.frames.iter().all(|frame| !frame.is_loop);
        let mask = if is_outermost && self.random.percent(30) { 15 } else { 3 };
        self.with_constant(Alu::And, count, mask)
    }

    /// Uniform values for a loop to read: sometimes more than the uniform registers hold.
    fn uniform_invariants(&mut self) -> Vec<Value> {
        let count = if self.frames.is_empty() { self.random.pick(&[0, 0, 0, 2, 6, 12, 90]) } else { 0 };
        self.uniform_only = true;
        let values = (0..count).map(|index| {
            let leaf = self.b.function.leaf(Op::Argument(super::NUMBERS + 4 * (index % 16)), Type::B32);
            let (other, operations) = (self.integer(Type::B32, 1), [Alu::IMul, Alu::IAdd, Alu::Xor, Alu::ULt]);
            let other = if self.random.percent(70) {
                self.with_constant(Alu::IMul, leaf, (2 * index + 3).into())
            } else {
                other
            };
            self.b.alu(self.random.pick(&operations), &[leaf, other])
        });
        let values = values.collect();
        self.uniform_only = false;
        values
    }

    pub(super) fn loop_statement(&mut self) {
        let loop_depth = self.frames.iter().filter(|frame| frame.is_loop).count();
        if loop_depth == MAX_LOOP_DEPTH {
            return self.early_exit();
        }
        let uniform = self.random.percent(50);
        let together = uniform && self.is_together() && self.random.percent(50);
        let (limit, carried) = (self.trip_count(uniform), self.carried_types());
        let invariants = self.uniform_invariants();
        let mut initial = vec![self.b.u32(0), self.hash];
        initial.extend(carried.iter().map(|&ty| self.operand(ty)));
        let unroll = self.random.pick(&[Unroll::Auto, Unroll::Auto, Unroll::Always, Unroll::Never]);
        let (label, params) = self.b.begin_loop(unroll, &initial);
        self.open(label, carried, together);
        let (depth, counter, tests_first) = (self.frames.len() - 1, params[0], self.random.percent(70));
        self.frames[depth].is_loop = true;
        self.frames[depth].counter = tests_first.then_some(counter);
        self.scope.push(Entry { value: counter, uniform: together, unobserved: false });
        self.hash = params[1];
        params[2..].iter().chain(&invariants).for_each(|&value| self.define(value));

        let test = |this: &mut Self| {
            let done = this.b.alu(Alu::ULe, &[limit, counter]);
            this.exit_if(done, together, |this| this.break_to(depth));
        };
        if tests_first {
            test(self);
        }
        self.statements(4);
        if self.random.percent(30) {
            if loop_depth == 0 { self.loop_statement() } else { self.early_exit() }
        }
        self.statements(2);
        if !tests_first {
            test(self);
        }
        self.continue_at(depth, counter);
        self.close();
    }
}
