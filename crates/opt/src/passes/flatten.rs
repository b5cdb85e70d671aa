//! Puts blocks and ifs in line. Every lane runs the pure instructions, selects pick the results, and each memory access
//! gets an `If` of its own.

use weftc_ir::Alu::{And, Not, Or, Select};
use weftc_ir::{Op, Type, Value};

use crate::copy::{Copier, Pass};
use crate::emit::{Values, expr};

/// A `Break`, with the condition under which it is taken.
struct Edge {
    target: Value,
    taken: Value,
    args: Values,
}

#[derive(Default)]
pub struct Flattener {
    edges: Vec<Edge>,
}

impl Pass for Flattener {}

impl Flattener {
    /// Flattens a construct that nothing jumps out of.
    pub fn whole(copier: &mut Copier, construct: Value) {
        let always = copier.out.constant(Type::B1, 1);
        Self::default().construct(copier, construct, always);
    }

    /// Flattens only the region of such a construct that begins at `start`, and gives the results that it leaves with.
    pub fn side(copier: &mut Copier, construct: Value, start: usize) -> Values {
        let (mut flattener, always) = (Self::default(), copier.out.constant(Type::B1, 1));
        flattener.region(copier, start, always);
        choose_results(copier, construct, &flattener.edges)
    }

    /// Flattens a construct that is entered where `reached` holds. Gives the condition under which its end is.
    fn construct(&mut self, copier: &mut Copier, construct: Value, reached: Value) -> Value {
        let (source, first_edge) = (copier.source, self.edges.len());
        let span = source.extent(construct);
        let mut ops = (span.open..span.end).map(|at| source.op_at(at));
        let is_closed =
            !ops.clone().any(|op| matches!(op, Op::Break(target) if source.extent(target).open < span.open));
        // What is pure, and has no jump out of it, need not know how it was reached.
        let is_free = is_closed && ops.all(|op| op.access().is_none());
        let inside = if is_free { copier.out.constant(Type::B1, 1) } else { reached };
        if let Some(&condition) = copier.args(construct).first() {
            let e = &mut *copier.out;
            let sides =
                [(span.open, expr!(e, And inside condition)), (span.middle, expr!(e, And inside (Not condition)))];
            sides.into_iter().for_each(|(marker, reached)| self.region(copier, marker + 1, reached));
        } else {
            self.region(copier, span.open + 1, inside);
        }
        let own: Vec<Edge> = self.edges.extract_if(first_edge.., |edge| edge.target == construct).collect();
        let results = choose_results(copier, construct, &own);
        copier.set_all(source.results_of(construct), &results);
        let e = &mut *copier.out;
        if is_closed {
            reached
        } else {
            own.iter().fold(e.constant(Type::B1, 0), |any, edge| expr!(e, Or any {edge.taken}))
        }
    }

    fn region(&mut self, copier: &mut Copier, mut position: usize, mut reached: Value) {
        loop {
            let value = copier.source.body[position];
            copier.out.location = copier.source[value].location;
            match copier.source[value].op {
                Op::Break(target) => return self.edges.push(Edge { target, taken: reached, args: copier.args(value) }),
                Op::Block | Op::If => {
                    reached = self.construct(copier, value, reached);
                    position = copier.source.extent(value).end;
                }
                Op::Unreachable => return,
                Op::Result => {}
                op if op.is_pure() || copier.out.known_condition(reached) == Some(true) => copier.copy(self, value),
                _ => self.guarded(copier, value, reached),
            }
            position += 1;
        }
    }

    fn guarded(&mut self, copier: &mut Copier, access: Value, reached: Value) {
        let (ty, label) = (copier.source[access].ty, copier.out.begin_if(reached));
        copier.copy(self, access);
        // A construct's results have at most 64 bits.
        let (piece, whole) = (ty.min(Type::B64), (ty != Type::Void).then(|| copier.get(access)));
        let e = &mut *copier.out;
        let loaded: Values = match whole {
            Some(whole) if ty > piece => {
                (0..ty.bits() / 64).map(|index| e.extract(piece, whole, index as u8)).collect()
            }
            _ => whole.into_iter().collect(),
        };
        e.leave(label, &loaded);
        e.begin_else();
        let nothing: Values = loaded.iter().map(|_| e.undef(piece)).collect();
        e.leave(label, &nothing);
        let results = e.end();
        if let Some(&first) = results.first() {
            let whole = if ty > piece { e.pack(ty, &results) } else { first };
            copier.set(access, whole);
        }
    }
}

fn choose_results(copier: &mut Copier, construct: Value, edges: &[Edge]) -> Values {
    let (source, e) = (copier.source, &mut *copier.out);
    let choose = |(index, &result): (usize, &Value)| {
        let start = e.undef(source[result].ty);
        edges.iter().rfold(start, |rest, edge| expr!(e, Select {edge.taken} {edge.args[index]} rest))
    };
    source.results_of(construct).iter().enumerate().map(choose).collect()
}
