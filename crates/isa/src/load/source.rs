//! The statements of a table, before rules are expanded.

use super::{LoadError, keep, number, numbered};
use crate::{Bits, Mnemonic, NameSet, RegisterFile};
use std::collections::HashMap;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Source {
    pub targets: Vec<&'static str>,
    pub files: Vec<RegisterFile>,
    pub name_sets: Vec<NameSet>,
    pub opcodes: Vec<Mnemonic>,
    pub rules: HashMap<String, Rule>,
    pub forms: Vec<(u16, Line)>,
    fields: HashMap<String, Bits>,
    open: Option<Open>,
}

pub(super) struct Rule {
    pub parameters: Vec<String>,
    pub alternatives: Vec<Line>,
}

pub(super) struct Line {
    pub place: String,
    pub text: String,
    targets: Range<usize>,
}

/// The statement that lines starting with `|` add to.
enum Open {
    Rule(String),
    Instruction { opcode: u16, head: String },
}

impl Line {
    pub fn applies_to(&self, target: usize) -> bool {
        self.targets.contains(&target)
    }
}

impl Source {
    pub fn read(files: &[(&str, &str)]) -> Result<Self, LoadError> {
        let mut source = Self::default();
        for (name, text) in files {
            let mut lines = text.lines().map(str::trim).zip(1..);
            while let Some((first, number)) = lines.next() {
                let mut line = first.to_owned();
                while line.ends_with('\\') {
                    line.pop();
                    line += lines.next().map_or("", |(next, _)| next);
                }
                let place = format!("{name}:{number}");
                source.statement(&line, &place).map_err(|message| LoadError { place, message })?;
            }
        }
        Ok(source)
    }

    fn statement(&mut self, line: &str, place: &str) -> Result<(), String> {
        let (keyword, rest) = line.split_once(' ').unwrap_or((line, ""));
        let words: Vec<&str> = rest.split_whitespace().collect();
        match (keyword, &words[..]) {
            _ if line.is_empty() || line.starts_with('#') => {}
            ("targets", names) => self.targets = names.iter().map(|name| keep(name)).collect(),
            ("file", [prefix, count, options @ ..]) => {
                let option = |key| options.iter().find_map(|option| option.strip_prefix(key));
                self.files.push(RegisterFile {
                    prefix: keep(prefix),
                    count: number(count)? as u16,
                    constant: option("constant=").map(keep),
                    not: option("not=").and_then(|sign| sign.chars().next()).unwrap_or('~'),
                });
            }
            ("names", [name, entries @ ..]) => {
                let entries = numbered(entries.iter().copied())?;
                let entries: Vec<_> = entries.into_iter().map(|(name, value)| (keep(name), value as u16)).collect();
                self.name_sets.push(NameSet { name: keep(name), entries: entries.leak() });
            }
            ("field", [name, bits]) => {
                self.fields.insert((*name).to_owned(), self.bits(bits)?);
            }
            ("rule", [_, ..]) => self.rule(rest, place)?,
            ("instruction", _) => self.instruction(rest)?,
            ("|", _) => self.alternative(rest, place)?,
            _ => return Err(format!("`{line}` is not a statement")),
        }
        Ok(())
    }

    fn rule(&mut self, text: &str, place: &str) -> Result<(), String> {
        let (head, body) = text.split_once('=').map_or((text, None), |(head, body)| (head, Some(body)));
        let mut words = head.split_whitespace().map(str::to_owned);
        let name = words.next().ok_or("a rule needs a name")?;
        if self.rules.insert(name.clone(), Rule { parameters: words.collect(), alternatives: Vec::new() }).is_some() {
            return Err(format!("rule `{name}` is defined twice"));
        }
        self.open = Some(Open::Rule(name));
        body.map_or(Ok(()), |body| self.alternative(body.trim(), place))
    }

    fn instruction(&mut self, text: &str) -> Result<(), String> {
        let parts = text.split_once(": ").and_then(|(head, description)| Some((head.split_once(" as ")?, description)));
        let ((name, format), description) = parts.ok_or("expected `instruction NAME as FORMAT: DESCRIPTION`")?;
        if self.opcodes.iter().any(|opcode| opcode.name == name) {
            return Err(format!("instruction `{name}` is defined twice"));
        }
        self.open = Some(Open::Instruction { opcode: self.opcodes.len() as u16, head: format!("<{format}>{name}") });
        self.opcodes.push(Mnemonic { name: keep(name), description: keep(description) });
        Ok(())
    }

    fn alternative(&mut self, text: &str, place: &str) -> Result<(), String> {
        let (targets, text) = match text.strip_prefix("on ").and_then(|rest| rest.split_once(':')) {
            Some((range, text)) => (self.target_range(range)?, text.trim_start()),
            None => (0..usize::MAX, text),
        };
        let line = |text| Line { place: place.to_owned(), text, targets };
        match &self.open {
            Some(Open::Rule(name)) => {
                self.rules.entry(name.clone()).and_modify(|rule| rule.alternatives.push(line(text.to_owned())));
            }
            Some(Open::Instruction { opcode, head }) => self.forms.push((*opcode, line(format!("{head}{text}")))),
            None => return Err("`|` must follow a rule or an instruction".into()),
        }
        Ok(())
    }

    fn target_range(&self, range: &str) -> Result<Range<usize>, String> {
        let (first, last) = range.split_once("..").unwrap_or((range, range));
        let position = |name: &str, open_end| match name {
            "" => Ok(open_end),
            _ => self.targets.iter().position(|target| *target == name).ok_or(format!("`{name}` is not a target")),
        };
        Ok(position(first, 0)?..position(last, self.targets.len())? + 1)
    }

    /// Reads a field's name, or runs such as `16..23+34`.
    pub fn bits(&self, text: &str) -> Result<Bits, String> {
        if let Some(&bits) = self.fields.get(text) {
            return Ok(bits);
        }
        let mut bits = Bits::default();
        for (index, run) in text.split('+').enumerate() {
            let (first, last) = run.split_once("..").unwrap_or((run, run));
            match (first.parse::<u8>(), last.parse::<u8>(), bits.0.get_mut(index)) {
                (Ok(first), Ok(last), Some(run)) if first <= last && last < 128 => *run = (first, last - first + 1),
                _ => return Err(format!("`{text}` is neither a field nor up to three runs of bits")),
            }
        }
        Ok(bits)
    }
}
