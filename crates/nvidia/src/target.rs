//! What the optimiser may leave for this back end.

use weftc_ir::float::Rounding;
use weftc_ir::matrix::{Arrangement, Element, Product, Shape};
use weftc_ir::{Access, Alu, AtomicOp, FloatModes, Limits, Op, Signature, Space, Subgroup, Target, Traits, Type};
use weftc_sass::Sm;

pub fn target(sm: Sm) -> Target {
    Target {
        name: sm.name(),
        subgroup_size: 32,
        limits: Limits {
            workgroup_size: [1024, 1024, 64],
            invocations: 1024,
            shared_bytes: crate::machine::max_shared_bytes(sm),
            private_bytes: 511 << 10,
            argument_bytes: 4096,
            fewest_registers: crate::machine::MIN_REGISTERS,
            most_registers: crate::machine::MAX_REGISTERS,
            has_two_sizes: false,
        },
        is_native: match sm {
            Sm::Sm75 => is_native_on_turing,
            Sm::Sm80 | Sm::Sm86 => is_native_on_ampere,
            _ => is_native,
        },
        displacements: |space| match space {
            Space::Argument => -(1 << 14)..=(1 << 14) - 1,
            _ => -(1 << 22)..=(1 << 22) - 1,
        },
        traits: Traits { guards_accesses: true, arrangement: Arrangement::Tiles, ..Traits::USUAL },
    }
}

fn is_native(op: Op, ty: Type, operand: Type, modes: &FloatModes) -> bool {
    match op {
        Op::Alu(alu) if alu.is_float() => is_native_float(alu, ty, operand, modes),
        Op::Alu(alu) => is_native_integer(alu, ty, operand),
        Op::Load(access) => ty != Type::B1 && (ty <= Type::B64 || access.space != Space::Argument),
        Op::Store(_) => operand != Type::B1,
        Op::Atomic(atomic, access) => is_native_atomic(atomic, access, ty),
        Op::Subgroup(subgroup) => is_native_subgroup(subgroup, ty),
        _ => true,
    }
}

fn is_native_on_ampere(op: Op, ty: Type, operand: Type, modes: &FloatModes) -> bool {
    !matches!(op, Op::Alu(Alu::ToE4M3 | Alu::ToE5M2 | Alu::FromE4M3)) && is_native(op, ty, operand, modes)
}

fn is_native_on_turing(op: Op, ty: Type, operand: Type, modes: &FloatModes) -> bool {
    match op {
        Op::Alu(Alu::FMin | Alu::FMax) if ty == Type::B16 => false,
        Op::Subgroup(Subgroup::Product(Product { shape, elements: [factor, ..] })) => {
            shape == Shape::M8N8K16 || (shape, factor) == (Shape::M16N8K8, Element::F16)
        }
        Op::Alu(Alu::ToBFloat16) | Op::Subgroup(Subgroup::Reduce { .. }) => false,
        _ => is_native_on_ampere(op, ty, operand, modes),
    }
}

fn is_native_integer(op: Alu, ty: Type, operand: Type) -> bool {
    use Alu::*;
    match op {
        Select | ZExt | SExt => true,
        UDiv | URem | SDiv | SRem => false,
        And | Or | Xor | Not => matches!(ty, Type::B1 | Type::B32 | Type::B64),
        IAdd | ISub | IMul | Shl | UShr | SShr => ty >= Type::B32,
        IEq | INe | ULt | ULe | SLt | SLe => operand >= Type::B32,
        _ => operand == Type::B32,
    }
}

fn is_native_float(op: Alu, ty: Type, operand: Type, modes: &FloatModes) -> bool {
    use Alu::*;
    let half_rounds_to_nearest = modes.0[0].rounding == Rounding::NearestEven;
    match (op.signature(), op) {
        (Signature::PackedFloat, _) => half_rounds_to_nearest,
        (Signature::IntegerToFloat, _) => operand >= Type::B32,
        (Signature::FloatToInteger, _) => ty >= Type::B32,
        (Signature::FloatToFloat | Signature::FloatCompare, _) | (_, FNeg | FAbs) => true,
        (_, FAdd | FMul | FFma) => ty != Type::B16 || half_rounds_to_nearest,
        (_, FMin | FMax | FSat) => ty != Type::B64,
        (_, FFloor | FCeil | FTrunc | FRoundEven | FRcp | FRsq) => ty != Type::B16,
        (_, FSqrtApprox | FExp2 | FLog2 | FSin | FCos) => ty == Type::B32,
        _ => false,
    }
}

fn is_native_atomic(op: AtomicOp, access: Access, ty: Type) -> bool {
    let global = access.space == Space::Global;
    match op {
        _ if ty < Type::B32 || access.space == Space::Private => false,
        AtomicOp::Exchange | AtomicOp::CompareExchange => true,
        AtomicOp::FAdd => global,
        AtomicOp::FMin | AtomicOp::FMax => false,
        _ => global || ty == Type::B32,
    }
}

fn is_native_subgroup(op: Subgroup, ty: Type) -> bool {
    match op {
        Subgroup::Ballot(word) => word == 0,
        Subgroup::All | Subgroup::Any | Subgroup::Transpose => true,
        Subgroup::Product(product) => product.shape.arrangement() == Arrangement::Tiles,
        Subgroup::Shuffle(_) => ty == Type::B32,
        Subgroup::Reduce { op, cluster: 0 } => ty == Type::B32 && !op.is_float() && op != Alu::IMul,
        Subgroup::ReadFirst | Subgroup::Reduce { .. } | Subgroup::Scan { .. } => false,
    }
}
