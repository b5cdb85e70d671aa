//! From a word to its form, modifiers and operands.

use crate::{Class, Field, Form, Table, Value, bits};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    Unknown,
    /// These bits are set, but the form gives them no meaning.
    UndefinedBits {
        mnemonic: &'static str,
        mask: u128,
    },
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Unknown => f.write_str("not a known instruction"),
            Self::UndefinedBits { mnemonic, mask } => {
                write!(f, "{mnemonic} with undefined bits set: {}", bits::describe(mask))
            }
        }
    }
}

impl std::error::Error for DecodeError {}

impl Table {
    /// The form of the instruction in the low bytes of `word`.
    pub fn decode(&self, word: u128) -> Result<&'static Form, DecodeError> {
        let key = |form: &Form| form.bits & self.key_mask;
        let first = self.by_key.partition_point(|form| key(form) < word & self.key_mask);
        let form = *self.by_key[first..]
            .iter()
            .take_while(|form| key(form) == word & self.key_mask)
            .find(|form| self.matches(form, word))
            .ok_or(DecodeError::Unknown)?;
        match word & !form.defined & u128::MAX >> (128 - 8 * u32::from(form.bytes)) {
            0 => Ok(form),
            mask => Err(DecodeError::UndefinedBits {
                mnemonic: self.vocabulary.opcodes[usize::from(form.opcode)].name,
                mask,
            }),
        }
    }

    fn matches(&self, form: &Form, word: u128) -> bool {
        (word ^ form.bits) & form.mask == 0
            && form.all_groups().all(|group| group.entry_in(word).is_some())
            && form.operands.iter().all(|field| self.exists(field, field.bits.read(word) as i64))
    }

    fn exists(&self, field: &Field, number: i64) -> bool {
        match field.class {
            _ if !field.allows(number) => false,
            Class::Named(set) => self.name_of(set, number).is_some(),
            Class::Register(file) => {
                let file = &self.vocabulary.files[usize::from(file)];
                number < i64::from(file.count) + i64::from(file.constant.is_some())
            }
            _ => true,
        }
    }

    /// An operand of a word that has `form` and lies at `address`.
    pub fn operand(&self, form: &Form, field: &Field, word: u128, address: u64) -> Value {
        let stored = if field.is_signed() { field.bits.read_signed(word) } else { field.bits.read(word) as i64 };
        let number = match field.class {
            _ if field.bits.is_empty() => self.vocabulary.neutral_number(field.class),
            Class::Target => (stored << field.shift).wrapping_add(address as i64 + i64::from(form.bytes)),
            _ => stored << field.shift,
        };
        let flag = |bit: Option<u8>| bit.is_some_and(|bit| word >> bit & 1 != 0);
        Value {
            class: field.class,
            number,
            bank: field.bank.read(word) as u8,
            neg: flag(field.neg),
            abs: flag(field.abs),
            not: flag(field.not) || field.is_inverted,
            selector: field.selector.and_then(|group| group.entry_in(word)).map_or(0, |entry| entry.modifiers as u8),
        }
    }

    /// A valid word of `form` with random modifiers and operands, many of them edge values. Targets lie just ahead.
    pub fn sample(&self, form: &Form, random: &mut impl FnMut() -> u64) -> u128 {
        let mut word = form.bits;
        for group in form.all_groups() {
            word |= group.entries[random() as usize % group.entries.len()].bits;
        }
        for field in form.operands.iter().filter(|field| !field.bits.is_empty()) {
            let flags = [field.neg, field.abs, field.not].into_iter().flatten().fold(0, |mask, bit| mask | 1 << bit);
            let mask = field.bits.mask() | field.bank.mask() | flags;
            loop {
                let number = match random() % 8 {
                    _ if field.class == Class::Target => (random() % 4096 * u64::from(form.bytes)) >> field.shift,
                    0 => self.vocabulary.neutral_number(field.class) as u64,
                    1 => random() % 4,
                    2 => 1 << (random() % u64::from(field.bits.width())),
                    _ => random(),
                };
                let noise = u128::from(random()) << 64 | u128::from(random());
                word = word & !mask | noise & mask & !field.bits.mask() | field.bits.place(number.into());
                if self.encode_operand(field, &self.operand(form, field, word, 0), form.bytes.into()).is_ok() {
                    break;
                }
            }
        }
        if form.forbids(word) { self.sample(form, random) } else { word }
    }
}

impl Form {
    /// The modifiers of a word of this form, packed in the order in which they are written.
    pub fn modifiers(&self, word: u128) -> u64 {
        let entries = self.groups.iter().rev().filter_map(|group| group.entry_in(word));
        entries.fold(0, |packed, entry| packed.unbounded_shl(entry.packed_width()) | entry.modifiers)
    }
}
