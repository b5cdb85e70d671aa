//! Fuses a float multiplication into the additions that use it.

use cranelift_entity::EntityRef;
use weftc_ir::Alu::{FAdd, FFma, FMul, FNeg};
use weftc_ir::{Flags, Op, Result, Value};

use crate::code::Code;
use crate::pipeline::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let (code, target, modes) = (&mut unit.code, unit.target, unit.kernel.float_modes);
    let uses = code.use_counts();
    let mut body = Vec::with_capacity(code.body.len());
    for position in 0..code.body.len() {
        let sum = code.body[position];
        let inst = code[sum];
        if let Some([left, right]) = code.as_alu(sum, FAdd)
            && !inst.flags.contains(Flags::NO_CONTRACT)
            && (target.is_native)(Op::Alu(FFma), inst.ty, inst.ty, &modes)
            && let Some((product, negated, addend)) = [(right, left), (left, right)]
                .into_iter()
                .filter_map(|(term, addend)| product(code, term).map(|(product, negated)| (product, negated, addend)))
                .min_by_key(|(product, ..)| uses[product.index()] > 1)
        {
            let (mut a, b, flags) = (code.args(product)[0], code.args(product)[1], inst.flags | code[product].flags);
            if negated {
                a = code.function.create(Op::Alu(FNeg), inst.ty, &[a], flags, inst.location);
                body.push(a);
            }
            (code.function[sum].op, code.function[sum].flags) = (Op::Alu(FFma), flags);
            code.function.set_args(sum, &[a, b, addend]);
        }
        body.push(sum);
    }
    code.function.body = body;
    code.reindex();
    super::dead_code::remove(code);
    Ok(())
}

/// The multiplication that `term` is, and whether it is negated.
fn product(code: &Code, term: Value) -> Option<(Value, bool)> {
    let inner = code.as_alu(term, FNeg).map_or(term, |[inner]| inner);
    let fusable = code[inner].op == Op::Alu(FMul) && !code[inner].flags.contains(Flags::NO_CONTRACT);
    fusable.then_some((inner, inner != term))
}
