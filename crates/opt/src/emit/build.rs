//! A short way to write expansions.

use weftc_ir::{Alu, Flags, Signature, Type, Value};

use super::Emitter;

/// A value, or a number that takes its width from the other operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Value(Value),
    Integer(u64),
    Float(f64),
}

macro_rules! operand_from {
    ($($ty:ty => $make:expr),*) => {
        $(impl From<$ty> for Operand {
            fn from(value: $ty) -> Self {
                $make(value)
            }
        })*
    };
}

operand_from! {
    Value => Self::Value, u64 => Self::Integer, f64 => Self::Float,
    u32 => |value: u32| Self::Integer(value.into()), i32 => |value: i32| Self::Integer(i64::from(value) as u64)
}

/// Emits a tree of operations, as in `expr!(e, IAdd (Shl a 2) {mask - 1})`. A conversion names its result's width:
/// `ZExt[B64] a`.
macro_rules! expr {
    (@operand $e:ident ($($tree:tt)+)) => { $crate::emit::Operand::Value(expr!($e, $($tree)+)) };
    (@operand $e:ident {$value:expr}) => { $crate::emit::Operand::from($value) };
    (@operand $e:ident $value:tt) => { $crate::emit::Operand::from($value) };
    ($e:ident, $alu:ident [$ty:expr] $($operand:tt)+) => {{
        let operands = [$(expr!(@operand $e $operand)),+];
        $e.build($alu, $ty, &operands)
    }};
    ($e:ident, $alu:ident $($operand:tt)+) => { expr!($e, $alu [weftc_ir::Type::B32] $($operand)+) };
}
pub(crate) use expr;

impl Emitter<'_> {
    /// `width` is that of a conversion's result, or of operands that are all numbers.
    pub fn build(&mut self, alu: Alu, width: Type, operands: &[Operand]) -> Value {
        let signature = alu.signature();
        let data = match signature {
            Signature::Select => &operands[1..],
            Signature::Shift => &operands[..1],
            _ => operands,
        };
        let typed =
            data.iter().find_map(|&operand| if let Operand::Value(value) = operand { Some(value) } else { None });
        let operand_ty = typed.map_or(width, |value| self.ty(value));
        let mut args = [Value::from_u32(0); 3];
        for (index, &operand) in operands.iter().enumerate() {
            let is_count = signature == Signature::Shift && index == 1;
            args[index] = self.operand(if is_count { Type::B32 } else { operand_ty }, operand);
        }
        let ty = match signature {
            Signature::IntegerCompare | Signature::FloatCompare => Type::B1,
            Signature::Count => Type::B32,
            Signature::Extend | Signature::FloatToFloat | Signature::IntegerToFloat | Signature::FloatToInteger => {
                width
            }
            _ => operand_ty,
        };
        let flags = if alu.is_float() { self.float_flags } else { Flags::empty() };
        self.alu(alu, ty, &args[..operands.len()], flags)
    }

    pub fn operand(&mut self, ty: Type, operand: Operand) -> Value {
        match operand {
            Operand::Value(value) => value,
            Operand::Integer(bits) => self.constant(ty, bits),
            Operand::Float(value) => self.constant(ty, ty.float_format().map_or(0, |format| format.nearest(value))),
        }
    }

    /// Builds with these float flags.
    pub fn with_flags<T>(&mut self, flags: Flags, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.float_flags, flags);
        let result = build(self);
        self.float_flags = outer;
        result
    }

    /// Extends or truncates an integer.
    pub fn resize(&mut self, ty: Type, value: Value, signed: bool) -> Value {
        if ty <= self.ty(value) {
            return self.extract(ty, value, 0);
        }
        self.alu(if signed { Alu::SExt } else { Alu::ZExt }, ty, &[value], Flags::empty())
    }

    /// The value of `then` where `condition` holds and of `otherwise` elsewhere, running only the one needed.
    pub fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if let Some(holds) = self.known_condition(condition) {
            return if holds { then(self) } else { otherwise(self) };
        }
        let label = self.begin_if(condition);
        let value = then(self);
        self.leave(label, &[value]);
        self.begin_else();
        let value = otherwise(self);
        self.leave(label, &[value]);
        self.end()[0]
    }

    /// Applies `step` to a state until it also gives a false condition, and gives the last state.
    pub fn repeat<const N: usize>(
        &mut self,
        initial: [Value; N],
        step: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let (label, params) = self.begin_loop(weftc_ir::Unroll::Never, &initial);
        let (next, again) = step(self, std::array::from_fn(|index| params[index]));
        self.begin_if(again);
        self.restart(label, &next);
        self.begin_else();
        self.leave(label, &next);
        self.end();
        let results = self.end();
        std::array::from_fn(|index| results[index])
    }
}
