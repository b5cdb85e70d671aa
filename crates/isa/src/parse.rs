//! From assembly text to a word, by trying the syntax of each of the mnemonic's forms.

use crate::float_text::{F16, F32, F64_UPPER, Format};
use crate::{Class, EncodeError, Field, Form, Group, MAX_OPERANDS, Piece, Style, Table, Value};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// A byte offset into the text.
    pub offset: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ParseError {}

impl Table {
    /// Assembles one instruction that will lie at `address`. `label` gives the address of a name.
    pub fn parse(
        &self,
        text: &str,
        address: u64,
        label: &dyn Fn(&str) -> Option<u64>,
    ) -> Result<(&'static Form, u128), ParseError> {
        let (offset, opcode) = self.mnemonic(text)?;
        let mut parser = Parser { table: self, text, address, label, furthest: 0, expected: Vec::new(), misfit: None };
        for &form in self.forms[opcode] {
            if let Some(word) = parser.pieces(form.syntax, None, Draft::new(self, form)) {
                return Ok((form, word));
            }
        }
        Err(match parser.misfit {
            Some(error) => error,
            None if parser.expected.is_empty() => {
                ParseError { offset, message: format!("{} lacks this instruction", self.target) }
            }
            None => {
                ParseError { offset: parser.furthest, message: format!("expected {}", parser.expected.join(" or ")) }
            }
        })
    }

    /// The offset and number of the first word that is a mnemonic, which a guard may precede.
    fn mnemonic(&self, text: &str) -> Result<(usize, usize), ParseError> {
        let starts =
            text.char_indices().filter(|&(at, c)| is_word(c) && (at == 0 || text[..at].ends_with(char::is_whitespace)));
        let (offset, name) = starts.map(|(at, _)| (at, word_at(&text[at..]))).next().unwrap_or((0, text));
        let opcode = self.vocabulary.opcodes.iter().position(|opcode| opcode.name == name);
        opcode
            .map(|opcode| (offset, opcode))
            .ok_or_else(|| ParseError { offset, message: format!("`{name}` is not an instruction") })
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn word_at(text: &str) -> &str {
    &text[..text.find(|c| !is_word(c)).unwrap_or(text.len())]
}

/// What has been read so far, by one guess at the form and at its optional parts.
#[derive(Clone, Copy)]
struct Draft {
    form: &'static Form,
    at: usize,
    bits: u128,
    /// Each operand with its offset in the text.
    operands: [(Value, usize); MAX_OPERANDS],
}

impl Draft {
    fn new(table: &Table, form: &'static Form) -> Draft {
        let mut operands = [(Value::default(), 0); MAX_OPERANDS];
        for ((value, _), field) in operands.iter_mut().zip(form.operands) {
            let selector =
                field.selector.filter(|group| group.mask == 0).map_or(0, |group| group.entries[0].modifiers as u8);
            *value =
                Value { class: field.class, number: table.vocabulary.neutral_number(field.class), selector, ..*value };
        }
        Draft { form, at: 0, bits: form.bits, operands }
    }
}

/// The pieces that follow the list being read.
struct Then<'a>(&'a [Piece], Option<&'a Then<'a>>);

struct Parser<'a> {
    table: &'a Table,
    text: &'a str,
    address: u64,
    label: &'a dyn Fn(&str) -> Option<u64>,
    /// The furthest that any guess got, and what would have let it go on.
    furthest: usize,
    expected: Vec<String>,
    /// Why the first guess that read all of the text has no encoding.
    misfit: Option<ParseError>,
}

