//! Chooses the values that the uniform datapath computes, once for the warp, in its own registers.
//!
//! It can only run where the warp is converged, since the paths of a divergent branch share its registers. Its
//! instructions take issue slots like any other and cannot read constant banks, so it pays only for values that would
//! otherwise hold an ordinary register through a loop, and for what those come from and lead to.

use cranelift_entity::{EntitySet, SecondaryMap};
use weftc_ir::divergence::Divergence;
use weftc_ir::{Alu, Builtin, Function, Op, Signature, Structure, Type, Value};

#[derive(Default)]
pub struct Scalars {
    chosen: EntitySet<Value>,
    /// Instructions whose lanes may go on to return while the rest of the warp runs ahead and reuses uniform registers.
    left_behind: EntitySet<Value>,
}

struct Chooser<'a> {
    ir: &'a Function,
    structure: &'a Structure,
    divergence: &'a Divergence,
    eligible: EntitySet<Value>,
    chosen: EntitySet<Value>,
    /// What flows into each loop parameter.
    inputs: SecondaryMap<Value, Vec<Value>>,
}

impl Scalars {
    /// With `enabled` off, nothing is chosen.
    pub fn new(ir: &Function, structure: &Structure, divergence: &Divergence, enabled: bool) -> Self {
        let mut scalars = Self::default();
        for run in ir.body.split(|&value| divergence.is_converged(value)) {
            if run.iter().any(|&value| ir[value].op == Op::Return) {
                scalars.left_behind.extend(run.iter().copied());
            }
        }
        if enabled && ir.body.iter().any(|&value| matches!(ir[value].op, Op::Loop(_))) {
            let (eligible, chosen, inputs) = Default::default();
            let mut chooser = Chooser { ir, structure, divergence, eligible, chosen, inputs };
            chooser.find_eligible();
            chooser.choose();
            scalars.chosen = chooser.chosen;
        }
        scalars
    }

    pub fn contains(&self, value: Value) -> bool {
        self.chosen.contains(value)
    }

    pub fn is_left_behind(&self, instruction: Value) -> bool {
        self.left_behind.contains(instruction)
    }
}

fn has_uniform_instruction(alu: Alu) -> bool {
    use Alu::*;
    matches!(alu, IAdd | ISub | IMul | BitReverse)
        || matches!(
            alu.signature(),
            Signature::Bitwise
                | Signature::Shift
                | Signature::Count
                | Signature::IntegerCompare
                | Signature::Select
                | Signature::Extend
        )
}

impl Chooser<'_> {
    fn is_eligible(&self, value: Value) -> bool {
        match self.ir[value].op {
            Op::Builtin(Builtin::LocalId(_) | Builtin::LaneId) => false,
            op if op.is_leaf() => matches!(self.ir[value].ty, Type::B1 | Type::B32),
            _ => self.eligible.contains(value),
        }
    }

    fn inputs_of(&self, value: Value) -> &[Value] {
        if self.ir[value].op == Op::Param { &self.inputs[value] } else { self.ir.args(value) }
    }

    /// Starts from all candidates, and drops those with another kind of input until none is left.
    fn find_eligible(&mut self) {
        for &value in &self.ir.body {
            let (inst, converged) = (&self.ir[value], self.divergence.is_converged(value));
            let candidate = match inst.op {
                Op::Alu(alu) => has_uniform_instruction(alu) && matches!(inst.ty, Type::B1 | Type::B32),
                Op::Param => inst.ty == Type::B32,
                Op::Loop(_) | Op::Continue(_) => {
                    let label = if let Op::Continue(label) = inst.op { label } else { value };
                    for (&param, &input) in self.structure.params(self.ir, label).iter().zip(self.ir.args(value)) {
                        // The jump itself is never eligible.
                        self.inputs[param].push(if converged { input } else { value });
                    }
                    false
                }
                _ => false,
            };
            if candidate && converged && self.divergence.is_uniform(self.ir, value) {
                self.eligible.insert(value);
            }
        }
        let mut dropped_param = true;
        while std::mem::take(&mut dropped_param) {
            for &value in &self.ir.body {
                if self.eligible.contains(value) && !self.inputs_of(value).iter().all(|&input| self.is_eligible(input))
                {
                    self.eligible.remove(value);
                    dropped_param = true;
                }
            }
        }
    }

    fn choose(&mut self) {
        let mut depths = SecondaryMap::<Value, u32>::new();
        let mut loop_ends = Vec::new();
        for (position, &value) in (0..).zip(&self.ir.body) {
            loop_ends.pop_if(|end| *end < position);
            depths[value] = loop_ends.len() as u32;
            match self.ir[value].op {
                Op::Loop(_) => loop_ends.push(self.structure.extent(value).end),
                Op::Param => self.add(value),
                _ => self
                    .ir
                    .args(value)
                    .iter()
                    .filter(|&&arg| depths[arg] < depths[value])
                    .for_each(|&arg| self.add(arg)),
            }
        }
        // An ordinary instruction can read only one uniform register or constant, so it would need a move. A comparison
        // would need one on either side.
        for &value in &self.ir.body {
            if self.ir[value].ty == Type::B32 && self.ir.args(value).iter().any(|&arg| self.chosen.contains(arg)) {
                self.add(value);
            }
        }
    }

    /// Chooses a value, if it can be, and everything that it needs.
    fn add(&mut self, value: Value) {
        let mut work = Vec::from_iter(self.eligible.contains(value).then_some(value));
        while let Some(value) = work.pop() {
            let op = self.ir[value].op;
            if (!op.is_leaf() || matches!(op, Op::Builtin(Builtin::WorkgroupId(_)))) && self.chosen.insert(value) {
                work.extend_from_slice(self.inputs_of(value));
            }
        }
    }
}
