//! Builds a form from its expanded text, and accounts for each of its bits.

use super::item::{Items, style};
use super::source::Source;
use super::{keep, number};
use crate::bits::describe;
use crate::{Branch, Class, Field, Form, Group, MAX_OPERANDS, Piece, Test};

pub(super) fn build(
    source: &Source,
    modifiers: &mut Vec<&'static str>,
    opcode: u16,
    text: &str,
) -> Result<Form, String> {
    let mut builder = Builder {
        items: Items { source, modifiers },
        rest: text,
        width: 0,
        mask: 0,
        bits: 0,
        defined: 0,
        spare: 0,
        groups: Vec::new(),
        operands: Vec::new(),
        forbidden: Vec::new(),
    };
    match builder.pieces()? {
        (syntax, None) => builder.finish(opcode, syntax),
        (_, Some(item)) => Err(format!("`{{{item}}}` lacks its `{{if}}`")),
    }
}

struct Builder<'a> {
    items: Items<'a>,
    rest: &'a str,
    width: u64,
    mask: u128,
    bits: u128,
    defined: u128,
    /// Bits that are zero unless something claims them.
    spare: u128,
    groups: Vec<&'static Group>,
    operands: Vec<&'static Field>,
    forbidden: Vec<&'static [Test]>,
}

impl<'a> Builder<'a> {
    /// Reads up to the end, or up to an item that ends a branch, which it gives too.
    fn pieces(&mut self) -> Result<(Vec<Piece>, Option<&'a str>), String> {
        let mut pieces = Vec::new();
        while let Some((text, rest)) = self.rest.split_once('{') {
            push_text(&mut pieces, text);
            let (item, rest) = rest.split_once('}').ok_or("`{` lacks its `}`")?;
            self.rest = rest;
            match item.split_whitespace().collect::<Vec<_>>()[..] {
                ["end" | "else" | "elif", ..] => return Ok((pieces, Some(item))),
                ref words => pieces.extend(self.item(words)?),
            }
        }
        push_text(&mut pieces, std::mem::take(&mut self.rest));
        Ok((pieces, None))
    }

    fn item(&mut self, words: &[&str]) -> Result<Option<Piece>, String> {
        let source = self.items.source;
        match *words {
            ["if", ref condition @ ..] => return self.choice(condition).map(Some),
            ["optional"] => return self.optional().map(Some),
            ["forbid", ref condition @ ..] => self.forbidden.extend(self.items.condition(condition)?),
            ["width", width] => self.width = number(width)?,
            ["spare", bits] => self.spare |= source.bits(bits)?.mask(),
            ["external", bits] => self.claim(source.bits(bits)?.mask())?,
            [entries, ref bits @ ..] if entries.starts_with('.') && bits.len() < 2 => {
                let group = self.items.group(&entries[1..], bits.first().copied())?;
                self.claim(group.mask)?;
                self.groups.push(group);
                return Ok(Some(Piece::Modifiers(self.groups.len() as u8 - 1)));
            }
            [first, ..] if first.contains(['=', '~']) => words.iter().try_for_each(|word| self.constant(word))?,
            [name] => return self.mention(name, None).map(Some),
            [name, "as", shown] => return self.mention(name, Some(shown)).map(Some),
            [name, kind, ref attributes @ ..] => return self.operand(name, kind, attributes),
            [] => {}
        }
        Ok(None)
    }

    fn claim(&mut self, mask: u128) -> Result<(), String> {
        if self.defined & mask != 0 {
            return Err(format!("fields overlap in bits {}", describe(self.defined & mask)));
        }
        self.defined |= mask;
        Ok(())
    }

    /// `BITS=N` identifies the form. `BITS~N` is written, but the hardware ignores it.
    fn constant(&mut self, text: &str) -> Result<(), String> {
        let (bits, value) = text.split_once(['=', '~']).ok_or_else(|| format!("`{text}` lacks a value"))?;
        let (mask, bits) = self.items.constant(bits, value)?;
        self.bits |= bits;
        self.mask |= if text.contains('=') { mask } else { 0 };
        self.claim(mask)
    }

