//! Conditions and bitwise logic: any function of three inputs is one instruction.

use smallvec::{SmallVec, smallvec};
use weftc_codegen::Reg;
use weftc_ir::{Alu, Op, Signature, Type, Value};
use weftc_sass::{Mod, Opcode};

use super::Selector;
use super::value::{Arg, Bits, Condition, TRUE, Word, ZERO, mods, signedness};

/// The truth tables of a three-input function's own inputs.
const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// How many levels of operations below a bitwise one it may absorb.
const CUT_DEPTH: u32 = 2;

type Inputs = SmallVec<[Value; 6]>;
type Cuts = SmallVec<[(Inputs, i32); 4]>;

/// Evaluates the function with truth table `table` on three tables.
fn apply(table: u8, [a, b, c]: [u8; 3]) -> u8 {
    let bit = |index: u8| table >> ((a >> index & 1) << 2 | (b >> index & 1) << 1 | c >> index & 1) & 1;
    (0..8).fold(0, |result, index| result | bit(index) << index)
}

/// How a comparison's result is joined with another condition.
#[derive(Clone, Copy)]
pub struct Combine(pub Mod, pub Condition);

impl Combine {
    pub const NONE: Self = Self(Mod::AND, TRUE);
}

impl Selector<'_> {
    fn is_logic(&self, value: Value) -> bool {
        matches!(self.ir[value].op, Op::Alu(alu) if alu.signature() == Signature::Bitwise)
    }

    /// Up to three values of which `root` is a bitwise function, chosen to absorb the most operations.
    fn logic_inputs(&self, root: Value) -> Inputs {
        let cuts = self.cuts_below(root, CUT_DEPTH);
        cuts.into_iter().max_by_key(|(inputs, gain)| (*gain, 3 - inputs.len())).expect("its operands are a cut").0
    }

    /// The ways to write a bitwise operation as a function of up to three values, with what each saves.
    fn cuts_below(&self, value: Value, depth: u32) -> Cuts {
        let mut cuts: Cuts = smallvec![(Inputs::new(), 0)];
        for &arg in self.ir.args(value) {
            let mut choices: Cuts = smallvec![(smallvec![arg], 0)];
            if depth > 0 && self.is_logic(arg) && self.is_local(arg) && self.funnel_shift(arg).is_none() {
                // An operation with other users goes away only if they absorb it too.
                let gain = if self.is_foldable(arg) { 3 } else { 1 };
                choices
                    .extend(self.cuts_below(arg, depth - 1).into_iter().map(|(inputs, below)| (inputs, below + gain)));
            }
            let pairs = cuts.iter().flat_map(|cut| choices.iter().map(move |choice| (cut, choice)));
            let merged = pairs.filter_map(|((first, first_gain), (second, second_gain))| {
                let inputs: Inputs =
                    first.iter().chain(second.iter().filter(|input| !first.contains(input))).copied().collect();
                // Only one operand can be a constant; a second needs a move.
                let constants = inputs.iter().filter(|&&input| self.ir[input].op.is_leaf()).count() as i32;
                let new_move = constants > 1 && first.len() < inputs.len() && !first.is_empty();
                (inputs.len() <= 3).then(|| (inputs, first_gain + second_gain - 2 * i32::from(new_move)))
            });
            cuts = merged.collect();
        }
        cuts
    }

    fn truth_table(&self, value: Value, inputs: &[Value]) -> u8 {
        if let Some(index) = inputs.iter().position(|&input| input == value) {
            return INPUTS[index];
        }
        let arg = |index: usize| self.truth_table(self.ir.args(value)[index], inputs);
        match self.ir[value].op {
            Op::Alu(Alu::And) => arg(0) & arg(1),
            Op::Alu(Alu::Or) => arg(0) | arg(1),
            Op::Alu(Alu::Xor) => arg(0) ^ arg(1),
            _ => !arg(0),
        }
    }

    pub(super) fn select_logic(&mut self, value: Value, alu: Alu) -> Bits {
        let ty = self.ir[value].ty;
        if ty == Type::B1 {
            return self.select_condition_logic(value, alu).into();
        }
        if let Some(word) = self.try_funnel_shift(value).or_else(|| self.try_byte_field(value)) {
            return word.into();
        }
        let inputs = self.logic_inputs(value);
        let table = self.truth_table(value, &inputs);
        let mut bits = Bits::of(&[]);
        for part in 0..super::word_count(ty) {
            let words =
                std::array::from_fn(|index| inputs.get(index).map_or(ZERO, |&input| self.bits(input).words[part]));
            bits.words[part] = self.logic(words, table);
        }
        bits
    }

    pub(super) fn logic(&mut self, mut words: [Word; 3], table: u8) -> Word {
        let mut tables = INPUTS;
        for (word, input) in words.iter_mut().zip(&mut tables) {
            if let Word::Imm(bits @ (0 | u32::MAX)) = *word {
                (*word, *input) = (ZERO, bits as u8);
            }
        }
        let table = apply(table, tables);
        if let Some(index) = INPUTS.iter().position(|&input| input == table) {
            return words[index];
        }
        if table == 0 {
            return ZERO;
        }
        let dst = self.new_gpr();
        self.emit_logic([Arg::PT, Arg::def(dst)], words, table);
        Word::Reg(dst)
    }

    /// The results are whether any bit is set, and the bits.
    fn emit_logic(&mut self, [any, bits]: [Arg; 2], mut words: [Word; 3], table: u8) {
        // Only the middle operand can be a constant.
        let mut tables = INPUTS;
        if let Some(index) = words.iter().position(|word| !word.is_register()) {
            words.swap(index, 1);
            tables.swap(index, 1);
        }
        let (a, c) = (self.register(words[0]), self.register(words[2]));
        let table = Arg::imm(apply(table, tables).into());
        self.emit(Opcode::LOP3, &[Mod::LUT], &[any, bits, a, words[1].into(), c, table, (!TRUE).into()]);
    }

    /// Compares a bitwise result with zero, which the bitwise instruction can do itself.
    pub(super) fn try_bit_test(&mut self, value: Value) -> Option<Condition> {
        let [bits, zero] = self.ir.as_alu(value, Alu::INe).or(self.ir.as_alu(value, Alu::IEq))?;
        let is_test = self.ir.as_constant(zero) == Some(0) && self.ir[bits].ty == Type::B32;
        if !is_test || !self.is_logic(bits) || !self.is_foldable(bits) {
            return None;
        }
        let (inputs, dst) = (self.logic_inputs(bits), self.new_predicate());
        let words = std::array::from_fn(|index| inputs.get(index).map_or(ZERO, |&input| self.word(input)));
        self.emit_logic([Arg::def(dst), Arg::RZ], words, self.truth_table(bits, &inputs));
        Some(Condition { reg: Some(dst), negated: self.ir[value].op == Op::Alu(Alu::IEq) })
    }

    fn select_condition_logic(&mut self, value: Value, alu: Alu) -> Condition {
        let args = self.ir.args(value);
        let join = match alu {
            Alu::And => Mod::AND,
            Alu::Or => Mod::OR,
            Alu::Xor => Mod::XOR,
            _ => return !self.condition(args[0]),
        };
        // The later comparison takes the other condition as an input.
        let order = if args[0] < args[1] { [(1, 0), (0, 1)] } else { [(0, 1), (1, 0)] };
        for (compare, other) in order.map(|(compare, other)| (args[compare], args[other])) {
            if let (Op::Alu(alu), true) = (self.ir[compare].op, self.is_foldable(compare)) {
                let combine = Combine(join, self.condition(other));
                match alu.signature() {
                    Signature::IntegerCompare => return self.compare_integers(compare, alu, combine),
                    Signature::FloatCompare => return self.compare_floats(compare, alu, combine),
                    _ => {}
                }
            }
        }
        let inputs = self.logic_inputs(value);
        let conditions = std::array::from_fn(|index| inputs.get(index).map_or(TRUE, |&input| self.condition(input)));
        self.predicate_logic(conditions, self.truth_table(value, &inputs)).into()
    }

    pub(super) fn predicate_logic(&mut self, conditions: [Condition; 3], table: u8) -> Reg {
        let (dst, [a, b, c]) = (self.new_predicate(), conditions.map(Arg::from));
        self.emit(Opcode::PLOP3, &[Mod::LUT], &[Arg::def(dst), Arg::PT, a, b, c, Arg::imm(table.into()), Arg::imm(0)]);
        dst
    }

    pub(super) fn select_bits(&mut self, ty: Type, condition: Condition, a: Bits, b: Bits) -> Bits {
        if ty == Type::B1 {
            let inputs = [condition, super::condition_of(a), super::condition_of(b)];
            return Condition::from(self.predicate_logic(inputs, 0xca)).into();
        }
        let (a, b) = if a.byte == b.byte { (a, b) } else { (self.align(a), self.align(b)) };
        let upper = if a.upper == b.upper { a.upper } else { super::value::Upper::Unknown };
        let mut bits = Bits { upper, ..a };
        for part in 0..super::word_count(ty) {
            bits.words[part] = self.select_word(condition, a.words[part], b.words[part]);
        }
        bits
    }

    pub(super) fn select_word(&mut self, condition: Condition, a: Word, b: Word) -> Word {
        if a == b {
            return a;
        }
        let (condition, a, b) = if a.is_register() { (condition, a, b) } else { (!condition, b, a) };
        let a = self.register(a);
        self.compute(Opcode::SEL, &[], &[a, b.into(), condition.into()])
    }

    pub(super) fn compare_integers(&mut self, value: Value, alu: Alu, Combine(join, other): Combine) -> Condition {
        let (mut a, mut b) = (self.ir.args(value)[0], self.ir.args(value)[1]);
        let swap = !self.bits(a).words[0].is_register();
        if swap {
            (a, b) = (b, a);
        }
        let test = match (alu, swap) {
            (Alu::IEq, _) => Mod::EQ,
            (Alu::INe, _) => Mod::NE,
            (Alu::ULt | Alu::SLt, false) => Mod::LT,
            (Alu::ULt | Alu::SLt, true) => Mod::GT,
            (_, false) => Mod::LE,
            (_, true) => Mod::GE,
        };
        let sign = signedness(matches!(alu, Alu::SLt | Alu::SLe));
        let (wide, a, b) = (self.ir[a].ty == Type::B64, self.bits(a).words, self.bits(b).words);
        let dst = self.new_predicate();
        let low = self.register(a[0]);
        if wide {
            let (carry, high) = (self.new_predicate(), self.register(a[1]));
            self.emit(
                Opcode::ISETP,
                &[test, Mod::U32, Mod::AND],
                &[Arg::def(carry), Arg::PT, low, b[0].into(), Arg::PT, Arg::PT],
            );
            let args = [Arg::def(dst), Arg::PT, high, b[1].into(), other.into(), Arg::uses(&[carry])];
            self.emit(Opcode::ISETP, &mods![test, sign, join, Mod::EX], &args);
        } else {
            self.emit(
                Opcode::ISETP,
                &mods![test, sign, join],
                &[Arg::def(dst), Arg::PT, low, b[0].into(), other.into(), Arg::PT],
            );
        }
        dst.into()
    }
}
