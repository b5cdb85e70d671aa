//! Appends instructions to a function, exactly as asked.

use smallvec::SmallVec;

use crate::{Access, Alu, Builtin, Flags, Function, Location, Op, Signature, Type, Unroll, Value};

pub struct Builder<'f> {
    pub function: &'f mut Function,
    /// Given to each new instruction.
    pub location: Location,
    /// Given to each new float instruction.
    pub float_flags: Flags,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function) -> Self {
        Self { function, location: Location::UNKNOWN, float_flags: Flags::EXACT }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let flags = if op.uses_float_flags() { self.float_flags } else { Flags::empty() };
        let value = self.function.create(op, ty, args, flags, self.location);
        self.function.body.push(value);
        value
    }

    /// Appends an instruction that has no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) -> Value {
        self.push(op, Type::Void, args)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    pub fn u32(&mut self, value: u32) -> Value {
        self.constant(Type::B32, value.into())
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        self.function.leaf(Op::Builtin(builtin), Type::B32)
    }

    /// An operation whose result width follows from its operands: any but the conversions.
    pub fn alu(&mut self, alu: Alu, args: &[Value]) -> Value {
        let ty = match alu.signature() {
            Signature::IntegerCompare | Signature::FloatCompare => Type::B1,
            Signature::Count => Type::B32,
            Signature::Select => self.ty(args[1]),
            _ => self.ty(args[0]),
        };
        self.push(Op::Alu(alu), ty, args)
    }

    pub fn convert(&mut self, alu: Alu, ty: Type, value: Value) -> Value {
        self.push(Op::Alu(alu), ty, &[value])
    }

    pub fn extract(&mut self, ty: Type, value: Value, piece: u8) -> Value {
        self.push(Op::Extract(piece), ty, &[value])
    }

    /// Extends or truncates an integer.
    pub fn resize(&mut self, ty: Type, value: Value, signed: bool) -> Value {
        match ty.cmp(&self.ty(value)) {
            std::cmp::Ordering::Less => self.extract(ty, value, 0),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.convert(if signed { Alu::SExt } else { Alu::ZExt }, ty, value),
        }
    }

    pub fn load(&mut self, ty: Type, access: Access, base: Value, offset: Value) -> Value {
        self.push(Op::Load(access), ty, &[base, offset])
    }

    pub fn store(&mut self, access: Access, base: Value, offset: Value, value: Value) {
        self.effect(Op::Store(access), &[base, offset, value]);
    }

    /// Opens a loop, and gives its label and parameters.
    pub fn begin_loop(&mut self, unroll: Unroll, initial: &[Value]) -> (Value, SmallVec<[Value; 4]>) {
        let label = self.effect(Op::Loop(unroll), initial);
        (label, initial.iter().map(|&value| self.push(Op::Param, self.ty(value), &[])).collect())
    }

    /// Closes the innermost construct, and gives its results.
    pub fn end(&mut self, results: &[Type]) -> SmallVec<[Value; 4]> {
        self.effect(Op::End, &[]);
        results.iter().map(|&ty| self.push(Op::Result, ty, &[])).collect()
    }
}
