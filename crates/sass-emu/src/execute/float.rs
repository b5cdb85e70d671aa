//! Floating-point arithmetic and comparisons.

use super::{Context, Outcome, combine, operands};
use crate::registers::{LANES, Lanes, Row, each, has, lanes_where};
use std::array::from_fn;
use std::f64::consts::TAU;
use weftc_ir::float::{Denormals, Format, Mode, Rounding};
use weftc_sass::{Inst, Mod, Mods, Opcode, Operand};

pub fn mode(mods: Mods) -> Mode {
    mods.iter().fold(Mode::IEEE, |mode, modifier| match modifier {
        Mod::RM | Mod::FLOOR => mode.rounding(Rounding::Down),
        Mod::RP | Mod::CEIL => mode.rounding(Rounding::Up),
        Mod::RZ | Mod::TRUNC => mode.rounding(Rounding::TowardZero),
        Mod::FTZ | Mod::FMZ => Mode { denormals: Denormals::Flush, ..mode },
        _ => mode,
    })
}

fn format_of(opcode: Opcode) -> Format {
    use Opcode::*;
    match opcode {
        DADD | DMUL | DFMA | DSETP => Format::F64,
        HADD2 | HMUL2 | HFMA2 | HMNMX2 | HSETP2 | HSET2 => Format::F16,
        _ => Format::F32,
    }
}

impl Context<'_> {
    /// An operand after its flags. Of a pair of halves, `half` says which result it is for.
    pub(super) fn float(&self, operand: &Operand, format: Format, half: u32) -> Outcome<Row<u64>> {
        let start = match operand.selector {
            Some(Mod::H1 | Mod::H1_H1) => 16,
            Some(Mod::H0_H0) => 0,
            _ => 16 * half,
        };
        let kept = format.sign() - 1 + if operand.abs { 0 } else { format.sign() };
        let flipped = if operand.neg { format.sign() } else { 0 };
        Ok(if format == Format::F64 {
            let row = self.wide(operand)?;
            from_fn(|lane| row[lane] & kept ^ flipped)
        } else {
            let row = self.word(operand, 0)?;
            from_fn(|lane| u64::from(row[lane] >> start) & kept ^ flipped)
        })
    }

    /// Works a value out for the active lanes only.
    pub(super) fn in_active_lanes(&self, value: impl Fn(usize) -> u64) -> Row<u64> {
        let mut row = [0; LANES];
        each(self.active).for_each(|lane| row[lane] = value(lane));
        row
    }

    /// Sets a result of a format. `compute` is called once, or for each of two halves.
    fn set_float(&mut self, d: &Operand, format: Format, compute: impl Fn(&Self, u32) -> Outcome<Row<u64>>) -> Outcome {
        let mut result = compute(self, 0)?;
        if format == Format::F16 {
            result.iter_mut().zip(compute(self, 1)?).for_each(|(low, high)| *low |= high << 16);
        }
        self.set_sized(d, format == Format::F64, &result);
        Ok(())
    }
}

pub fn arithmetic(context: &mut Context, inst: &Inst) -> Outcome {
    use Opcode::*;
    let (source, mods, mode) = (format_of(inst.opcode), inst.mods, mode(inst.mods));
    let format = if mods.has(Mod::F32) { Format::F32 } else { source };
    context.set_float(&inst.operands[0], format, |context, half| {
        let read = |position: usize| context.float(&inst.operands[position], source, half);
        let (mut a, mut b) = (read(1)?, read(2)?);
        if mods.has(Mod::FMZ) {
            for lane in 0..LANES {
                if source.operand(a[lane], mode) == 0.0 || source.operand(b[lane], mode) == 0.0 {
                    (a[lane], b[lane]) = (0, 0);
                }
            }
        }
        let c = if inst.operands.len() > 3 { read(3)? } else { [0; LANES] };
        let result = match (inst.opcode, scale(mods)) {
            (HADD2, _) if format != source => {
                let widen = |bits| format.nearest(source.operand(bits, mode));
                context.in_active_lanes(|lane| format.add(widen(a[lane]), widen(b[lane]), mode))
            }
            (FADD | DADD | HADD2, _) => context.in_active_lanes(|lane| format.add(a[lane], b[lane], mode)),
            (FMUL, Some(scale)) => context.in_active_lanes(|lane| {
                let exact = format.operand(a[lane], mode) * scale * format.operand(b[lane], mode);
                format.flush_tiny(format.round(exact, mode), mode, || exact)
            }),
            (FMUL | DMUL | HMUL2, _) => context.in_active_lanes(|lane| format.mul(a[lane], b[lane], mode)),
            (HFMA2, _) => context.in_active_lanes(|lane| fused_halves([a[lane], b[lane], c[lane]], mode)),
            (FFMA, _) if mode == Mode::IEEE => from_fn(|lane| Format::F32.fma(a[lane], b[lane], c[lane], Mode::IEEE)),
            _ => context.in_active_lanes(|lane| format.fma(a[lane], b[lane], c[lane], mode)),
        };
        Ok(if mods.has(Mod::SAT) { result.map(|bits| format.saturate(bits, mode)) } else { result })
    })
}

