//! Moves a loop's exit test from its top to its bottom, with a copy before the loop: one branch an iteration, not two.

use weftc_ir::{Result, Unroll, Value};

use super::top_tested::TopTested;
use crate::copy::{Copier, Pass};
use crate::pipeline::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let any = unit.code.body.iter().any(|&value| TopTested::find(&unit.code, value).is_some());
    if any { unit.rewrite(&mut Rotate) } else { Ok(()) }
}

struct Rotate;

impl Pass for Rotate {
    fn visit(&mut self, copier: &mut Copier, value: Value) {
        match TopTested::find(copier.source, value).filter(|shape| !shape.body.is_empty()) {
            Some(shape) => {
                let initial = copier.args(value);
                copier.begin_block_for(value);
                self.guard(copier, &shape, &initial);
                if !copier.out.is_terminated() {
                    self.bottom_tested(copier, &shape, &initial);
                }
                copier.end(self, value);
            }
            None => copier.copy(self, value),
        }
    }
}

impl Rotate {
    fn guard(&mut self, copier: &mut Copier, shape: &TopTested, initial: &[Value]) {
        shape.enter(copier, self, initial);
        let condition = copier.get(shape.condition);
        match copier.out.known_condition(condition) {
            Some(holds) if holds == shape.exits_when => copier.region(self, shape.exit),
            Some(_) => {}
            None => copier.exit_test(condition, shape.exits_when, |copier| copier.region(self, shape.exit)),
        }
    }

    fn bottom_tested(&mut self, copier: &mut Copier, shape: &TopTested, initial: &[Value]) {
        let (source, construct) = (copier.source, shape.construct);
        let (after, (label, _)) = (copier.get(construct), copier.begin_loop(construct, Unroll::Never, initial));
        copier.set(construct, label);
        copier.range(self, shape.header.clone());
        copier.range(self, shape.body.clone());
        if !copier.out.is_terminated() {
            let next = copier.args(source.body[shape.body.end]);
            shape.enter(copier, self, &next);
            let condition = copier.get(shape.condition);
            copier.out.begin_if(condition);
            for side in [true, false] {
                if side == shape.exits_when {
                    copier.region(self, shape.exit)
                } else {
                    copier.out.restart(label, &next)
                }
                if side {
                    copier.out.begin_else();
                }
            }
            copier.out.end();
        }
        let results = copier.out.end();
        if !copier.out.is_terminated() {
            copier.out.leave(after, &results);
        }
    }
}
