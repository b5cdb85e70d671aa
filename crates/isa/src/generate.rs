//! Writes a loaded instruction set as Rust source.

use crate::{Field, Form, Group, InstructionSet, Table};
use std::collections::HashMap;
use std::fmt::{Debug, Write};

/// Source that defines the enums `Opcode` and `Mod`, one for each name set, and `TABLES`, a table for each target.
pub fn generate(set: &InstructionSet) -> String {
    let vocabulary = set.vocabulary;
    let opcodes = vocabulary.opcodes.iter().zip(0..).map(|(opcode, number)| (opcode.name, opcode.description, number));
    let modifiers = vocabulary.modifiers.iter().zip(1..).map(|(&name, number)| (name, name, number));
    let mut source = enumeration("Opcode", "A mnemonic.", "u16", opcodes.collect());
    source += &enumeration("Mod", "A suffix of a mnemonic or of an operand.", "u8", modifiers.collect());
    for names in vocabulary.name_sets {
        let members = names.entries.iter().map(|&(name, number)| (name, name, number)).collect();
        source += &enumeration(names.name, "The names that an operand can take.", "u16", members);
    }
    let mut statics = Statics::default();
    let tables: Vec<String> = set.tables.iter().map(|table| statics.table(table)).collect();
    let _ = write!(
        source,
        "pub(crate) use data::TABLES;\n#[allow(unused_imports)]\nmod data {{\n\
         use weftc_isa::{{*, Class::*, Piece::*, Style::*, Test::*}};\n\
         static VOCABULARY: Vocabulary = {};\npub static TABLES: [Table; {}] = [{}];\n{}}}\n",
        literal(vocabulary),
        tables.len(),
        tables.join(",\n"),
        statics.source,
    );
    source
}

fn enumeration(name: &str, summary: &str, repr: &str, members: Vec<(&str, &str, u16)>) -> String {
    let (mut variants, mut all, mut names, mut numbers) = (String::new(), String::new(), String::new(), String::new());
    for (text, description, number) in members {
        let prefix = if text.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
        let variant = format!("{prefix}{}", text.replace('.', "_"));
        let _ = writeln!(variants, "#[doc = {description:?}] {variant} = {number},");
        let _ = write!(all, "Self::{variant},");
        let _ = write!(names, "Self::{variant} => {text:?},");
        let _ = write!(numbers, "{number} => Some(Self::{variant}),");
    }
    format!(
        "#[doc = {summary:?}]\n#[allow(non_camel_case_types, clippy::upper_case_acronyms)]\n\
         #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]\n#[repr({repr})]\n\
         pub enum {name} {{\n{variants}}}\nimpl {name} {{\npub const ALL: &[Self] = &[{all}];\n\
         pub const fn name(self) -> &'static str {{ match self {{ {names} }} }}\n\
         pub const fn from_{repr}(number: {repr}) -> Option<Self> {{ match number {{ {numbers} _ => None }} }}\n}}\n"
    )
}

/// The `Debug` text of the table's types is Rust, once each list outside a string is borrowed.
fn literal(value: &(impl Debug + ?Sized)) -> String {
    let (mut source, mut in_string, mut previous) = (String::new(), false, ' ');
    for c in format!("{value:?}").chars() {
        in_string ^= c == '"' && previous != '\\';
        if c == '[' && !in_string && !source.ends_with("Bits(") {
            source.push('&');
        }
        source.push(c);
        previous = c;
    }
    source
}

/// Defines each distinct value once: forms and targets share most of their parts.
#[derive(Default)]
struct Statics {
    source: String,
    numbers: HashMap<String, usize>,
    forms: HashMap<*const Form, String>,
}

impl Statics {
    fn define(&mut self, type_name: &str, value: String) -> String {
        let next = self.numbers.len();
        let number = self.numbers.entry(format!("{type_name} = {value}")).or_insert_with_key(|definition| {
            let _ = writeln!(self.source, "static S{next}: {definition};");
            next
        });
        format!("&S{number}")
    }

    fn list<T>(&mut self, items: &[T], mut each: impl FnMut(&mut Self, &T) -> String) -> String {
        format!("&[{}]", items.iter().map(|item| each(self, item)).collect::<Vec<_>>().join(","))
    }

    fn group(&mut self, group: &Group) -> String {
        self.define("Group", literal(group))
    }

    fn field(&mut self, field: &Field) -> String {
        let selector = field.selector.map_or("None".into(), |group| format!("Some({})", self.group(group)));
        let source = literal(&Field { selector: None, ..field.clone() });
        self.define("Field", source.replace("selector: None", &format!("selector: {selector}")))
    }

    fn form(&mut self, form: &Form) -> String {
        if let Some(name) = self.forms.get(&std::ptr::from_ref(form)) {
            return name.clone();
        }
        let Form { opcode, bytes, mask, bits, defined, signature, .. } = form;
        let forbidden = literal(form.forbidden);
        let groups = self.list(form.groups, |statics, group| statics.group(group));
        let operands = self.list(form.operands, |statics, field| statics.field(field));
        let syntax = self.define(&format!("[Piece; {}]", form.syntax.len()), literal(form.syntax)[1..].to_owned());
        let source = format!(
            "Form {{ opcode: {opcode}, bytes: {bytes}, mask: {mask:#x}, bits: {bits:#x}, defined: {defined:#x}, \
             signature: {signature:#x}, groups: {groups}, operands: {operands}, syntax: {syntax}, \
             forbidden: {forbidden} }}"
        );
        let name = self.define("Form", source);
        self.forms.insert(form, name.clone());
        name
    }

    fn table(&mut self, table: &Table) -> String {
        let Table { target, key_mask, .. } = table;
        let forms = self.list(table.forms, |statics, forms| statics.list(forms, |statics, form| statics.form(form)));
        let by_key = self.list(table.by_key, |statics, form| statics.form(form));
        format!(
            "Table {{ target: {target:?}, vocabulary: &VOCABULARY, forms: {forms}, key_mask: {key_mask:#x}, by_key: {by_key} }}"
        )
    }
}
