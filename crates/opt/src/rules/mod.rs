//! Applies the rewrite rules of `rules.txt`.

mod parse;

use std::sync::LazyLock;

use weftc_ir::float::Denormals;
use weftc_ir::{Alu, Flags, Function, Op, Signature, Type, Value};

use crate::emit::{Emitter, Operand};

enum Tree {
    Any(u8),
    Constant(u8),
    Number(Operand),
    Condition(bool),
    /// The number of bits in the result.
    Width,
    Operation(Alu, Vec<Tree>),
}

/// What kind of instruction a value is, as one bit, so that most rules fail without walking their pattern.
type Head = u128;
const CONSTANT: Head = 1 << 126;
const OTHER: Head = 1 << 127;
/// A constant that is zero or all ones has one of these too.
const ZERO: Head = 1 << 125;
const ALL_ONES: Head = 1 << 124;

struct Rule {
    pattern: Tree,
    replacement: Tree,
    guard: Option<Tree>,
    disturbs: Flags,
    flushes: bool,
    /// Each must be the head of some operand.
    heads: Head,
}

/// The rules for each operation.
static RULES: LazyLock<Vec<Vec<Rule>>> = LazyLock::new(|| {
    let mut by_root: Vec<Vec<Rule>> = Alu::ALL.iter().map(|_| Vec::new()).collect();
    for rule in parse::rules(include_str!("rules.txt")) {
        let Tree::Operation(root, _) = rule.pattern else { panic!("a pattern is an operation") };
        by_root[root as usize].push(rule);
    }
    by_root
});

impl Tree {
    /// The emitter has put such an operand of a commutative operation on the right.
    fn is_constant(&self) -> bool {
        !matches!(self, Self::Any(_) | Self::Operation(..))
    }

    fn operand_heads(&self) -> Head {
        let Self::Operation(_, operands) = self else { return 0 };
        operands.iter().fold(0, |heads, operand| match operand {
            Self::Any(_) => heads,
            Self::Operation(alu, _) => heads | 1 << *alu as u32,
            Self::Number(Operand::Integer(0)) | Self::Condition(false) => heads | ZERO,
            Self::Number(Operand::Integer(u64::MAX)) | Self::Condition(true) => heads | ALL_ONES,
            _ => heads | CONSTANT,
        })
    }
}

#[derive(Clone, Copy)]
struct Match {
    bound: [Option<Value>; 4],
    /// Of all matched instructions together.
    flags: Flags,
}

impl Match {
    fn operands(self, function: &Function, alu: Alu, trees: &[Tree], args: &[Value]) -> Option<Self> {
        let in_order = |swap: usize| {
            let arg = |index: usize| args[if index < 2 { index ^ swap } else { index }];
            trees.iter().enumerate().try_fold(self, |found, (index, tree)| found.value(function, tree, arg(index)))
        };
        in_order(0).or_else(|| if alu.is_commutative() && !trees[1].is_constant() { in_order(1) } else { None })
    }

    fn value(mut self, function: &Function, tree: &Tree, value: Value) -> Option<Self> {
        let inst = &function[value];
        let matches = match (tree, inst.op) {
            (&Tree::Any(name), _) | (&Tree::Constant(name), Op::Const(_)) => {
                *self.bound[usize::from(name)].get_or_insert(value) == value
            }
            (&Tree::Number(Operand::Integer(number)), Op::Const(bits)) => bits == number & inst.ty.mask(),
            (&Tree::Number(Operand::Float(number)), Op::Const(bits)) => {
                inst.ty.float_format()?.value(bits).to_bits() == number.to_bits()
            }
            (&Tree::Condition(holds), Op::Const(bits)) => inst.ty == Type::B1 && holds == (bits != 0),
            (Tree::Operation(alu, trees), Op::Alu(found)) if *alu == found => {
                self.flags |= inst.flags;
                return self.operands(function, found, trees, function.args(value));
            }
            _ => false,
        };
        matches.then_some(self)
    }

    /// `ty` is the width of the rule's result.
    fn build(&self, e: &mut Emitter, tree: &Tree, ty: Type) -> Operand {
        match tree {
            &Tree::Any(name) | &Tree::Constant(name) => self.bound[usize::from(name)].expect("a bound name").into(),
            &Tree::Number(number) => number,
            &Tree::Condition(holds) => Operand::Integer(holds.into()),
            Tree::Width => ty.bits().into(),
            Tree::Operation(alu, trees) => {
                let mut operands = [Operand::Integer(0); 3];
                for (operand, tree) in operands.iter_mut().zip(trees) {
                    *operand = self.build(e, tree, ty);
                }
                e.build(*alu, ty, &operands[..trees.len()]).into()
            }
        }
    }
}

impl Rule {
    fn apply(&self, e: &mut Emitter, ty: Type, args: &[Value], flags: Flags) -> Option<Value> {
        let Tree::Operation(alu, trees) = &self.pattern else { return None };
        let found = Match { bound: [None; 4], flags }.operands(&e.function, *alu, trees, args)?;
        let flushing = || ty.float_format().is_some_and(|f| e.kernel.float_modes.of(f).denormals == Denormals::Flush);
        if found.flags.intersects(self.disturbs) || self.flushes && flushing() {
            return None;
        }
        // An oversized shift is unspecified, but what the rule makes of the bits around it must not be.
        let is_oversized = |count: Value| e.function.as_constant(count).is_some_and(|count| count >= ty.bits().into());
        if alu.signature() == Signature::Shift && is_oversized(args[1]) {
            return None;
        }
        e.with_flags(found.flags & Flags::EXACT, |e| {
            let mut value = |tree, width| {
                let operand = found.build(e, tree, ty);
                (e.operand(width, operand), e.constant(Type::B1, 1))
            };
            let allowed =
                self.guard.as_ref().map(|guard| value(guard, Type::B1)).is_none_or(|(found, yes)| found == yes);
            allowed.then(|| value(&self.replacement, ty).0)
        })
    }
}

/// The replacement that the first matching rule gives.
pub fn apply(e: &mut Emitter, alu: Alu, ty: Type, args: &[Value], flags: Flags) -> Option<Value> {
    let heads = args.iter().fold(0, |heads, &arg| match e.function[arg].op {
        Op::Const(0) => heads | CONSTANT | ZERO,
        Op::Const(bits) if bits == e.ty(arg).mask() => heads | CONSTANT | ALL_ONES,
        Op::Const(_) => heads | CONSTANT,
        Op::Alu(alu) => heads | 1 << alu as u32,
        _ => heads | OTHER,
    });
    RULES[alu as usize].iter().filter(|rule| rule.heads & !heads == 0).find_map(|rule| rule.apply(e, ty, args, flags))
}
