//! Deviation blocks, and the paper's Algorithm 3: each block's distance to the active targets.

use crate::program::{BlockId, ControlFlow};
use std::{cmp::Reverse, collections::BinaryHeap};

/// What a call adds to a distance. An edge within a function adds 1.
const CALL_COST: u32 = 10;

/// The active targets that one node can reach, not counting those that it is part of.
#[derive(Clone, Copy, Default)]
struct Ahead {
    targets: u32,
    inverse_distances: f64,
    /// How many active targets it is part of.
    own: u32,
}

/// The nodes are the blocks, then the functions. Edges that close a loop are left out, since
/// through them every block of a loop would lead to every other.
pub struct Distances {
    /// By node: where it is reached from, at what cost.
    sources: Vec<Vec<(u32, u32)>>,
    /// By block.
    next: Vec<Vec<BlockId>>,
    ahead: Vec<Ahead>,
}

impl Distances {
    pub fn new(flow: &ControlFlow) -> Self {
        let first_function = flow.blocks.len() as u32;
        let mut sources = vec![Vec::new(); flow.blocks.len() + flow.callees.len()];
        let mut next = vec![Vec::new(); flow.blocks.len()];
        for (from, to) in flow.forward_edges() {
            sources[to.index()].push((from.0, 1));
            next[from.index()].push(to);
        }
        for (from, block) in (0..).zip(&flow.blocks) {
            for callee in &block.calls {
                sources[(first_function + callee.0) as usize].push((from, CALL_COST));
            }
        }
        for (from, callee) in (first_function..).zip(&flow.callees) {
            let choices = callee.choices.iter().map(|choice| first_function + choice.0);
            for to in callee.entries.iter().map(|entry| entry.0).chain(choices) {
                sources[to as usize].push((from, 0));
            }
        }
        Self { ahead: vec![Ahead::default(); sources.len()], sources, next }
    }

    /// Counts a target in, or out again. Only changes cost a search, and no table of pairs is kept.
    pub fn set_active(&mut self, target: &[BlockId], is_active: bool) {
        let change = if is_active { 1 } else { -1 };
        let mut is_done = vec![false; self.sources.len()];
        let mut frontier: BinaryHeap<_> =
            target.iter().map(|block| Reverse((0, block.0))).collect();
        while let Some(Reverse((distance, node))) = frontier.pop() {
            if std::mem::replace(&mut is_done[node as usize], true) {
                continue;
            }
            let ahead = &mut self.ahead[node as usize];
            if distance == 0 {
                ahead.own = ahead.own.wrapping_add_signed(change);
            } else {
                ahead.targets = ahead.targets.wrapping_add_signed(change);
                ahead.inverse_distances += f64::from(change) / f64::from(distance);
            }
            let sources = self.sources[node as usize].iter();
            let open = sources.filter(|(source, _)| !is_done[*source as usize]);
            frontier.extend(open.map(|&(source, cost)| Reverse((distance + cost, source))));
        }
    }

    /// The harmonic mean of its distances to the active targets that it can reach.
    pub fn of(&self, block: BlockId) -> Option<f64> {
        let ahead = self.ahead[block.index()];
        (ahead.targets > 0).then(|| f64::from(ahead.targets) / ahead.inverse_distances)
    }

    /// Whether it is an active target, or can reach one.
    pub fn leads_to_target(&self, block: BlockId) -> bool {
        let ahead = self.ahead[block.index()];
        ahead.targets > 0 || ahead.own > 0
    }

    /// The successors that lead to an active target.
    pub fn ways_on(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.next[block.index()].iter().copied().filter(|&next| self.leads_to_target(next))
    }

    /// A branch with a way on to a target, and another that has none.
    pub fn is_deviation(&self, block: BlockId) -> bool {
        (1..self.next[block.index()].len()).contains(&self.ways_on(block).count())
    }

    /// The deviation blocks at which an execution turned away. `run` must be sorted.
    pub fn deviations(&self, run: &[BlockId]) -> Vec<BlockId> {
        let went_on = |block| self.ways_on(block).any(|next| run.binary_search(&next).is_ok());
        run.iter().copied().filter(|&block| self.is_deviation(block) && !went_on(block)).collect()
    }
}
