//! An offset as a sum of scaled terms and a constant, modulo 2^32.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use weftc_ir::Alu::{IAdd, IMul, ISub, Or, Shl, UShr};
use weftc_ir::{Op, Type, Value};

use crate::code::Code;
use crate::facts::Facts;

const MAX_TERMS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Value(Value),
    /// An index into [`Sums::quotients`].
    Quotient(u32),
    Product(Value, Value),
    /// A value whose factor tells neighbouring rows apart, as `width` does in `(row + 8) * width`.
    Stride(Value),
}

/// Atoms in order, with their factors.
pub type Terms = SmallVec<[(Atom, u32); 4]>;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    pub terms: Terms,
    pub constant: u32,
}

impl Sum {
    fn of(atom: Atom, factor: u32, constant: u32) -> Self {
        Self { terms: smallvec![(atom, factor)], constant }
    }

    fn plus(mut self, other: Self) -> Self {
        self.constant = self.constant.wrapping_add(other.constant);
        for (atom, factor) in other.terms {
            match self.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(factor),
                Err(index) => self.terms.insert(index, (atom, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

pub struct Sums<'a> {
    code: &'a Code,
    /// Sums that are shifted right, with the count.
    pub quotients: Vec<(Sum, u32)>,
    quotient_numbers: FxHashMap<(Sum, u32), u32>,
    /// Values whose sum turned out to have too many terms.
    opaque: Vec<bool>,
    known: FxHashMap<(Value, u32), Sum>,
    /// How many multiplications are each product, or differ from it by a constant in one factor.
    products: FxHashMap<(Value, Value), u32>,
}

/// The ways to read `a * b` as `(row + constant) * stride`.
fn splits(code: &Code, a: Value, b: Value) -> impl Iterator<Item = (Value, Value, u32)> {
    [(a, b), (b, a)].into_iter().filter_map(|(row, stride)| {
        let [row, constant] = code.as_alu(row, IAdd)?;
        Some((row, stride, code.as_constant(constant)? as u32))
    })
}

impl<'a> Sums<'a> {
    pub fn new(code: &'a Code) -> Self {
        let mut products = FxHashMap::default();
        for [a, b] in code.body.iter().filter_map(|&value| code.as_alu(value, IMul)) {
            for (row, stride, _) in splits(code, a, b).chain([(a, b, 0)]) {
                *products.entry((row.min(stride), row.max(stride))).or_default() += 1;
            }
        }
        let (opaque, quotient_numbers, known) =
            (vec![false; code.value_count()], Default::default(), Default::default());
        Self { code, quotients: Vec::new(), quotient_numbers, opaque, known, products }
    }

    pub fn of(&mut self, offset: Value) -> Sum {
        self.scaled(offset, 1, 24)
    }

    fn scaled(&mut self, value: Value, factor: u32, depth: u32) -> Sum {
        let code = self.code;
        let whole = || if factor == 0 { Sum::default() } else { Sum::of(Atom::Value(value), factor, 0) };
        let (alu, a, b) = match (code[value].op, code.args(value)) {
            (Op::Const(bits), _) => return Sum { terms: Terms::new(), constant: (bits as u32).wrapping_mul(factor) },
            (Op::Alu(alu), &[a, b]) if depth > 0 && !self.opaque[value.index()] => (alu, a, b),
            _ => return whole(),
        };
        let adds = alu == IAdd || alu == Or && !code.facts(a).zeros & !code.facts(b).zeros == 0;
        let (depth, constant) = (depth - 1, code.as_constant(b).map(|bits| bits as u32));
        match (alu, constant) {
            (_, Some(_)) if adds => self.scaled(a, factor, depth).plus(self.scaled(b, factor, depth)),
            (IMul, Some(other)) => self.scaled(a, factor.wrapping_mul(other), depth),
            (IMul, None) if factor != 0 => self.product(a, b, factor),
            (Shl, Some(count @ ..32)) => self.scaled(a, factor << count, depth),
            (UShr, Some(count @ ..32)) if factor != 0 => self.quotient(a, count, factor, depth).unwrap_or_else(whole),
            _ if adds || alu == ISub => {
                if let Some(sum) = self.known.get(&(value, factor)) {
                    return sum.clone();
                }
                let second = self.scaled(b, if adds { factor } else { factor.wrapping_neg() }, depth);
                let sum = self.scaled(a, factor, depth).plus(second);
                self.opaque[value.index()] = sum.terms.len() > MAX_TERMS;
                let sum = if self.opaque[value.index()] { whole() } else { sum };
                self.known.insert((value, factor), sum.clone());
                sum
            }
            _ => whole(),
        }
    }

    /// Takes the constant out of `(row + constant) * stride`, if other products then share what is left.
    fn product(&self, a: Value, b: Value, factor: u32) -> Sum {
        let is_shared =
            |&(row, stride, _): &(Value, Value, u32)| self.products[&(row.min(stride), row.max(stride))] > 1;
        let (row, stride, constant) = splits(self.code, a, b).find(is_shared).unwrap_or((a, b, 0));
        let rows = Sum::of(Atom::Stride(stride), factor.wrapping_mul(constant), 0);
        Sum::of(Atom::Product(row.min(stride), row.max(stride)), factor, 0).plus(rows)
    }

    /// Takes the constant out of `(dividend >> count) * factor`.
    fn quotient(&mut self, dividend: Value, count: u32, factor: u32, depth: u32) -> Option<Sum> {
        let mut inner = self.scaled(dividend, 1, depth);
        let (low_mask, variable) = ((1 << count) - 1, self.facts(&inner.terms));
        // A wrap of the dividend changes the quotient by 2^(32 - count), which a large enough factor makes vanish.
        let never_wraps = variable.max + u64::from(inner.constant) <= u32::MAX.into();
        if inner.terms.is_empty() || !never_wraps && factor.trailing_zeros() < count {
            return None;
        }
        let outside = (inner.constant >> count).wrapping_mul(factor);
        inner.constant &= low_mask;
        if !variable.zeros as u32 & low_mask <= low_mask - inner.constant {
            inner.constant = 0;
        }
        if factor.trailing_zeros() >= count && inner.terms.iter().all(|term| term.1 & low_mask == 0) {
            inner.terms.iter_mut().for_each(|term| term.1 = (term.1 >> count).wrapping_mul(factor));
            return Some(Sum { terms: Terms::new(), constant: outside }.plus(Sum { constant: 0, ..inner }));
        }
        let number = *self.quotient_numbers.entry((inner.clone(), count)).or_insert_with(|| {
            self.quotients.push((inner, count));
            self.quotients.len() as u32 - 1
        });
        Some(Sum::of(Atom::Quotient(number), factor, outside))
    }

    pub fn facts(&self, terms: &Terms) -> Facts {
        let apply = |alu, a, b: Facts| Facts::of(alu, Type::B32, Type::B32, [a, b, b]);
        let number = |bits: u32| Facts::constant(bits.into());
        terms.iter().fold(number(0), |total, &(atom, factor)| {
            let facts = match atom {
                Atom::Value(value) | Atom::Stride(value) => self.code.facts(value),
                Atom::Product(a, b) => apply(IMul, self.code.facts(a), self.code.facts(b)),
                Atom::Quotient(index) => {
                    let (sum, count) = &self.quotients[index as usize];
                    apply(UShr, apply(IAdd, self.facts(&sum.terms), number(sum.constant)), number(*count))
                }
            };
            apply(IAdd, total, apply(IMul, facts, number(factor)))
        })
    }
}
