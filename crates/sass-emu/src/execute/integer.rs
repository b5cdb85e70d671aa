//! Integer arithmetic and logic.

use super::{Context, Outcome, combine, operands};
use crate::program::number;
use crate::registers::{Row, has, lanes_where};
use std::array::from_fn;
use weftc_sass::{File, Inst, Mod, Mods, Opcode, Operand};

pub fn unary(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, b] = operands(inst)?;
    let b = context.integer(b)?;
    match inst.opcode {
        Opcode::IABS => context.set(d, |lane| (b[lane] as i32).unsigned_abs()),
        Opcode::POPC | Opcode::UPOPC => context.set(d, |lane| b[lane].count_ones()),
        Opcode::BREV | Opcode::UBREV => context.set(d, |lane| b[lane].reverse_bits()),
        _ => context.set_word(d, 0, &b),
    }
    Ok(())
}

pub fn binary(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, a, b] = operands(inst)?;
    let (a, b) = (context.integer(a)?, context.integer(b)?);
    let (wraps, is_unsigned) = (inst.mods.has(Mod::W), inst.mods.has(Mod::U32));
    let count = |bits: u32| if wraps { bits % 32 } else { bits.min(32) };
    match inst.opcode {
        Opcode::VIADD => context.set(d, |lane| a[lane].wrapping_add(b[lane])),
        Opcode::BMSK | Opcode::UBMSK => {
            context.set(d, |lane| (((1u64 << count(b[lane])) - 1) << count(a[lane])) as u32)
        }
        _ => context.set(d, |lane| extend(a[lane], count(b[lane]), !is_unsigned)),
    }
    Ok(())
}

/// Extends the low `bits` of a word.
pub fn extend(value: u32, bits: u32, is_signed: bool) -> u32 {
    let raised = value.unbounded_shl(32 - bits);
    if is_signed { (raised as i32).unbounded_shr(32 - bits) as u32 } else { raised.unbounded_shr(32 - bits) }
}

pub fn ternary(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, a, b, c] = operands(inst)?;
    let (a, b, c) = (context.integer(a)?, context.integer(b)?, context.integer(c)?);
    let joined = |lane: usize| u64::from(c[lane]) << 32 | u64::from(a[lane]);
    match inst.opcode {
        Opcode::PRMT | Opcode::UPRMT => context.set(d, |lane| permute(joined(lane), b[lane])),
        Opcode::IDP => {
            let dot = dot_product(inst.mods);
            context.set(d, |lane| dot(a[lane], b[lane]).wrapping_add(c[lane]));
        }
        _ => {
            let shift = funnel_shift(inst.mods);
            context.set(d, |lane| shift(joined(lane), b[lane]));
        }
    }
    Ok(())
}

fn permute(bytes: u64, selectors: u32) -> u32 {
    u32::from_le_bytes(from_fn(|position| {
        let selector = selectors >> (4 * position);
        let byte = (bytes >> (8 * (selector & 7))) as u8;
        if selector & 8 != 0 { (byte as i8 >> 7) as u8 } else { byte }
    }))
}

fn funnel_shift(mods: Mods) -> impl Fn(u64, u32) -> u32 {
    let width = if mods.has(Mod::S64) || mods.has(Mod::U64) { 64 } else { 32 };
    let is_signed = mods.has(Mod::S64) || mods.has(Mod::S32);
    let [is_left, wraps, is_high] = [Mod::L, Mod::W, Mod::HI].map(|modifier| mods.has(modifier));
    move |value, amount| {
        let amount = if wraps { amount & (width - 1) } else { amount.min(width) };
        let shifted = match (is_left, is_signed) {
            (true, _) => value.unbounded_shl(amount),
            (false, true) => (value as i64).unbounded_shr(amount) as u64,
            (false, false) => value.unbounded_shr(amount),
        };
        (shifted >> if is_high { 32 } else { 0 }) as u32
    }
}

fn dot_product(mods: Mods) -> impl Fn(u32, u32) -> u32 {
    let mut types = mods.iter().filter(|modifier| matches!(modifier, Mod::U8 | Mod::S8 | Mod::U16 | Mod::S16));
    let [a_is_signed, b_is_signed] = from_fn(|_| matches!(types.next(), Some(Mod::S8 | Mod::S16)));
    let (bits, b_start) = (if mods.has(Mod::_2A) { 16 } else { 8 }, if mods.has(Mod::HI) { 16 } else { 0 });
    move |a, b| {
        let product =
            |n| extend(a >> (bits * n), bits, a_is_signed).wrapping_mul(extend(b >> (b_start + 8 * n), 8, b_is_signed));
        (0..32 / bits).map(product).fold(0, u32::wrapping_add)
    }
}