/// Avoids software arithmetic wherever rounding through a float cannot change the result.
fn fused_halves(operands: [u64; 3], mode: Mode) -> u64 {
    let half = Format::F16;
    let [a, b, c] = operands.map(|bits| half.operand(bits, mode));
    let (product, sum) = (a * b, a * b + c);
    let single = sum as f32;
    let is_exact = f64::from(single) == sum && sum - product == c && sum - c == product;
    // Every tie between two halves has these bits clear.
    if is_exact || single.to_bits() & 0xfff != 0 {
        return half.flush_tiny(half.round(single.into(), mode), mode, || sum);
    }
    half.fma(operands[0], operands[1], operands[2], mode)
}

fn scale(mods: Mods) -> Option<f64> {
    let scales = [(Mod::D8, 0.125), (Mod::D4, 0.25), (Mod::D2, 0.5), (Mod::M2, 2.0), (Mod::M4, 4.0), (Mod::M8, 8.0)];
    scales.into_iter().find(|&(modifier, _)| mods.has(modifier)).map(|(_, scale)| scale)
}

pub fn choose(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, a, b, p] = operands(inst)?;
    let (format, mode, p) = (format_of(inst.opcode), mode(inst.mods), context.predicate(p));
    let keeps_nan = inst.mods.has(Mod::NAN);
    context.set_float(d, format, |context, half| {
        let (a, b) = (context.float(a, format, half)?, context.float(b, format, half)?);
        Ok(context.in_active_lanes(|lane| match (a[lane], b[lane], has(p, lane)) {
            (a, b, takes_a) if inst.opcode == Opcode::FSEL => format.flush(if takes_a { a } else { b }, mode),
            (a, b, _) if keeps_nan && (format.is_nan(a) || format.is_nan(b)) => format.nan(),
            (a, b, true) => format.min(a, b, mode),
            (a, b, false) => format.max(a, b, mode),
        }))
    })
}

/// The lanes in which the instruction's relation holds.
pub fn relation(mods: Mods, less: Lanes, equal: Lanes, unordered: Lanes) -> Lanes {
    use Mod::*;
    // An entry's bits say whether it holds for less, equal, greater and unordered.
    const RELATIONS: [Mod; 16] = [F, LT, EQ, LE, GT, NE, GE, NUM, NAN, LTU, EQU, LEU, GTU, NEU, GEU, T];
    let code = mods.iter().find_map(|modifier| RELATIONS.iter().position(|&entry| entry == modifier)).unwrap_or(0);
    let outcomes = [less, equal, !(less | equal | unordered), unordered];
    (0..4).filter(|bit| code >> bit & 1 != 0).fold(0, |lanes, bit| lanes | outcomes[bit])
}

