//! Emits ALU operations: constant folding, canonical forms, and the rewrites that need facts.

use weftc_ir::Alu::{self, *};
use weftc_ir::float::Denormals;
use weftc_ir::{Flags, Op, Signature, Type, Value, eval};

use super::{Emitter, expr};
use crate::facts::Facts;
use crate::{expand, rules};

impl Emitter<'_> {
    pub fn alu(&mut self, alu: Alu, ty: Type, operands: &[Value], flags: Flags) -> Value {
        // Missing operands repeat the last one.
        let mut args: [Value; 3] = std::array::from_fn(|index| operands[index.min(operands.len() - 1)]);
        let (operand, constants) = (self.ty(args[0]), args.map(|arg| self.function.as_constant(arg)));
        if let [Some(a), Some(b), Some(c)] = constants {
            return self.constant(ty, eval::alu(alu, ty, operand, [a, b, c], &self.kernel.float_modes));
        }
        // Leaves go last, since each copy of the function numbers them anew.
        let rank = |index: usize| (constants[index].is_some(), self.function[args[index]].op.is_leaf(), args[index]);
        if alu.is_commutative() && rank(0) > rank(1) {
            args.swap(0, 1);
        }
        let mut facts = Facts::unknown(ty);
        if !alu.is_float() {
            facts = Facts::of(alu, ty, operand, args.map(|arg| self.facts(arg)));
            if let Some(bits) = facts.as_constant() {
                return self.constant(ty, bits);
            }
            let kept = flags.contains(Flags::NO_SIGNED_WRAP).then(|| self.keep_promise(alu, ty, args)).flatten();
            if let Some(value) = kept.or_else(|| self.simplify_integer(alu, ty, args)) {
                return value;
            }
        } else if let Some(value) = self.undo_widening(alu, ty, args[0]) {
            return value;
        }
        let args = &args[..operands.len()];
        if let Some(value) = rules::apply(self, alu, ty, args, flags) {
            return value;
        }
        if !self.allows(Op::Alu(alu), ty, args) {
            return expand::alu(self, alu, ty, args, flags);
        }
        self.numbered(Op::Alu(alu), ty, args, flags, facts)
    }

    /// The canonical forms of an operation that does not overflow, where they do not either. Rules drop that promise.
    fn keep_promise(&mut self, alu: Alu, ty: Type, [a, b, _]: [Value; 3]) -> Option<Value> {
        let number = |value| self.function.as_constant(value).map(|bits| i128::from(ty.signed(bits)));
        let (constant, promise) = (number(b)?, Flags::NO_SIGNED_WRAP);
        let (alu, a, constant) = match (alu, self.function.as_alu(a, IAdd)) {
            (ISub, _) => (IAdd, a, -constant),
            (IAdd, Some([inner, other])) if self.function[a].flags.contains(promise) => {
                (IAdd, inner, constant + number(other)?)
            }
            (IMul, _) if constant > 1 && constant.count_ones() == 1 => (Shl, a, constant.ilog2().into()),
            _ => return None,
        };
        let fits = i128::from(ty.signed(constant as u64)) == constant;
        let b = fits.then(|| self.constant(if alu == Shl { Type::B32 } else { ty }, constant as u64))?;
        Some(self.alu(alu, ty, &[a, b], promise))
    }

    fn simplify_integer(&mut self, alu: Alu, ty: Type, [a, b, c]: [Value; 3]) -> Option<Value> {
        let e = self;
        let (left, right) = (e.facts(a), e.facts(b));
        let power_of_two = right.as_constant().filter(|bits| bits.is_power_of_two());
        let non_negative = || left.is_non_negative(ty) && right.is_non_negative(ty);
        Some(match alu {
            And if !left.zeros & !right.ones == 0 => a,
            And if !right.zeros & !left.ones == 0 => b,
            Or if !right.zeros & !left.ones == 0 => a,
            Or if !left.zeros & !right.ones == 0 => b,
            And => return e.skip_masked_bits(a, b),
            UMin if left.max <= right.min => a,
            UMin if right.max <= left.min => b,
            UMax if right.max <= left.min => a,
            UMax if left.max <= right.min => b,
            URem if left.max < right.min => a,
            IAbs if left.is_non_negative(ty) => a,
            SMin if non_negative() => expr!(e, UMin a b),
            SMax if non_negative() => expr!(e, UMax a b),
            SDiv if non_negative() => expr!(e, UDiv a b),
            SRem if non_negative() => expr!(e, URem a b),
            SShr if left.is_non_negative(ty) => expr!(e, UShr a b),
            SExt if left.is_non_negative(e.ty(a)) => expr!(e, ZExt[ty] a),
            ZExt | SExt => return e.undo_truncation(alu, ty, a),
            UShr | UDiv | URem | IEq | INe | ULt | ULe | SLt | SLe
                if e.are_words(a, b) && (alu != UShr || right.max < 32) =>
            {
                e.in_words(alu, ty, a, b)
            }
            IMul => expr!(e, Shl a {power_of_two?.ilog2()}),
            UDiv => expr!(e, UShr a {power_of_two?.ilog2()}),
            URem => expr!(e, And a {power_of_two? - 1}),
            IEq | INe | SLt if right.max == 0 => return e.undo_widened_condition(alu, a),
            Select if e.function[c].op == Op::Undef => b,
            Select if e.function[b].op == Op::Undef => c,
            Select => [c, b][usize::from(e.known_condition(a)?)],
            _ => return None,
        })
    }

    /// Whether a 64-bit operation has operands that fit 32 bits.
    fn are_words(&self, a: Value, b: Value) -> bool {
        self.ty(a) == Type::B64 && self.facts(a).max.max(self.facts(b).max) <= u32::MAX.into()
    }

    fn in_words(&mut self, alu: Alu, ty: Type, a: Value, b: Value) -> Value {
        let alu = match alu {
            SLt => ULt,
            SLe => ULe,
            _ => alu,
        };
        let (a, b, e) = (self.extract(Type::B32, a, 0), self.extract(Type::B32, b, 0), self);
        let word = expr!(e, alu a b);
        e.resize(ty, word, false)
    }

    /// Comparing an extended condition with zero gives it back, or its opposite.
    fn undo_widened_condition(&mut self, comparison: Alu, wide: Value) -> Option<Value> {
        let [condition] =
            self.function.as_alu(wide, SExt).or(self.function.as_alu(wide, ZExt).filter(|_| comparison != SLt))?;
        let e = self;
        (e.ty(condition) == Type::B1).then(|| if comparison == IEq { expr!(e, Not condition) } else { condition })
    }

    /// `(x + y) & mask` is `x & mask` if `y` has only bits above the mask, and likewise for `|` and `^`.
    fn skip_masked_bits(&mut self, value: Value, mask: Value) -> Option<Value> {
        let bits = self.function.as_constant(mask)?;
        let matters = match self.function[value].op {
            Op::Alu(IAdd) => crate::facts::low_bits(64 - bits.leading_zeros()),
            Op::Alu(Or | Xor) => bits,
            _ => return None,
        };
        let [x, y] = self.function.args(value).try_into().ok()?;
        let (kept, _) = [(x, y), (y, x)].into_iter().find(|&(_, other)| !self.facts(other).zeros & matters == 0)?;
        let e = self;
        Some(expr!(e, And kept mask))
    }

    /// Narrowing a widened float gives it back, unless either conversion flushes.
    fn undo_widening(&self, alu: Alu, ty: Type, wide: Value) -> Option<Value> {
        let converts = |op: Op| matches!(op, Op::Alu(alu) if alu.signature() == Signature::FloatToFloat);
        let narrow =
            *self.function.args(wide).first().filter(|_| converts(Op::Alu(alu)) && converts(self.function[wide].op))?;
        let flushes = self.kernel.float_modes.0.iter().any(|mode| mode.denormals == Denormals::Flush);
        (self.ty(narrow) == ty && self.ty(wide) > ty && !flushes).then_some(narrow)
    }

    /// Extending a truncated value gives it back if the truncation lost nothing.
    fn undo_truncation(&self, extension: Alu, ty: Type, narrow: Value) -> Option<Value> {
        let whole = *self.function.args(narrow).first().filter(|_| self.function[narrow].op == Op::Extract(0))?;
        let limit = self.ty(narrow).mask() >> u32::from(extension == SExt);
        (self.ty(whole) == ty && self.facts(whole).max <= limit).then_some(whole)
    }
}
