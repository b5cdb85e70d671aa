//! Copies a function through the emitter, and lets a pass change what it wants on the way.
//!
//! Every copy also tidies control flow: constant branches and loops that never repeat go, and when one side of an `If`
//! leaves for good, the other side's code moves after it.

use std::ops::Range;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use weftc_ir::{Alu, Op, Unroll, Value};

use crate::code::Code;
use crate::emit::{Emitter, Values};

/// The phis that values flow into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Phis {
    Params,
    Results,
}

pub trait Pass: Sized {
    /// Called for each instruction and each whole construct.
    fn visit(&mut self, copier: &mut Copier, value: Value) {
        copier.copy(self, value);
    }

    /// Appends values for phis that the pass adds to a construct.
    fn carry(&mut self, _out: &mut Emitter, _construct: Value, _phis: Phis, _values: &mut Values) {}

    /// Takes the phis that [`Self::carry`] gave values for.
    fn receive(&mut self, _copier: &mut Copier, _construct: Value, _phis: Phis, _values: &[Value]) {}

    /// Called before the first of two sides of an `If` is copied.
    fn fork(&mut self, _construct: Value) {}

    /// Called before the second.
    fn switch_side(&mut self, _construct: Value) {}
}

#[derive(Clone, Copy, Default)]
struct Image {
    value: PackedOption<Value>,
    /// It offers the emitter nothing new: the same operation, constant operands and facts.
    is_alike: bool,
}

pub struct Copier<'a, 'k> {
    pub source: &'a Code,
    pub out: &'a mut Emitter<'k>,
    /// The newest copy of each value and label.
    map: Vec<Image>,
    /// Loops whose `Continue` is to leave this block instead.
    iteration_blocks: FxHashMap<Value, Value>,
    /// The block that `Return` is to leave.
    pub return_block: Option<Value>,
}

impl<'a, 'k> Copier<'a, 'k> {
    pub fn new(source: &'a Code, out: &'a mut Emitter<'k>) -> Self {
        let map = vec![Image::default(); source.value_count()];
        Self { source, out, map, iteration_blocks: FxHashMap::default(), return_block: None }
    }

    #[inline]
    pub fn get(&mut self, value: Value) -> Value {
        self.map[value.index()].value.expand().unwrap_or_else(|| self.copy_leaf(value))
    }

    #[inline(never)]
    fn copy_leaf(&mut self, value: Value) -> Value {
        let leaf = self.out.leaf(self.source[value].op, self.source[value].ty);
        self.set(value, leaf);
        leaf
    }

    pub fn set(&mut self, value: Value, copy: Value) {
        let (source, function) = (self.source, &self.out.function);
        let same_constant = |(&old, &new): (&Value, &Value)| source.as_constant(old) == function.as_constant(new);
        let same_kind = match (&source[value].op, &function[copy].op) {
            (Op::Load(_), Op::Load(_)) | (Op::Store(_), Op::Store(_)) | (Op::Atomic(..), Op::Atomic(..)) => true,
            (old, new) if old != new => false,
            (old, _) => !old.is_pure() || source.args(value).iter().zip(function.args(copy)).all(same_constant),
        };
        let is_alike = same_kind && source.facts(value) == self.out.facts(copy);
        self.map[value.index()] = Image { value: copy.into(), is_alike };
    }

    pub fn set_all(&mut self, values: &[Value], copies: &[Value]) {
        values.iter().zip(copies).for_each(|(&value, &copy)| self.set(value, copy));
    }

    /// The copies of an instruction's operands.
    #[inline]
    pub fn args(&mut self, value: Value) -> Values {
        let (mut buffer, operands) = ([value; 8], self.source.args(value));
        if operands.len() > buffer.len() {
            return operands.iter().map(|&operand| self.get(operand)).collect();
        }
        buffer.iter_mut().zip(operands).for_each(|(arg, &operand)| *arg = self.get(operand));
        Values::from_buf_and_len(buffer, operands.len())
    }

    /// Copies from `start` to the end of its region.
    pub fn region(&mut self, pass: &mut impl Pass, start: usize) {
        self.range(pass, start..self.source.body.len());
    }

    /// Copies whole instructions and constructs, and stops early at a terminator.
    pub fn range(&mut self, pass: &mut impl Pass, Range { start: mut position, end }: Range<usize>) {
        while position < end && !self.out.is_terminated() {
            let value = self.source.body[position];
            let inst = &self.source[value];
            if !matches!(inst.op, Op::Param | Op::Result) {
                self.out.location = inst.location;
                pass.visit(self, value);
            }
            position = 1 + if inst.op.opens_construct() { self.source.extent(value).end } else { position };
        }
    }

    #[inline]
    pub fn copy(&mut self, pass: &mut impl Pass, value: Value) {
        if self.source[value].op.is_pure() { self.copy_pure(value) } else { self.copy_other(pass, value) }
    }