fn compare_half(context: &Context, inst: &Inst, [a, b]: [&Operand; 2], half: u32) -> Outcome<Lanes> {
    let (format, mode) = (format_of(inst.opcode), mode(inst.mods));
    let values = |operand| context.float(operand, format, half).map(|row| row.map(|bits| format.operand(bits, mode)));
    let (a, b) = (values(a)?, values(b)?);
    let unordered = lanes_where(|lane| a[lane].is_nan() || b[lane].is_nan());
    Ok(match inst.mods.find(&[Mod::MIN, Mod::MAX]) {
        Some(_) if half == 1 => lanes_where(|lane| a[lane].is_nan() && b[lane].is_nan()),
        Some(extreme) => {
            let wins =
                |a: f64, b: f64| if extreme == Mod::MIN { a.total_cmp(&b).is_le() } else { a.total_cmp(&b).is_gt() };
            lanes_where(|lane| !a[lane].is_nan() && (b[lane].is_nan() || wins(a[lane], b[lane])))
        }
        None => relation(
            inst.mods,
            lanes_where(|lane| a[lane] < b[lane]),
            lanes_where(|lane| a[lane] == b[lane]),
            unordered,
        ),
    })
}

pub fn compare(context: &mut Context, inst: &Inst) -> Outcome {
    let [u, v, a, b, p] = operands(inst)?;
    let (first, p) = (compare_half(context, inst, [a, b], 0)?, context.predicate(p));
    let second = match inst.mods.find(&[Mod::MIN, Mod::MAX]) {
        Some(_) => compare_half(context, inst, [a, b], 1)?,
        None if inst.opcode == Opcode::HSETP2 => combine(inst.mods, compare_half(context, inst, [a, b], 1)?, p),
        None => combine(inst.mods, !first, p),
    };
    context.set_predicate(u, || combine(inst.mods, first, p));
    context.set_predicate(v, || second);
    Ok(())
}

pub fn compare_to_value(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, a, b, p] = operands(inst)?;
    let format = format_of(inst.opcode);
    let truth = if inst.mods.has(Mod::BF) { format.nearest(1.0) } else { 2 * format.sign() - 1 };
    context.set_float(d, format, |context, half| {
        let holds = combine(inst.mods, compare_half(context, inst, [a, b], half)?, context.predicate(p));
        Ok(from_fn(|lane| if has(holds, lane) { truth } else { 0 }))
    })
}

pub fn check_division(context: &mut Context, inst: &Inst) -> Outcome {
    let [u, a, b] = operands(inst)?;
    let exponents = |operand| context.word(operand, 0).map(|row| row.map(|bits| (bits >> 23 & 0xff) as i32 - 127));
    let (a, b) = (exponents(a)?, exponents(b)?);
    let is_easy = |a, b| (-102..=127).contains(&a) && (-125..=124).contains(&b) && (-124..=126).contains(&(a - b));
    context.set_predicate(u, || lanes_where(|lane| !is_easy(a[lane], b[lane])));
    Ok(())
}

/// Gives the nearest number, where the hardware is only close.
pub fn approximate(context: &mut Context, inst: &Inst) -> Outcome {
    let [d, b] = operands(inst)?;
    let function = inst.mods.iter().next();
    let exact: fn(f64) -> f64 = match function {
        Some(Mod::COS) => |turns| sine(turns % 1.0 + 0.25),
        Some(Mod::SIN) => sine,
        Some(Mod::EX2) => libm::exp2,
        Some(Mod::LG2) => libm::log2,
        Some(Mod::RCP | Mod::RCP64H) => f64::recip,
        Some(Mod::RSQ | Mod::RSQ64H) => |x| x.sqrt().recip(),
        Some(Mod::SQRT) => f64::sqrt,
        _ => libm::tanh,
    };
    let source = if inst.mods.has(Mod::F16) { Format::F16 } else { Format::F32 };
    let (format, shift) =
        if matches!(function, Some(Mod::RCP64H | Mod::RSQ64H)) { (Format::F64, 32) } else { (source, 0) };
    let keeps_denormals = source == Format::F16 || function == Some(Mod::TANH);
    let mode = mode(Mods::NONE.with_if(!keeps_denormals, Mod::FTZ));
    let b = context.float(b, source, 0)?;
    let result =
        context.in_active_lanes(|lane| format.round(exact(format.operand(b[lane] << shift, mode)), mode) >> shift);
    context.set_sized(d, false, &result);
    Ok(())
}

/// Exactly zero at each half turn.
fn sine(turns: f64) -> f64 {
    let part = turns % 1.0;
    if part.abs() == 0.5 { 0.0 } else { libm::sin(part * TAU) }
}