impl<'a> Parser<'a> {
    fn pieces(&mut self, pieces: &[Piece], then: Option<&Then>, mut draft: Draft) -> Option<u128> {
        let Some((piece, rest)) = pieces.split_first() else {
            return match then {
                Some(&Then(pieces, then)) => self.pieces(pieces, then, draft),
                None => self.finish(draft),
            };
        };
        match *piece {
            Piece::Text(text) => text.split_whitespace().try_for_each(|text| self.require(&mut draft.at, text))?,
            Piece::Modifiers(group) => {
                draft.bits |= self.entry(&mut draft.at, draft.form.groups[usize::from(group)])?.1
            }
            Piece::Operand(position, style) => self.operand(&mut draft, position.into(), style)?,
            Piece::Choice(branches) => {
                let after = Then(rest, then);
                if let Some(word) = branches.iter().find_map(|branch| self.pieces(branch.syntax, Some(&after), draft)) {
                    return Some(word);
                }
            }
        }
        self.pieces(rest, then, draft)
    }

    fn finish(&mut self, mut draft: Draft) -> Option<u128> {
        if !self.rest(&mut draft.at).is_empty() {
            return self.expect(draft.at, "the end of the instruction");
        }
        for (field, (value, offset)) in draft.form.operands.iter().zip(draft.operands) {
            match self.table.encode_operand(field, &value, self.address + u64::from(draft.form.bytes)) {
                Ok(bits) => draft.bits |= bits,
                Err(problem) => {
                    self.misfit.get_or_insert(ParseError { offset, message: format!("this operand {problem}") });
                    return None;
                }
            }
        }
        if draft.form.forbids(draft.bits) {
            self.misfit.get_or_insert(ParseError { offset: 0, message: EncodeError::Forbidden.to_string() });
            return None;
        }
        Some(draft.bits)
    }

    fn expect<T>(&mut self, at: usize, what: impl fmt::Display) -> Option<T> {
        if at > self.furthest {
            (self.furthest, self.expected) = (at, Vec::new());
        }
        if at == self.furthest && !self.expected.contains(&what.to_string()) {
            self.expected.push(what.to_string());
        }
        None
    }

