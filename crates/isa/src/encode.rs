//! From opcode, modifiers and operands to a word.

use crate::{Class, Field, Form, Group, Table, Value};
use std::fmt;

/// Why no form takes an instruction. Later variants are nearer misses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EncodeError {
    NotOnTarget,
    OperandKinds,
    Modifiers,
    Operand { position: u8, name: &'static str, problem: &'static str },
    Forbidden,
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotOnTarget => f.write_str("the target lacks this instruction"),
            Self::OperandKinds => f.write_str("no form takes operands of these kinds"),
            Self::Modifiers => f.write_str("no form with such operands takes these modifiers"),
            Self::Forbidden => f.write_str("the hardware refuses this combination of operands and modifiers"),
            Self::Operand { name, problem, .. } => write!(f, "operand `{name}` {problem}"),
        }
    }
}

impl std::error::Error for EncodeError {}

impl Table {
    /// Encodes an instruction at `address` in the first form that takes it.
    pub fn encode(
        &self,
        opcode: u16,
        modifiers: u64,
        operands: &[Value],
        address: u64,
    ) -> Result<(&'static Form, u128), EncodeError> {
        let forms = self.forms.get(usize::from(opcode)).copied().unwrap_or_default();
        let signature = Class::signature(operands.iter().map(|value| value.class));
        let mut nearest = if forms.is_empty() { EncodeError::NotOnTarget } else { EncodeError::OperandKinds };
        for &form in forms.iter().filter(|form| form.signature == signature) {
            match self.encode_as(form, modifiers, operands, address) {
                Ok(word) => return Ok((form, word)),
                Err(error) => nearest = nearest.max(error),
            }
        }
        Err(nearest)
    }

    /// Encodes operands of the classes that `form` takes.
    pub fn encode_as(
        &self,
        form: &Form,
        modifiers: u64,
        operands: &[Value],
        address: u64,
    ) -> Result<u128, EncodeError> {
        let mut word = form.bits;
        let mut left = modifiers;
        for group in form.groups {
            word |= take_entry(group, &mut left).ok_or(EncodeError::Modifiers)?;
        }
        if left != 0 {
            return Err(EncodeError::Modifiers);
        }
        let next_address = address + u64::from(form.bytes);
        for (position, (field, value)) in (0..).zip(form.operands.iter().zip(operands)) {
            word |= self.encode_operand(field, value, next_address).map_err(|problem| EncodeError::Operand {
                position,
                name: field.name,
                problem,
            })?;
        }
        if form.forbids(word) { Err(EncodeError::Forbidden) } else { Ok(word) }
    }

    pub(crate) fn encode_operand(&self, field: &Field, value: &Value, next_address: u64) -> Result<u128, &'static str> {
        let selector = select(field, value.selector).ok_or("has a selector that it cannot take, or lacks one")?;
        if field.bits.is_empty() {
            let is_neutral = value.number == self.vocabulary.neutral_number(field.class) && !value.neg && !value.abs;
            return if is_neutral {
                Ok(selector)
            } else {
                Err("is implied by this form and must be its neutral value")
            };
        }
        let number = match field.class {
            Class::Target => value.number.wrapping_sub(next_address as i64),
            _ => value.number,
        };
        self.check_number(field, number)?;
        if u64::from(value.bank) >> field.bank.width() != 0 {
            return Err("has a bank that is out of range");
        }
        let flag = |is_set: bool, bit: Option<u8>, problem| {
            if is_set { bit.map(|bit| 1 << bit).ok_or(problem) } else { Ok(0) }
        };
        Ok(field.bits.place((number >> field.shift) as u128)
            | field.bank.place(value.bank.into())
            | selector
            | flag(value.neg, field.neg, "cannot be negated")?
            | flag(value.abs, field.abs, "cannot take an absolute value")?
            | flag(value.not, field.not, "cannot be inverted")?)
    }

    fn check_number(&self, field: &Field, number: i64) -> Result<(), &'static str> {
        if !field.allows(number) {
            return Err("is out of range");
        }
        let size = i64::from(field.size);
        let alignment = match field.class {
            Class::Register(file) => {
                let file = &self.vocabulary.files[usize::from(file)];
                if file.constant.is_some() && number == i64::from(file.count) {
                    return Ok(());
                }
                if number + size > i64::from(file.count) {
                    return Err("is beyond its register file");
                }
                field.size.next_power_of_two().into()
            }
            Class::Banked => size << field.shift,
            Class::Named(set) if self.name_of(set, number).is_none() => return Err("has no name"),
            _ => 1 << field.shift,
        };
        if number & (alignment - 1) != 0 {
            return Err("is not aligned");
        }
        // A whole word is a bit pattern, whichever sign it is given with.
        let width = field.bits.width();
        let is_word = width == 32 && field.class == Class::Immediate;
        let stored = i128::from(number >> field.shift);
        let fits_signed = (-1 << (width - 1)..1 << (width - 1)).contains(&stored) && (is_word || field.is_signed());
        let fits_unsigned = (0..1 << width).contains(&stored) && (is_word || !field.is_signed());
        if fits_signed || fits_unsigned { Ok(()) } else { Err("is out of range") }
    }

    pub(crate) fn name_of(&self, set: u8, number: i64) -> Option<&'static str> {
        let entries = self.vocabulary.name_sets[usize::from(set)].entries;
        entries.iter().find(|&&(_, value)| i64::from(value) == number).map(|&(name, _)| name)
    }
}

fn select(field: &Field, selector: u8) -> Option<u128> {
    let mut left = selector.into();
    let bits = field.selector.map_or(Some(0), |group| take_entry(group, &mut left))?;
    (left == 0).then_some(bits)
}

/// Takes the group's earliest entry out of a packed list and gives its bits, or else those of the default.
fn take_entry(group: &Group, modifiers: &mut u64) -> Option<u128> {
    let mut position = 0;
    while modifiers.unbounded_shr(position) != 0 {
        let rest = *modifiers >> position;
        for entry in group.entries {
            let width = entry.packed_width();
            if width != 0 && rest & u64::MAX >> (64 - width) == entry.modifiers {
                *modifiers = *modifiers & !(u64::MAX << position) | rest.unbounded_shr(width) << position;
                return Some(entry.bits);
            }
        }
        position += 8;
    }
    group.default.map(|index| group.entries[usize::from(index)].bits)
}
