//! Finds the slots that need a phi: those that a construct stores to, and that are live at its end or its start.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use weftc_ir::{Op, Value};

use super::slots::{Slots, Use};
use crate::code::Code;

#[derive(Clone, PartialEq)]
struct SlotSet(SmallVec<[u64; 4]>);

impl SlotSet {
    fn set(&mut self, slot: usize, present: bool) {
        self.0[slot / 64] = self.0[slot / 64] & !(1 << (slot % 64)) | u64::from(present) << (slot % 64);
    }

    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    fn common(&self, other: &Self) -> Vec<usize> {
        let mut slots = Vec::new();
        for (index, mut word) in self.0.iter().zip(&other.0).map(|(a, b)| a & b).enumerate() {
            while word != 0 {
                slots.push(index * 64 + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
        slots
    }
}

/// The slots that one construct must carry.
#[derive(Default)]
pub struct Carried {
    pub params: Vec<usize>,
    pub results: Vec<usize>,
    /// What one side of an `If` may change, and the other may read.
    pub restored: Vec<usize>,
}

enum Event {
    Read(usize),
    Write(usize),
    /// These name a construct by its number.
    Open(usize),
    Else(usize),
    End(usize),
    Break(usize),
    Continue(usize),
    Stop,
}

struct Construct {
    value: Value,
    stored: SlotSet,
    live_before: SlotSet,
    live_at_else: SlotSet,
    live_after: SlotSet,
}

pub fn find(code: &Code, slots: &Slots) -> FxHashMap<Value, Carried> {
    let empty = SlotSet(smallvec![0; slots.slots.len().div_ceil(64)]);
    let (events, mut constructs) = events(code, slots, &empty);
    while propagate(code, &events, &mut constructs, &empty) {}
    let carried = |Construct { value, stored, live_before, live_after, .. }| {
        let at_start = || stored.common(&live_before);
        let (params, restored) = match code[value].op {
            Op::Loop(_) => (at_start(), Vec::new()),
            Op::If => (Vec::new(), at_start()),
            _ => Default::default(),
        };
        (value, Carried { params, restored, results: stored.common(&live_after) })
    };
    constructs.into_iter().map(carried).collect()
}

fn events(code: &Code, slots: &Slots, empty: &SlotSet) -> (Vec<Event>, Vec<Construct>) {
    let (mut events, mut constructs, mut open) = (Vec::new(), Vec::<Construct>::new(), Vec::<usize>::new());
    for &value in &code.body {
        let number = |target| open.iter().copied().rfind(|&number| constructs[number].value == target).unwrap_or(0);
        match code[value].op {
            Op::Block | Op::If | Op::Loop(_) => {
                events.push(Event::Open(constructs.len()));
                open.push(constructs.len());
                let [stored, live_before, live_at_else, live_after] = std::array::from_fn(|_| empty.clone());
                constructs.push(Construct { value, stored, live_before, live_at_else, live_after });
            }
            Op::Else => events.extend(open.last().copied().map(Event::Else)),
            Op::End => {
                let inner = open.pop().unwrap_or(0);
                events.push(Event::End(inner));
                if let Some(Ok([outer, inner])) = open.last().map(|&outer| constructs.get_disjoint_mut([outer, inner]))
                {
                    outer.stored.add(&inner.stored);
                }
            }
            Op::Break(target) => events.push(Event::Break(number(target))),
            Op::Continue(target) => events.push(Event::Continue(number(target))),
            Op::Return | Op::Unreachable => events.push(Event::Stop),
            op => {
                let Some(found) = Use::of(code, value) else { continue };
                let Some(size) = slots.size(found.variable) else { continue };
                let is_store = matches!(op, Op::Store(_));
                for slot in found.choices(code, value, size).flat_map(|offset| slots.covered(&found, offset)) {
                    // A store at a variable offset may keep the old contents.
                    events.push(if is_store && found.offset.is_some() {
                        Event::Write(slot)
                    } else {
                        Event::Read(slot)
                    });
                    if let Some(&inner) = open.last().filter(|_| is_store) {
                        constructs[inner].stored.set(slot, true);
                    }
                }
            }
        }
    }
    (events, constructs)
}

/// One backward walk of liveness. Gives whether a loop learned something.
fn propagate(code: &Code, events: &[Event], constructs: &mut [Construct], empty: &SlotSet) -> bool {
    let (mut live, mut changed) = (empty.clone(), false);
    for event in events.iter().rev() {
        match *event {
            Event::Read(slot) => live.set(slot, true),
            Event::Write(slot) => live.set(slot, false),
            Event::End(number) => constructs[number].live_after.0.copy_from_slice(&live.0),
            Event::Else(number) => constructs[number].live_at_else.0.copy_from_slice(&live.0),
            Event::Break(number) => live.0.copy_from_slice(&constructs[number].live_after.0),
            Event::Continue(number) => live.0.copy_from_slice(&constructs[number].live_before.0),
            Event::Stop => live.0.fill(0),
            Event::Open(number) => {
                let construct = &mut constructs[number];
                live.add(&construct.live_at_else);
                changed |= matches!(code[construct.value].op, Op::Loop(_)) && construct.live_before != live;
                construct.live_before.0.copy_from_slice(&live.0);
            }
        }
    }
    changed
}
