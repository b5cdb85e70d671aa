//! From a word to assembly text.

use crate::float_text::{F16, F32, F64_UPPER};
use crate::{Class, Field, Form, Piece, Style, Table, Value, holds};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// As the vendor's disassembler prints.
    Vendor,
    /// The same, but keeping what that drops, such as the payload of a NaN.
    Lossless,
}

/// Displays a word of a known form.
#[derive(Clone, Copy)]
pub struct Printed<'a> {
    pub table: &'a Table,
    pub form: &'a Form,
    pub word: u128,
    pub address: u64,
    pub dialect: Dialect,
}

impl fmt::Display for Printed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.pieces(f, self.form.syntax)
    }
}

impl Printed<'_> {
    fn pieces(&self, f: &mut fmt::Formatter, pieces: &[Piece]) -> fmt::Result {
        pieces.iter().try_for_each(|piece| match *piece {
            Piece::Text(text) => f.write_str(text),
            Piece::Modifiers(group) => {
                let entry = self.form.groups[usize::from(group)].entry_in(self.word);
                self.modifiers(f, entry.map_or(0, |entry| entry.modifiers))
            }
            Piece::Operand(position, style) => self.operand(f, self.form.operands[usize::from(position)], style),
            Piece::Choice(branches) => {
                let chosen = branches.iter().find(|branch| holds(branch.condition, self.word, self.dialect));
                chosen.map_or(Ok(()), |branch| self.pieces(f, branch.syntax))
            }
        })
    }

    fn modifiers(&self, f: &mut fmt::Formatter, packed: u64) -> fmt::Result {
        self.table.vocabulary.modifier_names(packed).try_for_each(|name| write!(f, ".{name}"))
    }

    fn operand(&self, f: &mut fmt::Formatter, field: &Field, style: Style) -> fmt::Result {
        let value = self.table.operand(self.form, field, self.word, self.address);
        if value.not {
            let file = if let Class::Register(file) = field.class { Some(usize::from(file)) } else { None };
            write!(f, "{}", file.map_or('~', |file| self.table.vocabulary.files[file].not))?;
        }
        let bar = if value.abs { "|" } else { "" };
        write!(f, "{}{bar}", if value.neg { "-" } else { "" })?;
        self.bare_operand(f, field, style, &value)?;
        // A selector without bits only tells forms apart. The others follow the reuse flag, where there can be one.
        let selector = field.selector.filter(|group| group.mask != 0).map_or(0, |_| value.selector.into());
        match field.reuse {
            Some(bit) => {
                write!(f, "{bar}{}", if self.word >> bit & 1 != 0 { ".reuse" } else { "" })?;
                self.modifiers(f, selector)
            }
            None => {
                self.modifiers(f, selector)?;
                f.write_str(bar)
            }
        }
    }

    fn bare_operand(&self, f: &mut fmt::Formatter, field: &Field, style: Style, value: &Value) -> fmt::Result {
        let number = value.number;
        match (style, field.class) {
            (Style::Natural, Class::Register(file)) => {
                let file = &self.table.vocabulary.files[usize::from(file)];
                match file.constant {
                    Some(name) if number == i64::from(file.count) => f.write_str(name),
                    _ => write!(f, "{}{number}", file.prefix),
                }
            }
            (Style::Natural, Class::Named(set)) => f.write_str(self.table.name_of(set, number).unwrap_or("?")),
            (Style::Natural, Class::Banked) => write!(f, "c[{:#x}][{}]", value.bank, SignedHex(number)),
            (Style::Natural | Style::SignedHex, _) => write!(f, "{}", SignedHex(number)),
            (Style::Hex, _) => write!(f, "{:#x}", field.bits.read(self.word) << field.shift),
            (Style::Decimal, _) => write!(f, "{number}"),
            (Style::Bank, _) => write!(f, "{:#x}", value.bank),
            (Style::F16, _) => F16.write(f, number as u32, self.dialect),
            (Style::F32, _) => F32.write(f, number as u32, self.dialect),
            (Style::F64Upper, _) => F64_UPPER.write(f, number as u32, self.dialect),
            (Style::F16Pair, _) => {
                F16.write(f, number as u32 >> 16, self.dialect)?;
                f.write_str(", ")?;
                F16.write(f, number as u32 & 0xffff, self.dialect)
            }
        }
    }
}

struct SignedHex(i64);

impl fmt::Display for SignedHex {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{:#x}", if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs())
    }
}
