//! Splits one line into words, and makes errors that point at them.

use std::fmt::Display;
use std::str::FromStr;

use super::names::Named;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Line<'t> {
    text: &'t str,
    number: usize,
    /// Where the last word taken starts and ends.
    start: usize,
    end: usize,
}

impl<'t> Line<'t> {
    pub fn new(text: &'t str, number: usize) -> Self {
        Self { text, number, start: 0, end: 0 }
    }

    /// An error at the last word taken.
    pub fn error(&self, message: impl Display) -> Error {
        Error::invalid(format!("{}:{}: {message}", self.number, self.text[..self.start].chars().count() + 1))
    }

    /// The next word, or an empty one at the end of the line. Commas count as spaces.
    pub fn take(&mut self) -> &'t str {
        let is_space = |c: char| c.is_whitespace() || c == ',';
        let rest = self.text[self.end..].trim_start_matches(is_space);
        self.start = self.text.len() - rest.len();
        let length = match rest.chars().next() {
            None | Some(';') => 0,
            Some('[' | ']' | '=') => 1,
            Some('"') => quoted_length(rest),
            _ => rest.find(|c| is_space(c) || "[]=;".contains(c)).unwrap_or(rest.len()),
        };
        self.end = self.start + length;
        &rest[..length]
    }

    pub fn peek(&self) -> &'t str {
        self.clone().take()
    }

    pub fn take_if(&mut self, word: &str) -> bool {
        self.peek() == word && self.take() == word
    }

    /// Takes a word that `read` must accept.
    pub fn read<T>(&mut self, what: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Result<T> {
        let word = self.take();
        read(word).ok_or_else(|| match word {
            "" => self.error(format_args!("expected {what}, but the line ends")),
            _ => self.error(format_args!("expected {what}, found `{word}`")),
        })
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        self.read(&format!("`{word}`"), |found| (found == word).then_some(()))
    }

    pub fn finish(&mut self) -> Result<()> {
        self.read("the end of the line", |found| found.is_empty().then_some(()))
    }

    pub fn named<T: Named>(&mut self, what: &str) -> Result<T> {
        self.read(what, T::from_word)
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.read("a number", |word| word.parse().ok())
    }

    pub fn string(&mut self) -> Result<String> {
        self.read("a quoted string", |word| serde_json::from_str(word).ok())
    }

    /// Takes the rest of the line.
    pub fn rest(&mut self) -> &'t str {
        self.take();
        self.end = self.text.len();
        &self.text[self.start..]
    }
}

fn quoted_length(text: &str) -> usize {
    let mut escaped = false;
    for (index, c) in text.char_indices().skip(1) {
        if c == '"' && !escaped {
            return index + 1;
        }
        escaped = c == '\\' && !escaped;
    }
    text.len()
}
