//! Reads the rules' text. It is part of the program, so a mistake in it panics, and the tests see that.

use weftc_ir::{Alu, Flags};

use super::{Rule, Tree};
use crate::emit::Operand;

pub fn rules(text: &'static str) -> impl Iterator<Item = Rule> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(rule)
}

fn rule(text: &'static str) -> Rule {
    let words = &mut text.split([' ', '(', ')', ',']).filter(|word| !matches!(*word, "" | "=>"));
    let (pattern, replacement) = (tree(words), tree(words));
    let heads = pattern.operand_heads();
    let mut rule = Rule { pattern, replacement, guard: None, disturbs: Flags::empty(), flushes: false, heads };
    while let Some(word) = words.next() {
        match word {
            "if" => rule.guard = Some(tree(words)),
            "disturbs" => {}
            "nan" => rule.disturbs |= Flags::KEEP_NAN,
            "inf" => rule.disturbs |= Flags::KEEP_INF,
            "zero" => rule.disturbs |= Flags::KEEP_SIGNED_ZERO,
            "rounding" => rule.disturbs |= Flags::KEEP_ROUNDING,
            "flush" => rule.flushes = true,
            _ => panic!("unexpected `{word}` in the rule `{text}`"),
        }
    }
    rule
}

/// Each operation has a fixed number of operands, so the parentheses are only for people.
fn tree(words: &mut impl Iterator<Item = &'static str>) -> Tree {
    let word = words.next().expect("a rule is complete");
    match word.as_bytes() {
        &[letter @ b'a'..=b'd'] => Tree::Any(letter - b'a'),
        &[letter @ b'A'..=b'D'] => Tree::Constant(letter - b'A'),
        b"true" | b"false" => Tree::Condition(word == "true"),
        b"width" => Tree::Width,
        [b'-' | b'0'..=b'9', ..] => Tree::Number(match word.parse::<i64>() {
            Ok(integer) => Operand::Integer(integer as u64),
            Err(_) => Operand::Float(word.parse().expect("a rule's numbers are well formed")),
        }),
        _ => {
            let alu = *Alu::ALL.iter().find(|alu| alu.name() == word).expect("a rule's operations exist");
            Tree::Operation(alu, (0..alu.arity()).map(|_| tree(words)).collect())
        }
    }
}
