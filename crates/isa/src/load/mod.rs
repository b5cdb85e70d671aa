//! Reads and checks the text of an instruction table. Meant for build scripts: what it allocates is never freed.

mod ambiguity;
mod expand;
mod form;
mod item;
mod source;

use crate::{Form, Table, Vocabulary};
use source::Source;
use std::collections::HashMap;
use std::fmt;

/// A table for each target that the text names, in its order.
#[derive(Debug)]
pub struct InstructionSet {
    pub vocabulary: &'static Vocabulary,
    pub tables: Vec<Table>,
}

#[derive(Debug)]
pub struct LoadError {
    /// `FILE:LINE`.
    pub place: String,
    pub message: String,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

impl std::error::Error for LoadError {}

/// Loads (name, text) pairs as one table.
pub fn load(files: &[(&str, &str)]) -> Result<InstructionSet, LoadError> {
    let source = Source::read(files)?;
    let mut modifiers = Vec::new();
    let mut built = HashMap::new();
    let mut targets = Vec::new();
    for target in 0..source.targets.len() {
        let forms = forms_of_target(&source, target, &mut modifiers, &mut built)?;
        ambiguity::check(&forms, &source.opcodes)?;
        targets.push(forms.into_iter().map(|(_, form)| form).collect());
    }
    let vocabulary = Box::leak(Box::new(Vocabulary {
        opcodes: source.opcodes.leak(),
        modifiers: modifiers.leak(),
        files: source.files.leak(),
        name_sets: source.name_sets.leak(),
    }));
    let tables = source.targets.iter().zip(targets).map(|(name, forms)| index(name, vocabulary, forms)).collect();
    Ok(InstructionSet { vocabulary, tables })
}

/// Each form with the place that states it. `built` keeps forms by their expanded text, for the other targets.
fn forms_of_target<'a>(
    source: &'a Source,
    target: usize,
    modifiers: &mut Vec<&'static str>,
    built: &mut HashMap<String, &'static Form>,
) -> Result<Vec<(&'a str, &'static Form)>, LoadError> {
    let mut forms = Vec::new();
    for (opcode, line) in source.forms.iter().filter(|(_, line)| line.applies_to(target)) {
        let error = |message| LoadError { place: line.place.clone(), message };
        for text in expand::expand(source, target, &line.text).map_err(error)? {
            let form = match built.get(&text) {
                Some(&form) => form,
                None => {
                    let form = form::build(source, modifiers, *opcode, &text);
                    Box::leak(Box::new(form.map_err(|message| error(format!("{message}, in `{text}`")))?))
                }
            };
            built.insert(text, form);
            forms.push((line.place.as_str(), form));
        }
    }
    Ok(forms)
}

fn index(target: &'static str, vocabulary: &'static Vocabulary, mut all: Vec<&'static Form>) -> Table {
    let mut forms = vec![Vec::new(); vocabulary.opcodes.len()];
    for &form in &all {
        forms[usize::from(form.opcode)].push(form);
    }
    let forms: Vec<&[&Form]> = forms.into_iter().map(|forms| &*forms.leak()).collect();
    let key_mask = all.iter().fold(u128::MAX, |mask, form| mask & form.mask);
    all.sort_by_key(|form| form.bits & key_mask);
    Table { target, vocabulary, forms: forms.leak(), key_mask, by_key: all.leak() }
}

fn keep(text: &str) -> &'static str {
    text.to_owned().leak()
}

fn number(text: &str) -> Result<u64, String> {
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    parsed.map_err(|_| format!("`{text}` is not a number"))
}

/// Numbers a list such as `A B=4 C`: each entry follows the one before unless it says otherwise.
fn numbered<'a>(entries: impl Iterator<Item = &'a str>) -> Result<Vec<(&'a str, u64)>, String> {
    let mut next = 0;
    entries
        .map(|entry| {
            let (name, value) = match entry.split_once('=') {
                Some((name, value)) => (name, number(value)?),
                None => (entry, next),
            };
            next = value + 1;
            Ok((name, value))
        })
        .collect()
}
