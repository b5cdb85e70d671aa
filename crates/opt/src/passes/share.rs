//! Computes once, before a branch, what that branch and the code soon after it both compute.
//!
//! Value numbering cannot do this, because the first value is out of scope. Runs of guarded accesses need it most:
//! each repeats its neighbour's address.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use weftc_ir::{Op, Result, Value};

use crate::code::Code;
use crate::emit::{Key, key};
use crate::pipeline::Unit;

/// A value is not kept alive across more instructions than this.
const MAX_DISTANCE: usize = 160;

pub fn run(unit: &mut Unit) -> Result<()> {
    let code = &mut unit.code;
    if !code.has(|op| op == Op::If) {
        return Ok(());
    }
    let mut sharer = Sharer {
        regions: vec![Region { parent: 0, construct: 0, is_open: true, is_loop: false }],
        current: 0,
        seen: FxHashMap::with_capacity_and_hasher(code.body.len() / 2, Default::default()),
        moved: Vec::new(),
    };
    let mut replacements: Vec<Value> = (0..code.value_count()).map(Value::new).collect();
    let mut changed = false;
    for position in 0..code.body.len() {
        let value = code.body[position];
        code.function.args_mut(value).iter_mut().for_each(|arg| *arg = replacements[arg.index()]);
        if let Some(earlier) = sharer.step(code, position) {
            code.function[earlier].flags = crate::emit::merged_flags(code[earlier].flags, code[value].flags);
            (replacements[value.index()], changed) = (earlier, true);
        }
    }
    if changed {
        reorder(code, &replacements, &sharer.moved);
    }
    Ok(())
}

struct Region {
    parent: usize,
    /// The position of the construct that it belongs to.
    construct: usize,
    is_open: bool,
    is_loop: bool,
}

#[derive(Clone, Copy)]
struct Seen {
    value: Value,
    region: usize,
    last_position: usize,
}

struct Sharer {
    regions: Vec<Region>,
    current: usize,
    seen: FxHashMap<Key, Seen>,
    /// Values with the position that they now stand before. A later entry overrides an earlier one.
    moved: Vec<(usize, Value)>,
}

impl Sharer {
    /// Gives an earlier value that replaces the one at `position`.
    fn step(&mut self, code: &Code, position: usize) -> Option<Value> {
        let value = code.body[position];
        let op = code[value].op;
        if op.is_pure() {
            return self.number(key(op, code[value].ty, code.args(value)), value, position);
        }
        let mut construct = position;
        if matches!(op, Op::Else | Op::End) {
            let closed = &mut self.regions[self.current];
            (closed.is_open, construct, self.current) = (false, closed.construct, closed.parent);
        }
        if op == Op::Else || op.opens_construct() {
            let parent = std::mem::replace(&mut self.current, self.regions.len());
            self.regions.push(Region { parent, construct, is_open: true, is_loop: matches!(op, Op::Loop(_)) });
        }
        None
    }

    fn number(&mut self, key: Key, value: Value, position: usize) -> Option<Value> {
        let own = Seen { value, region: self.current, last_position: position };
        let seen = self.seen.entry(key).or_insert(own);
        let (mut region, mut before) = (seen.region, None);
        while !self.regions[region].is_open && !self.regions[region].is_loop {
            (before, region) = (Some(self.regions[region].construct), self.regions[region].parent);
        }
        if let Some(before) = before.filter(|_| self.regions[region].is_open) {
            // The two sides of one `If` never both run, so sharing between them saves nothing.
            let mut enclosing = std::iter::successors(Some(self.current), |&inner| Some(self.regions[inner].parent));
            let child = enclosing.find(|&inner| inner == region || self.regions[inner].parent == region);
            let is_other_side = child.is_some_and(|child| child != region && self.regions[child].construct == before);
            if is_other_side || position - seen.last_position > MAX_DISTANCE {
                *seen = own;
            } else {
                self.moved.push((before, seen.value));
                seen.region = region;
            }
        } else if !self.regions[region].is_open {
            *seen = own;
        }
        seen.last_position = position;
        Some(seen.value).filter(|&earlier| earlier != value)
    }
}

fn reorder(code: &mut Code, replacements: &[Value], moved: &[(usize, Value)]) {
    // An operand stood before its user and moves at least as far, so the old order settles ties.
    let mut places: Vec<(usize, bool, usize)> =
        (0..code.body.len()).map(|position| (position, true, position)).collect();
    for &(before, value) in moved {
        let position = code.position(value).unwrap_or_default();
        places[position] = (before, false, position);
    }
    places.sort();
    let kept = places.iter().map(|place| code.body[place.2]).filter(|&value| replacements[value.index()] == value);
    code.function.body = kept.collect();
    code.reindex();
}
