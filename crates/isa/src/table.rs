//! The static form of an instruction table.

use crate::{Bits, Dialect};

/// The most operands that a form may have.
pub const MAX_OPERANDS: usize = 12;

/// One generation of an instruction set.
#[derive(Debug)]
pub struct Table {
    pub target: &'static str,
    pub vocabulary: &'static Vocabulary,
    /// The forms of each opcode, in the order in which the encoder tries them.
    pub forms: &'static [&'static [&'static Form]],
    /// The bits that every form fixes.
    pub key_mask: u128,
    /// All forms, sorted by those bits.
    pub by_key: &'static [&'static Form],
}

/// The names that all generations share, so that their numbers mean the same in each.
#[derive(Debug)]
pub struct Vocabulary {
    pub opcodes: &'static [Mnemonic],
    /// Modifier `n` is entry `n - 1`; zero ends a packed list.
    pub modifiers: &'static [&'static str],
    pub files: &'static [RegisterFile],
    pub name_sets: &'static [NameSet],
}

#[derive(Debug)]
pub struct Mnemonic {
    pub name: &'static str,
    pub description: &'static str,
}

#[derive(Debug)]
pub struct RegisterFile {
    pub prefix: &'static str,
    /// How many registers can be written.
    pub count: u16,
    /// The name of register number `count`, which is a constant, if the file has one.
    pub constant: Option<&'static str>,
    /// The sign that inverts a register.
    pub not: char,
}

/// Numbers that are written as names, such as special registers.
#[derive(Debug)]
pub struct NameSet {
    pub name: &'static str,
    pub entries: &'static [(&'static str, u16)],
}

/// One encoding of an opcode.
#[derive(Debug, PartialEq)]
pub struct Form {
    pub opcode: u16,
    pub bytes: u8,
    /// A word has this form if it equals `bits` under `mask` and its groups have known values.
    pub mask: u128,
    /// The word before any operand or modifier is put in.
    pub bits: u128,
    /// Every bit that has a meaning or may hold anything.
    pub defined: u128,
    /// The operands' [`Class::code`]s, the first in the lowest bits.
    pub signature: u64,
    pub groups: &'static [&'static Group],
    pub operands: &'static [&'static Field],
    pub syntax: &'static [Piece],
    /// Holds for the words of this form that the hardware refuses.
    pub forbidden: Condition,
}

/// Modifiers that exclude each other.
#[derive(Debug, PartialEq)]
pub struct Group {
    pub mask: u128,
    /// Longer lists come first.
    pub entries: &'static [Entry],
    /// The entry that applies when none is named.
    pub default: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// Modifier numbers, a byte each, the first in the lowest.
    pub modifiers: u64,
    pub bits: u128,
}

/// An operand of a form.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: &'static str,
    pub class: Class,
    pub style: Style,
    /// Empty for an implied operand, which is zero or its file's constant.
    pub bits: Bits,
    pub bank: Bits,
    /// The field holds the value shifted right by this.
    pub shift: u8,
    /// Length in registers or words, which is also the alignment.
    pub size: u8,
    /// The field holds only numbers below this.
    pub limit: Option<u8>,
    pub is_read: bool,
    pub is_written: bool,
    pub neg: Option<u8>,
    pub abs: Option<u8>,
    pub not: Option<u8>,
    /// An implied operand that is the inverse of its file's constant.
    pub is_inverted: bool,
    /// The bit, outside the form, that keeps this operand in a cache.
    pub reuse: Option<u8>,
    pub selector: Option<&'static Group>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Immediate,
    /// An offset into a numbered bank of memory.
    Banked,
    /// An address, held relative to the next instruction.
    Target,
    /// A member of this [`NameSet`].
    Named(u8),
    /// A register of this [`RegisterFile`].
    Register(u8),
}

impl Class {
    pub(crate) const CODE_BITS: usize = 5;

    fn code(self) -> u64 {
        match self {
            Class::Immediate => 1,
            Class::Banked => 2,
            Class::Target => 3,
            Class::Named(_) => 4,
            Class::Register(file) => 5 + u64::from(file),
        }
    }

    pub(crate) fn signature(classes: impl DoubleEndedIterator<Item = Class>) -> u64 {
        classes.rev().fold(0, |signature, class| signature << Self::CODE_BITS | class.code())
    }
}

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// As its class suggests.
    Natural,
    Hex,
    SignedHex,
    Decimal,
    F16,
    /// Two halves, the upper first.
    F16Pair,
    F32,
    /// The upper 32 bits of a double.
    F64Upper,
    /// Only the bank of a banked operand.
    Bank,
}

/// A part of a form's assembly syntax.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(&'static str),
    Modifiers(u8),
    Operand(u8, Style),
    /// The first branch whose condition holds, if any.
    Choice(&'static [Branch]),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub condition: Condition,
    pub syntax: &'static [Piece],
}

/// Holds if all tests of one of the lists do.
pub type Condition = &'static [&'static [Test]];

/// A test of the bits of a word under a mask.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    Equals {
        mask: u128,
        bits: u128,
    },
    Differs {
        mask: u128,
        bits: u128,
    },
    PowerOfTwo {
        mask: u128,
    },
    /// Holds when the text must keep what the vendor's syntax drops.
    Lossless,
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub class: Class,
    /// A register's number, an immediate, a byte offset or an address.
    pub number: i64,
    pub bank: u8,
    pub neg: bool,
    pub abs: bool,
    pub not: bool,
    /// A modifier's number, or zero.
    pub selector: u8,
}

pub(crate) fn holds(condition: Condition, word: u128, dialect: Dialect) -> bool {
    let passes = |test: &Test| match *test {
        Test::Equals { mask, bits } => word & mask == bits,
        Test::Differs { mask, bits } => word & mask != bits,
        Test::PowerOfTwo { mask } => (word & mask).is_power_of_two(),
        Test::Lossless => dialect == Dialect::Lossless,
    };
    condition.iter().any(|tests| tests.iter().all(passes))
}

impl Group {
    pub fn entry_in(&self, word: u128) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.bits == word & self.mask)
    }
}

impl Entry {
    /// The number of bits that `modifiers` takes.
    pub(crate) fn packed_width(&self) -> u32 {
        (64 - self.modifiers.leading_zeros()).next_multiple_of(8)
    }
}

impl Field {
    pub(crate) fn allows(&self, number: i64) -> bool {
        self.limit.is_none_or(|limit| number < i64::from(limit))
    }

    pub(crate) fn is_signed(&self) -> bool {
        self.style == Style::SignedHex || matches!(self.class, Class::Banked | Class::Target)
    }
}

impl Form {
    pub(crate) fn forbids(&self, word: u128) -> bool {
        holds(self.forbidden, word, Dialect::Vendor)
    }

    /// The modifier groups and the operands' selectors.
    pub fn all_groups(&self) -> impl Iterator<Item = &'static Group> {
        self.groups.iter().copied().chain(self.operands.iter().filter_map(|field| field.selector))
    }
}

impl Vocabulary {
    /// The names in a packed list of modifiers.
    pub fn modifier_names(&self, packed: u64) -> impl Iterator<Item = &'static str> {
        let names = self.modifiers;
        packed
            .to_le_bytes()
            .into_iter()
            .map_while(move |number| names.get(usize::from(number).checked_sub(1)?).copied())
    }

    /// What an operand is when it is implied or left out.
    pub(crate) fn neutral_number(&self, class: Class) -> i64 {
        match class {
            Class::Register(file) => self.files[usize::from(file)].count.into(),
            _ => 0,
        }
    }
}