/// Maps words so that their unsigned order is the instruction's.
fn order_bias(mods: Mods) -> u32 {
    if mods.has(Mod::U32) { 0 } else { 1 << 31 }
}

pub fn choose(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, a, b, .., p] = &inst.operands[..] else { return Err("too few operands".into()) };
    let (mut a, mut b, p) = (context.integer(a)?, context.integer(b)?, context.predicate(p));
    if inst.opcode == Opcode::VIADDMNMX {
        a = from_fn(|lane| a[lane].wrapping_add(b[lane]));
        b = context.integer(&inst.operands[3])?;
    }
    let bias = order_bias(inst.mods);
    let takes_a = match inst.opcode {
        Opcode::SEL | Opcode::USEL => p,
        _ => p ^ lanes_where(|lane| a[lane] ^ bias > b[lane] ^ bias),
    };
    context.set(d, |lane| if has(takes_a, lane) { a[lane] } else { b[lane] });
    Ok(())
}

/// A word as an adder sees it: negation is inversion with a carry in, so that -0 carries out.
fn addend(value: u32, operand: &Operand) -> u64 {
    u64::from(if operand.neg || operand.not { !value } else { value }) + u64::from(operand.neg)
}

pub fn add(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, u, v, a, b, c, p, q] = operands(inst)?;
    let (x, y, z) = (context.word(a, 0)?, context.word(b, 0)?, context.word(c, 0)?);
    let (p, q) = (context.predicate(p), context.predicate(q));
    let sums: Row<u64> = from_fn(|lane| {
        addend(x[lane], a) + addend(y[lane], b) + addend(z[lane], c) + u64::from(has(p, lane)) + u64::from(has(q, lane))
    });
    context.set(d, |lane| sums[lane] as u32);
    context.set_predicate(u, || lanes_where(|lane| sums[lane] >> 32 >= 1));
    context.set_predicate(v, || lanes_where(|lane| sums[lane] >> 32 >= 2));
    Ok(())
}

pub fn multiply_add(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, u, a, b, c, p] = operands(inst)?;
    let (a, b, p) = (context.word(a, 0)?, context.word(b, 0)?, context.predicate(p));
    let is_wide = inst.mods.has(Mod::WIDE);
    if !is_wide && !inst.mods.has(Mod::HI) {
        let c = context.integer(c)?;
        context.set(d, |lane| a[lane].wrapping_mul(b[lane]).wrapping_add(c[lane]).wrapping_add(p >> lane & 1));
        return Ok(());
    }
    let (addends, is_unsigned) = (context.wide(c)?, inst.mods.has(Mod::U32));
    let widen = |word: u32| if is_unsigned { word.into() } else { word as i32 as u64 };
    let sums: Row<u128> = from_fn(|lane| {
        let addend = if c.neg || c.not { !addends[lane] } else { addends[lane] };
        let product = widen(a[lane]).wrapping_mul(widen(b[lane]));
        u128::from(product) + u128::from(addend) + u128::from(c.neg) + u128::from(has(p, lane))
    });
    context.set_sized(d, is_wide, &sums.map(|sum| (sum >> if is_wide { 0 } else { 32 }) as u64));
    context.set_predicate(u, || lanes_where(|lane| sums[lane] >> 64 != 0));
    Ok(())
}

pub fn shift_add(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, u, a, b, c, shift, p] = operands(inst)?;
    let (low, other, p) = (context.word(a, 0)?, context.word(b, 0)?, context.predicate(p));
    let high =
        if inst.mods.has(Mod::SX32) { low.map(|word| (word as i32 >> 31) as u32) } else { context.word(c, 0)? };
    let (shift, taken) = (number(shift), if inst.mods.has(Mod::HI) { 32 } else { 0 });
    let sums: Row<u64> = from_fn(|lane| {
        let shifted = (u64::from(high[lane]) << 32 | u64::from(low[lane])) << shift >> taken;
        addend(shifted as u32, a) + addend(other[lane], b) + u64::from(has(p, lane))
    });
    context.set(d, |lane| sums[lane] as u32);
    context.set_predicate(u, || lanes_where(|lane| sums[lane] >> 32 != 0));
    Ok(())
}

