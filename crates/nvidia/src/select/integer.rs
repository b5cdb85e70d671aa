//! Integer arithmetic in 32 and 64 bits.

use smallvec::SmallVec;
use weftc_ir::{Alu, Op, Type, Value};
use weftc_sass::{Mod, Opcode};

use super::Selector;
use super::value::{Arg, Bits, FALSE, TRUE, Word, ZERO, mods, signedness};

/// A value in a sum, and whether it is subtracted.
type Term = (Value, bool);

impl Selector<'_> {
    pub(super) fn select_integer(&mut self, value: Value, alu: Alu) -> Option<Bits> {
        let args = self.ir.args(value);
        if self.ir[value].ty == Type::B64 {
            return self.select_wide_integer(value, alu).map(Bits::from);
        }
        let [a, b, c] = std::array::from_fn(|index| args.get(index).map_or(ZERO, |&arg| self.word(arg)));
        let sign = signedness(matches!(alu, Alu::SMulHi | Alu::SMin | Alu::SMax));
        let word = match alu {
            Alu::IAdd | Alu::ISub => self.try_funnel_shift(value).unwrap_or_else(|| self.select_sum(value)),
            Alu::IMul => self.multiply_add(a, b, ZERO, false),
            Alu::UMulHi | Alu::SMulHi => {
                let ([a, b], dst) = (self.commuted(a, b), [self.new_gpr(), self.new_gpr()]);
                self.emit_multiply(&mods![Mod::WIDE, sign], Arg::defs(&dst), [a, b, Arg::RZ]);
                Word::Reg(dst[1])
            }
            Alu::UMin | Alu::SMin | Alu::UMax | Alu::SMax => {
                let ([a, b], wants_min) = (self.commuted(a, b), matches!(alu, Alu::UMin | Alu::SMin));
                let opcode = if Opcode::VIMNMX.exists_on(self.sm) { Opcode::VIMNMX } else { Opcode::IMNMX };
                self.compute(opcode, sign.as_slice(), &[a, b, if wants_min { TRUE } else { FALSE }.into()])
            }
            Alu::Shl | Alu::UShr | Alu::SShr => {
                self.try_signed_byte_field(value).unwrap_or_else(|| self.shift_word(alu, a, b))
            }
            Alu::IAbs => self.compute(Opcode::IABS, &[], &[a.into()]),
            Alu::BitReverse => self.compute(Opcode::BREV, &[], &[a.into()]),
            Alu::PopCount => self.compute(Opcode::POPC, &[], &[a.into()]),
            Alu::FindMsb => self.compute(Opcode::FLO, &[Mod::U32], &[Arg::PT, a.into()]),
            Alu::UDot4 | Alu::SDot4 | Alu::SUDot4 => self.dot(alu, a, b, c),
            Alu::ToBFloat16 | Alu::ToE4M3 | Alu::ToE5M2 | Alu::FromE4M3 => self.convert_small_float(alu, a),
            _ => return None,
        };
        Some(word.into())
    }

    fn dot(&mut self, alu: Alu, a: Word, b: Word, c: Word) -> Word {
        let signs = [alu != Alu::UDot4, alu == Alu::SDot4].map(|signed| if signed { Mod::S8 } else { Mod::U8 });
        let b = if let Word::Bank(..) = b { b.into() } else { self.register(b) };
        let args = [self.register(a), b, self.register(c)];
        self.compute(Opcode::IDP, &[Mod::_4A, signs[0], signs[1]], &args)
    }

    /// Two operands that may change places, with the first in a register.
    pub(super) fn commuted(&mut self, a: Word, b: Word) -> [Arg; 2] {
        let (a, b) = if a.is_register() { (a, b) } else { (b, a) };
        [self.register(a), b.into()]
    }

    fn emit_multiply(&mut self, mods: &[Mod], dst: Arg, [a, b, c]: [Arg; 3]) {
        self.emit(Opcode::IMAD, mods, &[dst, Arg::PT, a, b, c, FALSE.into()]);
    }

    pub(super) fn multiply_add(&mut self, a: Word, b: Word, c: Word, subtract: bool) -> Word {
        let (c, subtract) = fold_negation(c, subtract);
        if (a == ZERO || b == ZERO) && !subtract {
            return c;
        }
        let one_constant = a.is_register() && b.is_register();
        let [a, b] = self.commuted(a, b);
        let (dst, c) = (self.new_gpr(), if one_constant { c.into() } else { self.register(c) });
        self.emit_multiply(&[], Arg::def(dst), [a, b, c.negated(subtract)]);
        Word::Reg(dst)
    }

    fn terms_of(&self, value: Value, negative: bool) -> Option<[Term; 2]> {
        let Op::Alu(alu @ (Alu::IAdd | Alu::ISub)) = self.ir[value].op else { return None };
        let args = self.ir.args(value);
        Some([(args[0], negative), (args[1], negative != (alu == Alu::ISub))])
    }

    /// The factors of a product that is best folded into a sum.
    fn product(&mut self, (value, negative): Term) -> Option<(Word, Word)> {
        let scale = |factor: u32| Word::Imm(if negative { factor.wrapping_neg() } else { factor });
        if let Some([source, count]) = self.ir.as_alu(value, Alu::Shl).filter(|_| self.is_local(value)) {
            let count = self.ir.as_constant(count).filter(|&count| count < 32)?;
            return Some((self.word(source), scale(1 << count)));
        }
        let [a, b] = self.ir.as_alu(value, Alu::IMul).filter(|_| self.is_foldable(value))?;
        match self.word(b) {
            Word::Imm(factor) => Some((self.word(a), scale(factor))),
            b => (!negative).then(|| (self.word(a), b)),
        }
    }

    fn select_sum(&mut self, value: Value) -> Word {
        let terms = self.terms_of(value, false).expect("the value is a sum");
        for (product, (addend, subtract)) in [(terms[0], terms[1]), (terms[1], terms[0])] {
            if let Some((a, b)) = self.product(product) {
                let addend = self.word(addend);
                return self.scaled_add(a, b, addend, subtract);
            }
        }
        let mut terms = SmallVec::<[Term; 3]>::from_slice(&terms);
        for index in 0..2 {
            let (inner, negative) = terms[index];
            let Some(pair) = self.terms_of(inner, negative).filter(|_| self.is_foldable(inner)) else { continue };
            let all = [pair[0], pair[1], terms[1 - index]];
            let constants = all.iter().filter(|&&(term, _)| !self.word(term).is_register()).count();
            let keeps_product = pair.into_iter().any(|term| self.product(term).is_some());
            if constants <= 1 && !keeps_product && all.iter().filter(|(_, negative)| *negative).count() <= 1 {
                terms = SmallVec::from_buf(all);
                break;
            }
        }
        let words = std::array::from_fn(|index| {
            terms.get(index).map_or((ZERO, false), |&(term, sign)| (self.word(term), sign))
        });
        self.add(words)
    }

    pub(super) fn scaled_add(&mut self, a: Word, scale: Word, addend: Word, subtract: bool) -> Word {
        let (addend, subtract) = fold_negation(addend, subtract);
        match scale {
            Word::Imm(scale)
                if scale.is_power_of_two() && !subtract && !(addend.is_register() && self.prefers_multiplier()) =>
            {
                let args = [Arg::PT, self.register(a), addend.into(), Arg::RZ, Arg::imm(scale.ilog2()), FALSE.into()];
                self.compute(Opcode::LEA, &[], &args)
            }
            _ => self.multiply_add(a, scale, addend, subtract),
        }
    }

    /// Adds three words, each of which may be subtracted.
    pub(super) fn add(&mut self, terms: [(Word, bool); 3]) -> Word {
        let mut terms = terms.map(|(word, negative)| fold_negation(word, negative));
        if let Some(index) = terms.iter().position(|(word, _)| !word.is_register()) {
            terms.swap(index, 1);
        }
        if let [(a, false), (b, subtract), (ZERO, _)] = terms
            && b.is_register()
            && self.prefers_multiplier()
        {
            return self.multiply_add(a, Word::Imm(1), b, subtract);
        }
        let [a, c] = [0, 2].map(|index| self.register(terms[index].0).negated(terms[index].1));
        let b = Arg::from(terms[1].0).negated(terms[1].1);
        self.compute(Opcode::IADD3, &[], &[Arg::PT, Arg::PT, a, b, c, FALSE.into(), FALSE.into()])
    }

    fn funnel(&mut self, mods: &[Mod], low: Word, count: Word, high: Word) -> Word {
        let args = [self.register(low), count.into(), self.register(high)];
        self.compute(Opcode::SHF, mods, &args)
    }

    pub(super) fn shift_word(&mut self, alu: Alu, word: Word, count: Word) -> Word {
        match (alu, count) {
            (Alu::Shl, Word::Imm(count @ ..32)) if self.prefers_multiplier() => {
                self.multiply_add(word, Word::Imm(1 << count), ZERO, false)
            }
            (Alu::Shl, _) => self.funnel(&[Mod::L, Mod::U32], word, count, ZERO),
            (Alu::UShr, _) => self.funnel(&[Mod::R, Mod::U32, Mod::HI], ZERO, count, word),
            _ => self.funnel(&[Mod::R, Mod::S32, Mod::HI], ZERO, count, word),
        }
    }

    /// Matches `high << n | low >> (32 - n)`, which covers rotations, and gives `high`, `low` and `n`.
    pub(super) fn funnel_shift(&self, value: Value) -> Option<(Value, Value, u32)> {
        let joins =
            matches!(self.ir[value].op, Op::Alu(Alu::Or | Alu::Xor | Alu::IAdd)) && self.ir[value].ty == Type::B32;
        let &[a, b] = self.ir.args(value).first_chunk().filter(|_| joins)?;
        [(a, b), (b, a)].into_iter().find_map(|(left, right)| {
            let ([high, up], [low, down]) = (self.ir.as_alu(left, Alu::Shl)?, self.ir.as_alu(right, Alu::UShr)?);
            let (up, down) = (self.ir.as_constant(up)?, self.ir.as_constant(down)?);
            (up + down == 32 && up % 32 != 0).then_some((high, low, up as u32))
        })
    }

    pub(super) fn try_funnel_shift(&mut self, value: Value) -> Option<Word> {
        let (high, low, count) = self.funnel_shift(value)?;
        let (high, low) = (self.word(high), self.word(low));
        Some(self.funnel(&[Mod::L, Mod::W, Mod::U32, Mod::HI], low, Word::Imm(count), high))
    }

    fn select_wide_integer(&mut self, value: Value, alu: Alu) -> Option<[Word; 2]> {
        let &[left, right] = self.ir.args(value) else { return None };
        let (a, b) = (self.pair(left), self.pair(right));
        Some(match alu {
            Alu::IAdd => match [(left, b), (right, a)]
                .into_iter()
                .find_map(|(term, rest)| Some((self.wide_product(term)?, rest)))
            {
                Some(((x, y, signed), addend)) => self.multiply_wide(x, y, addend, signed),
                None => match [(left, b), (right, a)]
                    .into_iter()
                    .find_map(|(term, rest)| Some((self.wide_multiple(term)?, rest)))
                {
                    Some((([low, high], factor), addend)) => {
                        let [low, carried] = self.multiply_wide(low, factor, addend, false);
                        [low, self.multiply_add(high, factor, carried, false)]
                    }
                    None => self.add_wide(a, b, false),
                },
            },
            Alu::ISub => self.add_wide(a, b, true),
            Alu::IMul => match self.narrow_factors(value) {
                Some((x, y, signed)) => self.multiply_wide(x, y, [ZERO; 2], signed),
                None => {
                    let [low, high] = self.multiply_wide(a[0], b[0], [ZERO; 2], false);
                    let high = self.multiply_add(a[0], b[1], high, false);
                    [low, self.multiply_add(a[1], b[0], high, false)]
                }
            },
            Alu::Shl => [self.shift_word(alu, a[0], b[0]), self.funnel(&[Mod::L, Mod::U64, Mod::HI], a[0], b[0], a[1])],
            Alu::UShr => [self.funnel(&[Mod::R, Mod::U64], a[0], b[0], a[1]), self.shift_word(alu, a[1], b[0])],
            Alu::SShr => [self.funnel(&[Mod::R, Mod::S64], a[0], b[0], a[1]), self.shift_word(alu, a[1], b[0])],
            _ => return None,
        })
    }

    fn wide_product(&mut self, value: Value) -> Option<(Word, Word, bool)> {
        self.is_local(value).then(|| self.narrow_factors(value))?
    }

    /// A 64-bit value that is another times a constant word, as an element's offset is.
    fn wide_multiple(&mut self, value: Value) -> Option<([Word; 2], Word)> {
        let factor = u32::try_from(self.constant_factor(value)?).ok().filter(|_| self.is_local(value))?;
        Some((self.pair(self.ir.args(value)[0]), Word::Imm(factor)))
    }

    /// What a product or a left shift multiplies by, if that is a constant.
    fn constant_factor(&self, value: Value) -> Option<u64> {
        let constant = self.ir.as_constant(*self.ir.args(value).get(1)?)?;
        match self.ir[value].op {
            Op::Alu(Alu::Shl) => (constant < 31).then(|| 1 << constant),
            op => (op == Op::Alu(Alu::IMul)).then_some(constant),
        }
    }

    /// The factors of a 64-bit product or left shift, and whether they are signed, if both are extensions of words.
    fn narrow_factors(&mut self, value: Value) -> Option<(Word, Word, bool)> {
        let &[a, b] = self.ir.args(value) else { return None };
        let constant = self.constant_factor(value);
        if constant.is_none() && self.ir[value].op != Op::Alu(Alu::IMul) {
            return None;
        }
        let ([a_low, a_high], [b_low, b_high]) = (self.pair(a), self.pair(b));
        let b_low = constant.map_or(b_low, |factor| Word::Imm(factor as u32));
        let extended = |value: Value| self.ir[value].op == Op::Alu(Alu::SExt);
        if a_high == ZERO && constant.map_or(b_high == ZERO, |factor| factor >> 32 == 0) {
            return Some((a_low, b_low, false));
        }
        let signed = extended(a) && constant.map_or(extended(b), |factor| i32::try_from(factor as i64).is_ok());
        signed.then_some((a_low, b_low, true))
    }

    pub(super) fn multiply_wide(&mut self, a: Word, b: Word, addend: [Word; 2], signed: bool) -> [Word; 2] {
        // One operand may be a constant. A factor takes one register in its place, which other arrays share.
        let operands = if matches!(addend[0], Word::Bank(..)) && (a.is_register() || b.is_register()) {
            [self.register(a), self.register(b), self.wide_operand(addend)]
        } else {
            let (addend, [a, b]) = (self.tuple(&addend), self.commuted(a, b));
            [a, b, addend]
        };
        let dst = [self.new_gpr(), self.new_gpr()];
        self.emit_multiply(&mods![Mod::WIDE, signedness(signed)], Arg::defs(&dst), operands);
        dst.map(Word::Reg)
    }

    pub(super) fn add_wide(&mut self, a: [Word; 2], b: [Word; 2], subtract: bool) -> [Word; 2] {
        let (a, b) = if subtract || a[0].is_register() { (a, b) } else { (b, a) };
        let carry = self.new_predicate();
        let operand = |this: &mut Self, word: Word| match word {
            Word::Imm(_) if subtract => this.register(word),
            _ => word.into(),
        };
        let (x, y) = (self.register(a[0]), operand(self, b[0]).negated(subtract));
        let low =
            self.compute(Opcode::IADD3, &[], &[Arg::def(carry), Arg::PT, x, y, Arg::RZ, FALSE.into(), FALSE.into()]);
        let (x, y) = if subtract || a[1].is_register() { (a[1], b[1]) } else { (b[1], a[1]) };
        let (x, y) = (self.register(x), operand(self, y).inverted(subtract));
        [
            low,
            self.compute(
                Opcode::IADD3,
                &[Mod::X],
                &[Arg::PT, Arg::PT, x, y, Arg::RZ, Arg::uses(&[carry]), FALSE.into()],
            ),
        ]
    }
}

/// An immediate has no negation bit.
fn fold_negation(word: Word, negative: bool) -> (Word, bool) {
    match word {
        Word::Imm(bits) if negative => (Word::Imm(bits.wrapping_neg()), false),
        _ => (word, negative),
    }
}