    /// Skips spaces and gives the text from there.
    fn rest(&self, at: &mut usize) -> &'a str {
        let rest = self.text[*at..].trim_start();
        *at = self.text.len() - rest.len();
        rest
    }

    fn accept(&self, at: &mut usize, text: &str) -> bool {
        let is_there = self.rest(at).starts_with(text);
        *at += if is_there { text.len() } else { 0 };
        is_there
    }

    fn accept_word(&self, at: &mut usize, text: &str) -> bool {
        self.rest(at).strip_prefix(text).is_some_and(|after| !after.starts_with(is_word)) && self.accept(at, text)
    }

    fn require(&mut self, at: &mut usize, text: &str) -> Option<()> {
        if self.accept(at, text) { Some(()) } else { self.expect(*at, format_args!("`{text}`")) }
    }

    /// The modifiers and bits of the entry that the text names, or else of the default.
    fn entry(&mut self, at: &mut usize, group: &Group) -> Option<(u64, u128)> {
        for entry in group.entries.iter().filter(|entry| entry.modifiers != 0) {
            let text: String =
                self.table.vocabulary.modifier_names(entry.modifiers).flat_map(|name| [".", name]).collect();
            if self.accept_word(at, &text) {
                return Some((entry.modifiers, entry.bits));
            }
            if group.default.is_none() || self.rest(at).starts_with('.') {
                self.expect::<()>(*at, format_args!("`{text}`"));
            }
        }
        group.default.map(|index| group.entries[usize::from(index)]).map(|entry| (entry.modifiers, entry.bits))
    }

    fn operand(&mut self, draft: &mut Draft, position: usize, style: Style) -> Option<()> {
        let (field, at) = (draft.form.operands[position], &mut draft.at);
        let (value, offset) = &mut draft.operands[position];
        self.rest(at);
        *offset = *at;
        if style != Style::Natural || !matches!(field.class, Class::Register(_) | Class::Banked) {
            return self.bare_operand(at, field, style, value);
        }
        value.not = self.accept(at, "!") || self.accept(at, "~");
        value.neg = self.accept(at, "-");
        value.abs = self.accept(at, "|");
        self.bare_operand(at, field, style, value)?;
        let is_closed = !value.abs || self.accept(at, "|");
        if let Some(bit) = field.reuse.filter(|_| self.accept_word(at, ".reuse")) {
            draft.bits |= 1 << bit;
        }
        if let Some(group) = field.selector.filter(|group| group.mask != 0) {
            value.selector = self.entry(at, group)?.0 as u8;
        }
        if is_closed { Some(()) } else { self.require(at, "|") }
    }

    fn bare_operand(&mut self, at: &mut usize, field: &Field, style: Style, value: &mut Value) -> Option<()> {
        value.number = match (style, field.class) {
            (Style::Natural, Class::Register(file)) => self.register(at, file)?,
            (Style::Natural, Class::Named(set)) => {
                let set = &self.table.vocabulary.name_sets[usize::from(set)];
                let entry = set.entries.iter().find(|(name, _)| self.accept_word(at, name));
                entry
                    .map(|&(_, number)| number.into())
                    .or_else(|| self.expect(*at, format_args!("a name of kind {}", set.name)))?
            }
            (Style::Natural, Class::Banked) => {
                self.require(at, "c[")?;
                self.bare_operand(at, field, Style::Bank, value)?;
                ["]", "["].into_iter().try_for_each(|text| self.require(at, text))?;
                self.bare_operand(at, field, Style::Hex, value)?;
                return self.require(at, "]");
            }
            (Style::Natural, _) if self.rest(at).starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') => {
                let name = word_at(self.rest(at));
                let address = (self.label)(name).or_else(|| self.expect(*at, "a label that is defined"))?;
                *at += name.len();
                address as i64
            }
            (Style::Bank, _) => return self.integer(at).map(|bank| value.bank = bank.try_into().unwrap_or(u8::MAX)),
            // An unsigned spelling of a signed field.
            (Style::Hex, _) if field.is_signed() => {
                match (self.integer(at)?, field.bits.width() + u32::from(field.shift)) {
                    (number, width) if number >> (width - 1) == 1 => number - (1 << width),
                    (number, _) => number,
                }
            }
            (Style::Natural | Style::Hex | Style::SignedHex | Style::Decimal, _) => self.integer(at)?,
            (Style::F16, _) => self.float(at, F16)?,
            (Style::F32, _) => self.float(at, F32)?,
            (Style::F64Upper, _) => self.float(at, F64_UPPER)?,
            (Style::F16Pair, _) => {
                let upper = self.float(at, F16)?;
                self.require(at, ",")?;
                upper << 16 | self.float(at, F16)?
            }
        };
        Some(())
    }

    fn register(&mut self, at: &mut usize, file: u8) -> Option<i64> {
        let file = &self.table.vocabulary.files[usize::from(file)];
        let name = word_at(self.rest(at));
        let numbered =
            name.strip_prefix(file.prefix).and_then(|digits| digits.parse().ok()).filter(|&n| n < file.count);
        let Some(number) = numbered.or((file.constant == Some(name)).then_some(file.count)) else {
            return self.expect(*at, format_args!("a register from {0}0 to {0}{1}", file.prefix, file.count - 1));
        };
        *at += name.len();
        Some(number.into())
    }

    fn integer(&mut self, at: &mut usize) -> Option<i64> {
        let mut end = *at;
        let sign = if self.accept(&mut end, "-") { -1 } else { 1 };
        let digits = word_at(self.rest(&mut end));
        let parsed = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| i64::from_str_radix(digits, 16));
        let number = parsed.ok().or_else(|| self.expect(*at, "an integer"))?;
        *at = end + digits.len();
        Some(sign * number)
    }

    fn float(&mut self, at: &mut usize, format: Format) -> Option<i64> {
        let rest = self.rest(at);
        let text = &rest[..rest.find(|c| !is_word(c) && !"+-.()".contains(c)).unwrap_or(rest.len())];
        let bits = format.parse(text).or_else(|| self.expect(*at, "a floating-point number"))?;
        *at += text.len();
        Some(bits.into())
    }
}
