//! The items in braces that describe bits: operands, modifier groups and tests.

use super::source::Source;
use super::{keep, number, numbered};
use crate::{Bits, Class, Entry, Field, Group, Style, Test};

pub(super) struct Items<'a> {
    pub source: &'a Source,
    pub modifiers: &'a mut Vec<&'static str>,
}

pub(super) fn style(name: &str) -> Option<Style> {
    Some(match name {
        "hex" => Style::Hex,
        "signed" => Style::SignedHex,
        "decimal" => Style::Decimal,
        "f16" => Style::F16,
        "f16x2" => Style::F16Pair,
        "f32" => Style::F32,
        "f64" => Style::F64Upper,
        "bank" => Style::Bank,
        _ => return None,
    })
}

fn place(bits: Bits, value: u64) -> Result<u128, String> {
    if value.unbounded_shr(bits.width()) != 0 {
        return Err(format!("{value} does not fit in {} bits", bits.width()));
    }
    Ok(bits.place(value.into()))
}

impl Items<'_> {
    /// The mask of some bits, and a value placed in them.
    pub fn constant(&self, bits: &str, value: &str) -> Result<(u128, u128), String> {
        let bits = self.source.bits(bits)?;
        Ok((bits.mask(), place(bits, number(value)?)?))
    }

    /// Reads `_|RM|RP=3|*A.B`, where `_` is written as nothing, and it or the entry marked `*` is the default.
    pub fn group(&mut self, entries: &str, bits: Option<&str>) -> Result<&'static Group, String> {
        let bits = bits.map_or(Ok(Bits::default()), |bits| self.source.bits(bits))?;
        let mut read = Vec::new();
        for (name, value) in numbered(entries.split('|'))? {
            let entry = Entry { modifiers: self.pack(name.trim_start_matches('*'))?, bits: place(bits, value)? };
            if read.iter().any(|(other, _): &(Entry, _)| other.bits == entry.bits || other.modifiers == entry.modifiers)
            {
                return Err(format!("`{name}` repeats a name or a value"));
            }
            read.push((entry, name == "_" || name.starts_with('*')));
        }
        read.sort_by_key(|(entry, _)| std::cmp::Reverse(entry.packed_width()));
        let default = read.iter().position(|&(_, is_default)| is_default).map(|index| index as u8);
        let entries: Vec<Entry> = read.into_iter().map(|(entry, _)| entry).collect();
        Ok(Box::leak(Box::new(Group { mask: bits.mask(), entries: entries.leak(), default })))
    }

    fn pack(&mut self, names: &str) -> Result<u64, String> {
        names.rsplit('.').filter(|name| *name != "_").try_fold(0, |packed, name| {
            let index = self.modifiers.iter().position(|known| *known == name).unwrap_or_else(|| {
                self.modifiers.push(keep(name));
                self.modifiers.len() - 1
            });
            Ok(packed << 8 | u64::from(u8::try_from(index + 1).map_err(|_| "there are over 255 modifiers")?))
        })
    }

    pub fn field(&mut self, name: &str, kind: &str, attributes: &[&str]) -> Result<Field, String> {
        let mut field = Field {
            name: keep(name),
            class: self.class(kind)?,
            style: style(kind).unwrap_or(Style::Natural),
            bits: Bits::default(),
            bank: Bits::default(),
            shift: 0,
            size: 1,
            limit: None,
            is_read: true,
            is_written: false,
            neg: None,
            abs: None,
            not: None,
            is_inverted: false,
            reuse: None,
            selector: None,
        };
        for attribute in attributes {
            self.attribute(&mut field, attribute)?;
        }
        Ok(field)
    }

    fn class(&self, kind: &str) -> Result<Class, String> {
        let file = self.source.files.iter().position(|file| file.prefix == kind);
        let set = self.source.name_sets.iter().position(|set| set.name == kind);
        match (kind, file, set) {
            (_, Some(file), _) => Ok(Class::Register(file as u8)),
            (_, _, Some(set)) => Ok(Class::Named(set as u8)),
            ("banked", ..) => Ok(Class::Banked),
            ("target", ..) => Ok(Class::Target),
            _ => style(kind).map(|_| Class::Immediate).ok_or(format!("`{kind}` is not a kind of operand")),
        }
    }

    fn attribute(&mut self, field: &mut Field, attribute: &str) -> Result<(), String> {
        let small =
            |text| number(text).and_then(|n| if n < 128 { Ok(n as u8) } else { Err(format!("{n} is too large")) });
        match attribute.split_once('=').unwrap_or((attribute, "")) {
            ("write", "") => (field.is_read, field.is_written) = (false, true),
            ("update", "") => field.is_written = true,
            ("implied", "") => {}
            ("inverted", "") => field.is_inverted = true,
            ("size", size) => field.size = small(size)?,
            ("below", limit) => field.limit = Some(number(limit)?.try_into().map_err(|_| "a limit is at most 255")?),
            ("shift", shift) => field.shift = small(shift)?,
            ("neg", bit) => field.neg = Some(small(bit)?),
            ("abs", bit) => field.abs = Some(small(bit)?),
            ("not", bit) => field.not = Some(small(bit)?),
            ("reuse", bit) => field.reuse = Some(small(bit)?),
            ("bank", bits) => field.bank = self.source.bits(bits)?,
            ("select", group) => {
                let (entries, bits) = group.split_once('@').map_or((group, None), |(list, bits)| (list, Some(bits)));
                field.selector = Some(self.group(entries, bits)?);
            }
            _ => field.bits = self.source.bits(attribute)?,
        }
        Ok(())
    }

    /// Reads tests that must all hold, and more such lists after each `or`.
    pub fn condition(&self, words: &[&str]) -> Result<Vec<&'static [Test]>, String> {
        let all = |tests: &[&str]| tests.iter().map(|test| self.test(test)).collect::<Result<Vec<_>, _>>();
        words.split(|word| *word == "or").map(|tests| Ok(&*all(tests)?.leak())).collect()
    }

    fn test(&self, text: &str) -> Result<Test, String> {
        match (text.split_once("!="), text.split_once('=')) {
            (Some((bits, value)), _) => self.constant(bits, value).map(|(mask, bits)| Test::Differs { mask, bits }),
            (_, Some((bits, "power"))) => Ok(Test::PowerOfTwo { mask: self.source.bits(bits)?.mask() }),
            (_, Some((bits, value))) => self.constant(bits, value).map(|(mask, bits)| Test::Equals { mask, bits }),
            _ if text == "never" => Ok(Test::Differs { mask: 0, bits: 0 }),
            _ if text == "lossless" => Ok(Test::Lossless),
            _ => Err(format!("`{text}` is not a test")),
        }
    }
}