    fn operand(&mut self, name: &str, kind: &str, attributes: &[&str]) -> Result<Option<Piece>, String> {
        let shown: Vec<&str> = attributes.iter().copied().filter(|word| *word != "hidden").collect();
        let field = self.items.field(name, kind, &shown)?;
        if field.bits.is_empty() != attributes.contains(&"implied") {
            return Err(format!("operand `{name}` must have bits or be implied"));
        }
        let flags = [field.neg, field.abs, field.not].map(|bit| bit.map_or(0, |bit| 1 << bit));
        let parts = [field.bits.mask(), field.bank.mask(), field.selector.map_or(0, |group| group.mask)];
        flags.into_iter().chain(parts).try_for_each(|mask| self.claim(mask))?;
        let is_shown = !field.bits.is_empty() && shown.len() == attributes.len();
        let piece = Piece::Operand(self.operands.len() as u8, field.style);
        self.operands.push(Box::leak(Box::new(field)));
        Ok(is_shown.then_some(piece))
    }

    fn mention(&self, name: &str, shown: Option<&str>) -> Result<Piece, String> {
        let position = self.operands.iter().position(|field| field.name == name);
        let position = position.ok_or_else(|| format!("there is no operand `{name}`"))?;
        let style = shown.map_or(Some(self.operands[position].style), style).ok_or("`as` needs a style")?;
        Ok(Piece::Operand(position as u8, style))
    }

    fn choice(&mut self, condition: &[&str]) -> Result<Piece, String> {
        let mut condition = self.items.condition(condition)?;
        let mut branches = Vec::new();
        loop {
            let (syntax, end) = self.pieces()?;
            branches.push(Branch { condition: condition.leak(), syntax: syntax.leak() });
            match end.ok_or("`{if}` lacks its `{end}`")?.split_whitespace().collect::<Vec<_>>()[..] {
                ["else" | "elif", ref tests @ ..] => condition = self.items.condition(tests)?,
                _ => return Ok(Piece::Choice(branches.leak())),
            }
        }
    }

    /// Text that is shown only if one of its operands is not neutral.
    fn optional(&mut self) -> Result<Piece, String> {
        let (syntax, Some("end")) = self.pieces()? else { return Err("`{optional}` lacks its `{end}`".into()) };
        let mut condition: Vec<&[Test]> = Vec::new();
        for piece in &syntax {
            let &Piece::Operand(position, _) = piece else { continue };
            let field = self.operands[usize::from(position)];
            let neutral = match field.class {
                Class::Register(file) => self.items.source.files[usize::from(file)].count,
                _ => 0,
            };
            let mask = field.bits.mask() | field.not.map_or(0, |bit| 1 << bit);
            condition.push(vec![Test::Differs { mask, bits: field.bits.place(neutral.into()) }].leak());
        }
        Ok(Piece::Choice(vec![Branch { condition: condition.leak(), syntax: syntax.leak() }].leak()))
    }

    fn finish(self, opcode: u16, syntax: Vec<Piece>) -> Result<Form, String> {
        if !(8..=128).contains(&self.width) || !self.width.is_multiple_of(8) {
            return Err("the form needs a `{width}` of 1 to 16 whole bytes".into());
        }
        let all = u128::MAX >> (128 - self.width);
        if self.defined & !all != 0 {
            return Err(format!("bits {} lie beyond the width", describe(self.defined & !all)));
        }
        if all & !self.defined & !self.spare != 0 {
            return Err(format!("bits {} are left undefined", describe(all & !self.defined & !self.spare)));
        }
        if self.operands.len() > MAX_OPERANDS {
            return Err(format!("a form has at most {MAX_OPERANDS} operands"));
        }
        if self.groups.iter().map(|group| group.entries[0].packed_width()).sum::<u32>() > 64 {
            return Err("a form takes at most 8 modifiers at once".into());
        }
        Ok(Form {
            opcode,
            bytes: (self.width / 8) as u8,
            mask: self.mask,
            bits: self.bits,
            defined: self.defined,
            signature: Class::signature(self.operands.iter().map(|field| field.class)),
            groups: self.groups.leak(),
            operands: self.operands.leak(),
            syntax: syntax.leak(),
            forbidden: self.forbidden.leak(),
        })
    }
}

fn push_text(pieces: &mut Vec<Piece>, text: &str) {
    match pieces.last_mut() {
        _ if text.is_empty() => {}
        Some(Piece::Text(before)) => *before = keep(&format!("{before}{text}")),
        _ => pieces.push(Piece::Text(keep(text))),
    }
}
