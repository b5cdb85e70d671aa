//! Float expressions of exact operations. A NaN's bits are unspecified, so none leaves an expression.

use weftc_ir::float::{Denormals, Format};
use weftc_ir::{Alu, Op, Signature, Type, Value};

use super::{Generator, INTEGERS};

const FLOATS: [Type; 4] = [Type::B16, Type::B32, Type::B32, Type::B64];

fn format(ty: Type) -> Format {
    ty.float_format().expect("the width has a float format")
}

impl Generator<'_> {
    pub(super) fn float_statement(&mut self) {
        self.uniform_only = self.random.percent(10);
        let ty = self.random.pick(&FLOATS);
        let value = match self.random.below(10) {
            0 => self.float_to_integer(ty),
            1 => self.half_pair(),
            _ => {
                let value = self.float(ty, 3);
                self.without_nan(value)
            }
        };
        self.define(value);
        self.uniform_only = false;
    }

    pub(super) fn without_nan(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value);
        let (is_nan, other) = (self.b.alu(Alu::FNe, &[value, value]), self.b.constant(ty, format(ty).nearest(1.5)));
        self.b.alu(Alu::Select, &[is_nan, other, value])
    }

    /// Sign changes may or may not flush, so they occur only as operands of operations that flush for certain.
    fn float_operand(&mut self, ty: Type, depth: u32) -> Value {
        let mut value = if depth > 1 && self.random.percent(40) { self.float(ty, depth - 1) } else { self.operand(ty) };
        for alu in [Alu::FAbs, Alu::FNeg] {
            if self.random.percent(15) {
                value = self.b.alu(alu, &[value]);
            }
        }
        value
    }

    pub(super) fn float(&mut self, ty: Type, depth: u32) -> Value {
        let flushes = self.modes.of(format(ty)).denormals == Denormals::Flush;
        let alu = match self.random.below(10) {
            0..4 => self.random.pick(&[Alu::FAdd, Alu::FMul, Alu::FFma]),
            4 => {
                let (from, alu) = (self.random.pick(&INTEGERS), self.random.pick(&[Alu::SToF, Alu::UToF]));
                let value = self.operand(from);
                return self.b.convert(alu, ty, value);
            }
            5 | 6 => {
                let from = self.random.pick(&FLOATS.into_iter().filter(|&from| from != ty).collect::<Vec<_>>());
                let alu = self.pick_operation(|alu| alu.signature() == Signature::FloatToFloat);
                let value = self.float_operand(from, depth);
                return self.b.convert(if self.random.percent(50) { Alu::FConvert } else { alu }, ty, value);
            }
            _ => self.pick_operation(|alu| {
                alu.signature() == Signature::Float
                    && !alu.is_approximate()
                    && !(flushes && matches!(alu, Alu::FNeg | Alu::FAbs))
            }),
        };
        let args: Vec<Value> = (0..alu.arity()).map(|_| self.float_operand(ty, depth)).collect();
        self.b.alu(alu, &args)
    }

    pub(super) fn float_comparison(&mut self) -> Value {
        let (alu, ty) =
            (self.pick_operation(|alu| alu.signature() == Signature::FloatCompare), self.random.pick(&FLOATS));
        let args = [(); 2].map(|()| self.float_operand(ty, 1));
        self.b.alu(alu, &args)
    }

    fn float_to_integer(&mut self, from: Type) -> Value {
        let (to, signed) = (self.random.pick(&INTEGERS), self.random.percent(50));
        let limit = 2f64.powi(to.bits().min(if from == Type::B16 { 16 } else { 64 }) as i32 - 2);
        let [low, high] =
            [if signed { -limit } else { 0.0 }, limit].map(|bound| self.b.constant(from, format(from).nearest(bound)));
        let value = self.float_operand(from, 2);
        let value = self.b.alu(Alu::FMax, &[value, low]);
        let mut value = self.b.alu(Alu::FMin, &[value, high]);
        if self.random.percent(40) {
            value = self.b.alu(self.random.pick(&[Alu::FFloor, Alu::FCeil, Alu::FTrunc, Alu::FRoundEven]), &[value]);
        }
        self.b.convert(if signed { Alu::FToS } else { Alu::FToU }, to, value)
    }

    fn packed_operand(&mut self) -> Value {
        if self.random.percent(50) {
            return self.operand(Type::B32);
        }
        let low = self.float_operand(Type::B16, 2);
        let high = if self.random.percent(50) { low } else { self.float_operand(Type::B16, 2) };
        self.b.push(Op::Pack, Type::B32, &[low, high])
    }

    fn half_pair(&mut self) -> Value {
        let alu = self.pick_operation(|alu| alu.signature() == Signature::PackedFloat);
        let args: Vec<Value> = (0..alu.arity()).map(|_| self.packed_operand()).collect();
        let pair = self.b.alu(alu, &args);
        let halves = [0, 1].map(|piece| {
            let half = self.b.extract(Type::B16, pair, piece);
            self.without_nan(half)
        });
        self.b.push(Op::Pack, Type::B32, &halves)
    }
}