    fn copy_other(&mut self, pass: &mut impl Pass, value: Value) {
        match self.source[value].op {
            Op::Block => self.copy_as_block(pass, value, self.source.extent(value).open + 1),
            Op::If => self.copy_if(pass, value),
            Op::Loop(unroll) => self.copy_loop(pass, value, unroll),
            op if op.is_terminator() => self.copy_terminator(pass, value),
            _ => self.emit_again(value),
        }
    }

    fn emit_again(&mut self, value: Value) {
        let (inst, args) = (&self.source[value], self.args(value));
        let copy = self.out.emit(inst.op, inst.ty, &args, inst.flags);
        self.set(value, copy);
    }

    /// An earlier pass has simplified the instruction, so unless its operands look different now it stays as it is.
    fn copy_pure(&mut self, value: Value) {
        match *self.source.args(value) {
            _ if self.source.facts.is_empty() => self.emit_again(value),
            [a] => self.copy_with(value, [a]),
            [a, b] => self.copy_with(value, [a, b]),
            [a, b, c] => self.copy_with(value, [a, b, c]),
            [a, b, c, d] => self.copy_with(value, [a, b, c, d]),
            _ => self.emit_again(value),
        }
    }

    #[inline(always)]
    fn copy_with<const N: usize>(&mut self, value: Value, operands: [Value; N]) {
        let (source, mut args, mut unchanged) = (self.source, operands, true);
        for arg in &mut args {
            let operand = *arg;
            *arg = self.get(operand);
            unchanged &= self.map[operand.index()].is_alike;
        }
        let inst = &source[value];
        let in_order = match (&args[..], &operands[..]) {
            ([a, b, ..], &[old_a, old_b, ..]) => {
                a.cmp(b) == old_a.cmp(&old_b)
                    || source[old_b].op.is_leaf()
                        && (!source[old_a].op.is_leaf() || source.as_constant(old_b).is_some())
            }
            _ => true,
        };
        if unchanged && in_order && (source.is_lowered || self.out.allows(inst.op, inst.ty, &args)) {
            let copy = self.out.numbered(inst.op, inst.ty, &args, inst.flags, source.facts(value));
            self.map[value.index()] = Image { value: copy.into(), is_alike: true };
        } else {
            let copy = self.out.emit(inst.op, inst.ty, &args, inst.flags);
            self.set(value, copy);
        }
    }

    fn copy_terminator(&mut self, pass: &mut impl Pass, value: Value) {
        let mut args = self.args(value);
        match (self.source[value].op, self.return_block) {
            (Op::Break(target), _) => {
                pass.carry(self.out, target, Phis::Results, &mut args);
                let label = self.get(target);
                self.out.leave(label, &args);
            }
            (Op::Continue(target), _) => {
                pass.carry(self.out, target, Phis::Params, &mut args);
                match self.iteration_blocks.get(&target) {
                    Some(&block) => self.out.leave(block, &args),
                    None => {
                        let label = self.get(target);
                        self.out.restart(label, &args);
                    }
                }
            }
            (Op::Return, Some(block)) => self.out.leave(block, &args),
            (op, _) => self.out.terminate(op),
        }
    }

    /// Opens a block that breaks to `construct` will leave.
    pub fn begin_block_for(&mut self, construct: Value) {
        let label = self.out.begin_block();
        self.set(construct, label);
    }

    /// Closes the copy of `construct`.
    pub fn end(&mut self, pass: &mut impl Pass, construct: Value) {
        let (results, copies) = (self.source.results_of(construct), self.out.end());
        if !self.out.is_terminated() {
            self.set_all(results, &copies);
            pass.receive(self, construct, Phis::Results, &copies[results.len()..]);
        }
    }

    fn copy_as_block(&mut self, pass: &mut impl Pass, construct: Value, start: usize) {
        self.begin_block_for(construct);
        self.region(pass, start);
        self.end(pass, construct);
    }

    /// Copies one iteration of a loop from `start` on, and gives the parameters of the next.
    pub fn iteration(&mut self, pass: &mut impl Pass, construct: Value, start: usize) -> Values {
        self.iteration_blocks.insert(construct, self.out.begin_block());
        self.region(pass, start);
        self.iteration_blocks.remove(&construct);
        self.out.end()
    }

