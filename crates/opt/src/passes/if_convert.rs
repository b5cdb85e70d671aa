//! Replaces small constructs of pure instructions by selects, and brings others closer to a form that can be predicated.

use weftc_ir::{Alu, Op, Result, Type, Value};

use super::early_exit::EarlyExit;
use super::flatten::Flattener;
use crate::code::Code;
use crate::copy::{Copier, Pass};
use crate::pipeline::Unit;

/// The most that a construct's instructions and selects may cost, in simple instructions.
const BUDGET: usize = 14;

pub fn run(unit: &mut Unit) -> Result<()> {
    let any = unit
        .code
        .body
        .iter()
        .any(|&value| is_convertible(&unit.code, value) || EarlyExit::find(&unit.code, value).is_some());
    if any { unit.rewrite(&mut IfConvert) } else { Ok(()) }
}

fn is_convertible(code: &Code, construct: Value) -> bool {
    if !matches!(code[construct].op, Op::If | Op::Block) {
        return false;
    }
    let (span, mut cost) = (code.extent(construct), 0);
    for &value in &code.body[span.open..span.end] {
        cost += match code[value].op {
            Op::Block | Op::If => {
                let selects = code.jumps(value).count().saturating_sub(1) * code.results_of(value).len();
                selects + usize::from(value != construct)
            }
            Op::Break(target) if target == construct || code.is_inside(target, construct) => 0,
            Op::Else | Op::End | Op::Unreachable | Op::Result | Op::Pack | Op::Extract(_) => 0,
            Op::Alu(Alu::UDiv | Alu::URem | Alu::SDiv | Alu::SRem | Alu::FDiv | Alu::FSqrt) => return false,
            Op::Alu(alu) if alu.is_approximate() => 3,
            Op::Alu(_) => 1 + usize::from(code[value].ty == Type::B64),
            _ => return false,
        };
        if cost > BUDGET {
            return false;
        }
    }
    true
}

struct IfConvert;

impl Pass for IfConvert {
    fn visit(&mut self, copier: &mut Copier, value: Value) {
        if is_convertible(copier.source, value) {
            Flattener::whole(copier, value);
        } else if let Some(early_exit) = EarlyExit::find(copier.source, value) {
            early_exit.emit(copier, self, value);
        } else {
            copier.copy(self, value);
        }
    }
}
