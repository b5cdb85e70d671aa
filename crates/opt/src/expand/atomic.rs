//! Atomics as compare-exchange loops.

use weftc_ir::Alu::*;
use weftc_ir::Type::{B32, B64};
use weftc_ir::{Access, AccessFlags, AtomicOp, Flags, Op, Space, Value, eval};

use super::float;
use crate::emit::{Emitter, expr};

/// `args` are the base, the offset and the values.
pub fn expand(e: &mut Emitter, op: AtomicOp, access: Access, args: &[Value]) -> Value {
    let (base, offset, ty) = (args[0], args[1], e.ty(args[2]));
    let update = |e: &mut Emitter, old: Value| match eval::atomic_operation(op) {
        Some(alu) if alu.is_float() => float::with_denormal_mode(e, alu, ty, &[old, args[2]], Flags::EXACT),
        Some(alu) => expr!(e, alu old {args[2]}),
        None if op == AtomicOp::Exchange => args[2],
        None => expr!(e, Select (IEq old {args[2]}) {args[3]} old),
    };
    if access.space == Space::Private {
        let access = Access { displacement: access.displacement, ..Access::new(access.space, access.align) };
        let old = e.load(ty, access, base, offset);
        let new = update(e, old);
        e.store(access, base, offset, new);
        return old;
    }
    if ty >= B32 {
        return exchange_loop(e, ty, access, base, offset, update);
    }
    let (base, offset, shift) = containing_word(e, access, base, offset);
    let piece = |e: &mut Emitter, word: Value| {
        let moved = expr!(e, UShr word shift);
        e.extract(ty, moved, 0)
    };
    let word_access = Access { align: 4, displacement: 0, ..access };
    let word = exchange_loop(e, B32, word_access, base, offset, |e, word| {
        let old = piece(e, word);
        let new = update(e, old);
        expr!(e, Xor word (Shl (Xor (ZExt[B32] old) (ZExt[B32] new)) shift))
    });
    piece(e, word)
}

/// The base and offset of the word around an address, and the address's first bit in it.
fn containing_word(e: &mut Emitter, access: Access, base: Value, offset: Value) -> (Value, Value, Value) {
    let displacement = access.displacement;
    if access.space == Space::Global {
        let address = expr!(e, IAdd (IAdd base (ZExt[B64] offset)) displacement);
        let low = e.extract(B32, address, 0);
        return (expr!(e, And address {!3}), e.u32(0), expr!(e, Shl (And low 3) 3));
    }
    let offset = expr!(e, IAdd offset displacement);
    let byte = match e.function[base].op {
        Op::Address(_) => expr!(e, And offset 3),
        _ => expr!(e, And (IAdd base offset) 3),
    };
    (base, expr!(e, ISub offset byte), expr!(e, Shl byte 3))
}

fn exchange_loop(
    e: &mut Emitter,
    ty: weftc_ir::Type,
    access: Access,
    base: Value,
    offset: Value,
    update: impl FnOnce(&mut Emitter, Value) -> Value,
) -> Value {
    let exchange = Op::Atomic(AtomicOp::CompareExchange, access);
    if !e.is_native(exchange, ty, ty) {
        return e.refuse(exchange, ty);
    }
    let guess = e.load(ty, Access { flags: access.flags | AccessFlags::VOLATILE, ..access }, base, offset);
    let [old] = e.repeat([guess], |e, [expected]| {
        let new = update(e, expected);
        let found = e.emit(exchange, ty, &[base, offset, expected, new], Flags::empty());
        ([found], expr!(e, INe found expected))
    });
    old
}