    fn copy_if(&mut self, pass: &mut impl Pass, construct: Value) {
        let span = self.source.extent(construct);
        let mut condition = self.get(self.source.args(construct)[0]);
        let (mut starts, mut leaving) = ([span.open + 1, span.middle + 1], self.leaving_side(construct));
        if let Some([opposite]) = self.out.function.as_alu(condition, Alu::Not) {
            (condition, starts, leaving) = (opposite, [starts[1], starts[0]], leaving.map(|side| 1 - side));
        }
        if let Some(holds) = self.out.known_condition(condition) {
            return self.copy_as_block(pass, construct, starts[usize::from(!holds)]);
        }
        pass.fork(construct);
        let Some(leaving) = leaving else {
            let label = self.out.begin_if(condition);
            self.set(construct, label);
            self.region(pass, starts[0]);
            self.out.begin_else();
            pass.switch_side(construct);
            self.region(pass, starts[1]);
            return self.end(pass, construct);
        };
        self.begin_block_for(construct);
        self.exit_test(condition, leaving == 0, |copier| copier.region(pass, starts[leaving]));
        pass.switch_side(construct);
        self.region(pass, starts[1 - leaving]);
        self.end(pass, construct);
    }

    /// Emits an `If` in which `exit`, which ends in a jump, runs if `condition` is `when`. The other side is empty.
    pub fn exit_test(&mut self, condition: Value, when: bool, mut exit: impl FnMut(&mut Self)) {
        let label = self.out.begin_if(condition);
        if when {
            exit(self)
        } else {
            self.out.leave(label, &[])
        }
        self.out.begin_else();
        if when {
            self.out.leave(label, &[])
        } else {
            exit(self)
        }
        self.out.end();
    }

    /// The side of an `If` that leaves for good, if the other one is better off after the `If`.
    fn leaving_side(&self, construct: Value) -> Option<usize> {
        let (source, span) = (self.source, self.source.extent(construct));
        let mut stays = [false; 2];
        source.jumps(construct).for_each(|jump| stays[usize::from(source.position(jump) > Some(span.middle))] = true);
        if stays != [false; 2] {
            return stays.iter().position(|stays| !stays);
        }
        // Both leave. The one that goes further stays inside.
        let nearness = |terminator: usize| match source.op_at(terminator) {
            Op::Break(target) => 2 * source.extent(target).open + 1,
            Op::Continue(target) => 2 * source.extent(target).open + 2,
            Op::Return => 0,
            _ => usize::MAX,
        };
        let [first, second] = [span.middle - 1, span.end - 1].map(nearness);
        let only_jumps = span.end == span.open + 4;
        (first != second && !only_jumps).then_some(usize::from(second < first))
    }

    fn copy_loop(&mut self, pass: &mut impl Pass, construct: Value, unroll: Unroll) {
        let (params, start) = (self.source.loop_params(construct), self.source.extent(construct).open + 1);
        let mut initial = self.args(construct);
        if self.source.continues(construct).next().is_none() {
            self.set_all(params, &initial);
            return self.copy_as_block(pass, construct, start);
        }
        pass.carry(self.out, construct, Phis::Params, &mut initial);
        let (label, copies) = self.begin_loop(construct, unroll, &initial);
        self.set(construct, label);
        pass.receive(self, construct, Phis::Params, &copies[params.len()..]);
        self.region(pass, start);
        self.end(pass, construct);
    }

    /// Opens a loop for the iterations of `construct`, and maps its parameters.
    pub fn begin_loop(&mut self, construct: Value, unroll: Unroll, initial: &[Value]) -> (Value, Values) {
        let source = self.source;
        let (label, copies) = self.out.begin_loop(unroll, initial);
        for (index, &param) in source.loop_params(construct).iter().enumerate() {
            let first = source.args(construct)[index];
            let next = source.continues(construct).map(|jump| source.args(jump)[index]);
            let mut changes = next.filter(|&next| next != param && next != first).peekable();
            if changes.peek().is_none() {
                self.set(param, initial[index]);
                continue;
            }
            // Steps that are multiples of a power of two leave the bits below it alone.
            let kept_bits = changes.map(|next| step_alignment(source, param, next, 4)).min().unwrap_or(0);
            let facts = self.out.facts(initial[index]).join(source.facts(first)).keep_low(source[param].ty, kept_bits);
            let exact = self.out.facts(initial[index]).keep_low(source[param].ty, kept_bits);
            let restarts = source.continues(construct).any(|jump| source.args(jump)[index] == first);
            self.out.set_facts(copies[index], if restarts { facts } else { exact });
            self.set(param, copies[index]);
        }
        (label, copies)
    }
}

/// How many low bits of `next` are surely those of `param`.
fn step_alignment(source: &Code, param: Value, next: Value, depth: u32) -> u32 {
    let through = |base: Value, step: Value| {
        step_alignment(source, param, base, depth - 1).min(source.facts(step).trailing_zeros())
    };
    match (source[next].op, source.args(next)) {
        _ if next == param => 64,
        (Op::Alu(Alu::IAdd), &[a, b]) if depth > 0 => through(a, b).max(through(b, a)),
        (Op::Alu(Alu::ISub), &[a, b]) if depth > 0 => through(a, b),
        _ => 0,
    }
}
