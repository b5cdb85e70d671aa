//! Integer division and remainder, in 32 and 64 bits.

use weftc_ir::Alu::{self, *};
use weftc_ir::Type::{B32, B64};
use weftc_ir::Value;

use super::integer::halves;
use crate::emit::{Emitter, expr};
use crate::facts::Facts;

pub fn expand(e: &mut Emitter, alu: Alu, a: Value, b: Value) -> Value {
    let (ty, constant) = (e.ty(a), e.function.as_constant(b).filter(|&divisor| divisor != 0));
    let facts = Facts::of(alu, ty, ty, [e.facts(a), e.facts(b), e.facts(b)]);
    let result = match (alu, constant) {
        (UDiv, Some(divisor)) => unsigned_by_constant(e, a, divisor),
        (SDiv, Some(divisor)) => signed_by_constant(e, a, ty.signed(divisor)),
        (URem, Some(_)) => expr!(e, ISub a (IMul (UDiv a b) b)),
        (SRem, Some(_)) => expr!(e, ISub a (IMul (SDiv a b) b)),
        (SDiv, None) => {
            let quotient = expr!(e, UDiv (IAbs a) (IAbs b));
            expr!(e, Select (SLt (Xor a b) 0) (ISub 0 quotient) quotient)
        }
        (SRem, None) => {
            let remainder = expr!(e, URem (IAbs a) (IAbs b));
            expr!(e, Select (SLt a 0) (ISub 0 remainder) remainder)
        }
        _ if ty == B32 => by_reciprocal(e, alu, a, b),
        _ => wide(e, alu, a, b),
    };
    if facts.max < e.facts(result).max && !e.function[result].op.is_leaf() {
        e.set_facts(result, facts);
    }
    result
}

/// Multiplies by `2^(bits + shift) / divisor`, rounded up, with the least shift that is exact for every dividend.
fn unsigned_by_constant(e: &mut Emitter, a: Value, divisor: u64) -> Value {
    let (ty, largest) = (e.ty(a), u128::from(e.facts(a).max));
    let (wide, bits, log) = (u128::from(divisor), ty.bits(), divisor.ilog2());
    for shift in 0..=log {
        let power = 1u128 << (bits + shift);
        let factor = power.div_ceil(wide);
        if (factor * wide - power) * largest < power {
            return expr!(e, UShr (UMulHi a {factor as u64}) shift);
        }
    }
    if divisor.is_multiple_of(2) {
        let zeros = divisor.trailing_zeros();
        return expr!(e, UDiv (UShr a zeros) {divisor >> zeros});
    }
    // The factor needs one bit more than the width. Its top bit stands for one more `a`.
    let factor = ((((2u128 << log) - wide) << bits) / wide + 1) as u64;
    let high = expr!(e, UMulHi a factor);
    expr!(e, UShr (IAdd (UShr (ISub a high) 1) high) log)
}

fn signed_by_constant(e: &mut Emitter, a: Value, divisor: i64) -> Value {
    let (bits, magnitude) = (e.ty(a).bits(), divisor.unsigned_abs());
    let log = magnitude.ilog2();
    let quotient = if magnitude == 1 {
        a
    } else if magnitude.is_power_of_two() {
        expr!(e, SShr (IAdd a (UShr (SShr a {bits - 1}) {bits - log})) log)
    } else {
        // The factor's top bit is set, so the signed product is short of one `a`.
        let factor = ((1u128 << (bits + log)) / u128::from(magnitude) + 1) as u64;
        expr!(e, IAdd (SShr (IAdd (SMulHi a factor) a) log) (UShr a {bits - 1}))
    };
    if divisor < 0 { expr!(e, ISub 0 quotient) } else { quotient }
}

/// All but the last few steps depend on the divisor alone, so they are shared and hoisted.
fn by_reciprocal(e: &mut Emitter, alu: Alu, a: Value, b: Value) -> Value {
    // 2^32 / b, a few ULP low so that no rounding mode takes it above the true value. One Newton step then leaves the
    // quotient at most 2 short.
    const SCALE_AND_LOWER: u32 = (32 << 23) - 4;
    let estimate = expr!(e, FToU[B32] (IAdd (FRcp (UToF[B32] b)) SCALE_AND_LOWER));
    let inverse = expr!(e, IAdd estimate (UMulHi estimate (IMul estimate (ISub 0 b))));
    let mut quotient = expr!(e, UMulHi a inverse);
    let mut remainder = expr!(e, ISub a (IMul quotient b));
    for _ in 0..2 {
        let is_short = expr!(e, ULe b remainder);
        quotient = expr!(e, Select is_short (IAdd quotient 1) quotient);
        remainder = expr!(e, UMin remainder (ISub remainder b));
    }
    if alu == UDiv { quotient } else { remainder }
}

fn wide(e: &mut Emitter, alu: Alu, a: Value, b: Value) -> Value {
    let ([a_low, a_high], [b_low, b_high]) = (halves(e, a), halves(e, b));
    let fits_word = expr!(e, IEq (Or a_high b_high) 0);
    e.branch(
        fits_word,
        |e| expr!(e, ZExt[B64] (alu a_low b_low)),
        |e| {
            // One quotient bit a step, from the highest that can be set.
            let distance = expr!(e, SMax (ISub (FindMsb a) (FindMsb (Or b 1))) 0);
            let start = [e.constant(B64, 0), a, distance];
            let [quotient, remainder, _] = e.repeat(start, |e, [quotient, remainder, distance]| {
                let part = expr!(e, Shl b distance);
                let fits = expr!(e, ULe part remainder);
                let quotient = expr!(e, Or (Shl quotient 1) (ZExt[B64] fits));
                let remainder = expr!(e, Select fits (ISub remainder part) remainder);
                ([quotient, remainder, expr!(e, ISub distance 1)], expr!(e, INe distance 0))
            });
            if alu == UDiv { quotient } else { remainder }
        },
    )
}