fn look_up(table: u32, a: u32, b: u32, c: u32) -> u32 {
    let pick = |condition: u32, set: u32, clear: u32| condition & set | !condition & clear;
    let entry = |index: u32| (table >> index & 1).wrapping_neg();
    let by_c = |index| pick(c, entry(index + 1), entry(index));
    pick(a, pick(b, by_c(6), by_c(4)), pick(b, by_c(2), by_c(0)))
}

pub fn logic(context: &mut Context, inst: &Inst) -> Outcome {
    let [u, d, a, b, c, table, p] = operands(inst)?;
    let (a, b, c) = (context.word(a, 0)?, context.word(b, 0)?, context.word(c, 0)?);
    let (table, p) = (number(table), context.predicate(p));
    let result = from_fn(|lane| look_up(table, a[lane], b[lane], c[lane]));
    context.set_word(d, 0, &result);
    context.set_predicate(u, || p | lanes_where(|lane| result[lane] != 0));
    Ok(())
}

pub fn predicate_logic(context: &mut Context, inst: &Inst) -> Outcome {
    let [u, v, p, q, r, u_table, v_table] = operands(inst)?;
    let [p, q, r] = [p, q, r].map(|source| context.predicate(source));
    context.set_predicate(u, || look_up(number(u_table), p, q, r));
    context.set_predicate(v, || look_up(number(v_table), p, q, r));
    Ok(())
}

pub fn compare(context: &mut Context, inst: &Inst) -> Outcome {
    let [u, v, a, b, p, low] = operands(inst)?;
    let (a, b, p, bias) = (context.word(a, 0)?, context.word(b, 0)?, context.predicate(p), order_bias(inst.mods));
    let (less, equal) = (lanes_where(|lane| a[lane] ^ bias < b[lane] ^ bias), lanes_where(|lane| a[lane] == b[lane]));
    let mut result = super::float::relation(inst.mods, less, equal, 0);
    if inst.mods.has(Mod::EX) && !inst.mods.has(Mod::F) && !inst.mods.has(Mod::T) {
        result = result & !equal | context.predicate(low) & equal;
    }
    context.set_predicate(u, || combine(inst.mods, result, p));
    context.set_predicate(v, || combine(inst.mods, !result, p));
    Ok(())
}

pub fn leading_one(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, u, b] = operands(inst)?;
    let (is_signed, from_top) = (!inst.mods.has(Mod::U32), inst.mods.has(Mod::SH));
    let bits = context.integer(b)?.map(|word| if is_signed { word ^ (word as i32 >> 31) as u32 } else { word });
    context.set(d, |lane| bits[lane].checked_ilog2().map_or(u32::MAX, |bit| if from_top { 31 - bit } else { bit }));
    context.set_predicate(u, || lanes_where(|lane| bits[lane] != 0));
    Ok(())
}

/// The first bit of the part of a word that a selector names.
pub fn first_bit(selector: Option<Mod>) -> u32 {
    match selector {
        Some(Mod::B1) => 8,
        Some(Mod::B2 | Mod::H1) => 16,
        Some(Mod::B3) => 24,
        _ => 0,
    }
}

pub fn predicate_bits(context: &mut Context, inst: &Inst) -> Outcome {
    let [.., a, mask] = &inst.operands[..] else { return Err("too few operands".into()) };
    let (words, mask) = (context.word(a, 0)?, number(mask) & 0xff);
    if inst.opcode == Opcode::R2P {
        for index in (0..File::P.count()).filter(|index| mask >> index & 1 != 0) {
            let bit = first_bit(a.selector) + u32::from(index);
            context.set_predicate(&Operand::p(index), || lanes_where(|lane| words[lane] >> bit & 1 != 0));
        }
        return Ok(());
    }
    let (predicates, start) = (context.registers.predicates, first_bit(inst.mods.iter().next()));
    let packed = |lane| predicates.iter().rev().fold(0, |bits, &lanes| bits << 1 | u32::from(has(lanes, lane)));
    context.set(&inst.operands[0], |lane| words[lane] & !(mask << start) | (packed(lane) & mask) << start);
    Ok(())
}
