//! The order that a block's instructions must keep.

use crate::mir::Table;
use crate::{Function, Inst};

/// The least latency of a load from far memory, and of one from near memory.
const FAR_LATENCY: u16 = 100;
const NEAR_LATENCY: u16 = 20;

/// The slowest load that an instruction is, or that waits for it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    FarLoad,
    NearLoad,
    #[default]
    None,
}

impl Urgency {
    pub const COUNT: usize = 3;

    fn of(inst: &Inst) -> Self {
        match inst.cost.latency {
            _ if inst.effects.reads | inst.effects.reads_early == 0 => Self::None,
            FAR_LATENCY.. => Self::FarLoad,
            NEAR_LATENCY.. => Self::NearLoad,
            _ => Self::None,
        }
    }
}

/// How many times its typical latency a load may be ahead of its first use, counted in instructions.
const LEAD: u32 = 3;

#[derive(Clone, Copy, Default)]
pub struct Node {
    /// The cycles from its issue to the end of the block, at the least.
    pub height: u32,
    pub predecessors: u32,
    pub urgency: Urgency,
    /// For an urgent one: moving it ahead of this position would only hold registers for longer.
    pub due: u32,
    first_edge: u32,
    end_edge: u32,
}

impl Node {
    pub fn is_urgent(&self) -> bool {
        self.urgency != Urgency::None
    }
}

#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub to: u32,
    pub latency: u32,
}

/// Nodes are positions in the block.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
}

/// The accesses to one kind of memory that a later one must follow.
#[derive(Default)]
struct Accesses {
    write: Option<u32>,
    reads: Vec<u32>,
}

impl Graph {
    /// `producer` is scratch space, all `None` before and after.
    pub fn new(function: &Function, insts: &[Inst], producer: &mut Table<Option<u32>>) -> Self {
        let mut edges: Vec<(u32, Edge)> = Vec::with_capacity(3 * insts.len());
        let mut memory: [Accesses; 8] = Default::default();
        let mut last_pinned = None;
        for (to, inst) in (0..).zip(insts) {
            let mut after = |from: u32, latency: u16| edges.push((from, Edge { to, latency: latency.into() }));
            for operand in function.operands(inst) {
                match producer[operand.reg] {
                    Some(from) => after(from, insts[from as usize].cost.latency),
                    None if operand.is_def() => producer[operand.reg] = Some(to),
                    None => {}
                }
            }
            let effects = inst.effects;
            let touched = effects.reads | effects.reads_early | effects.writes;
            for (kind, accesses) in memory.iter_mut().enumerate().take(8 - touched.leading_zeros() as usize) {
                let has = |mask: u8| mask >> kind & 1 != 0;
                accesses.write.filter(|_| has(effects.reads | effects.writes)).inspect(|&from| after(from, 1));
                if has(effects.writes) {
                    accesses.reads.drain(..).for_each(|from| after(from, 1));
                    accesses.write = Some(to);
                } else if has(touched) {
                    accesses.reads.push(to);
                }
            }
            last_pinned.inspect(|&from| after(from, 1));
            if effects.pinned {
                (last_pinned.map_or(0, |from| from + 1)..to).for_each(|from| after(from, 0));
                last_pinned = Some(to);
            }
        }
        insts.iter().flat_map(|inst| function.operands(inst)).for_each(|operand| producer[operand.reg] = None);
        let mut graph = Self::from_edges(insts.len(), &edges);
        graph.measure(insts);
        graph
    }

    /// Sorts the edges by their source, by counting.
    fn from_edges(count: usize, edges: &[(u32, Edge)]) -> Self {
        let mut graph = Self { nodes: vec![Node::default(); count], edges: vec![Edge::default(); edges.len()] };
        for &(from, edge) in edges {
            graph.nodes[from as usize].end_edge += 1;
            graph.nodes[edge.to as usize].predecessors += 1;
        }
        let mut total = 0;
        for node in &mut graph.nodes {
            node.first_edge = total;
            total += std::mem::replace(&mut node.end_edge, total);
        }
        for &(from, edge) in edges {
            let end = &mut graph.nodes[from as usize].end_edge;
            graph.edges[*end as usize] = edge;
            *end += 1;
        }
        graph
    }

    fn measure(&mut self, insts: &[Inst]) {
        for (index, inst) in insts.iter().enumerate().rev() {
            let (mut height, mut urgency) = (u32::from(inst.cost.latency), Urgency::of(inst));
            let mut due = insts.len() as u32;
            for edge in self.successors(index) {
                let next = &self.nodes[edge.to as usize];
                height = height.max(edge.latency + next.height);
                if edge.latency > 1 {
                    urgency = urgency.min(next.urgency);
                    due = due.min(if next.is_urgent() { next.due } else { edge.to });
                }
            }
            let due = due.saturating_sub(LEAD * u32::from(inst.cost.latency));
            self.nodes[index] = Node { height, urgency, due, ..self.nodes[index] };
        }
    }

    pub fn successors(&self, node: usize) -> &[Edge] {
        &self.edges[self.nodes[node].first_edge as usize..self.nodes[node].end_edge as usize]
    }
}
