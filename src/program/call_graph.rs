//! Static distances between functions, as FishFuzz defines them: a control-flow edge costs 1 if
//! its block branches, and a call costs the cheapest path to it from the caller's entry.

use super::{FunctionId, description::Block};
use petgraph::{algo::dijkstra, graph::DiGraph};
use serde::{Deserialize, Serialize};
use std::{cmp::Reverse, collections::BinaryHeap};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallGraph {
    /// For each function, its callees and the cost of the cheapest call to each.
    callees: Vec<Vec<(FunctionId, u32)>>,
    holds_sites: Vec<bool>,
}

/// The origin that is nearest to a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Nearest<Origin> {
    pub distance: u32,
    pub origin: Origin,
}

impl CallGraph {
    /// `calls` holds caller, callee and cost.
    pub fn new(
        function_count: usize,
        mut calls: Vec<(FunctionId, FunctionId, u32)>,
        with_sites: impl IntoIterator<Item = FunctionId>,
    ) -> Self {
        calls.sort_unstable();
        calls.dedup_by_key(|&mut (caller, callee, _)| (caller, callee));
        let mut graph = Self {
            callees: vec![Vec::new(); function_count],
            holds_sites: vec![false; function_count],
        };
        for (caller, callee, cost) in calls {
            graph.callees[caller.index()].push((callee, cost));
        }
        for function in with_sites {
            graph.holds_sites[function.index()] = true;
        }
        graph
    }

    pub fn function_count(&self) -> usize {
        self.callees.len()
    }

    pub fn holds_sites(&self, function: FunctionId) -> bool {
        self.holds_sites[function.index()]
    }

    /// For each function, the nearest of the origins, each of which starts in a function. Of
    /// equally near origins the least wins. One search serves all, so no table of pairs is kept.
    pub fn nearest<Origin: Copy + Ord>(
        &self,
        origins: impl IntoIterator<Item = (FunctionId, Origin)>,
    ) -> Vec<Option<Nearest<Origin>>> {
        let mut found = vec![None; self.function_count()];
        let mut starts = Vec::new();
        for (function, origin) in origins {
            let offer = Nearest { distance: 0, origin };
            if found[function.index()].is_none_or(|best| offer < best) {
                found[function.index()] = Some(offer);
                starts.push((offer, function));
            }
        }
        // Most functions may be origins, so those go first, unsorted. One that is then improved on
        // comes again from the heap.
        let (mut starts, mut frontier) = (starts.into_iter(), BinaryHeap::new());
        while let Some((nearest, function)) =
            starts.next().or_else(|| frontier.pop().map(|Reverse(next)| next))
        {
            if found[function.index()] != Some(nearest) {
                continue;
            }
            for &(callee, cost) in &self.callees[function.index()] {
                let offer = Nearest { distance: nearest.distance.saturating_add(cost), ..nearest };
                if found[callee.index()].is_none_or(|best| offer < best) {
                    found[callee.index()] = Some(offer);
                    frontier.push(Reverse((offer, callee)));
                }
            }
        }
        found
    }
}

/// Each block that the entry can reach, with the cost of the cheapest path to it.
pub(super) fn block_costs(blocks: &[Block]) -> impl Iterator<Item = (&Block, u32)> {
    let mut flow = DiGraph::<(), u32>::new();
    let entry = flow.add_node(());
    flow.extend_with_edges((0u32..).zip(blocks).flat_map(|(from, block)| {
        block.next.iter().map(move |&to| (from, to, u32::from(block.next.len() > 1)))
    }));
    let costs = dijkstra(&flow, entry, None, |edge| *edge.weight());
    (0u32..).zip(blocks).filter_map(move |(index, block)| {
        Some((block, *costs.get(&petgraph::graph::NodeIndex::from(index))?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_branching_blocks_cost() {
        let block = |next: &[u32]| Block { next: next.to_vec(), ..Block::default() };
        let blocks =
            [block(&[1]), block(&[2, 4]), block(&[3, 4]), block(&[]), block(&[]), block(&[4])];
        let costs: Vec<u32> = block_costs(&blocks).map(|(_, cost)| cost).collect();
        assert_eq!(costs, [0, 0, 1, 2, 1]);
    }

    #[test]
    fn the_nearest_origin_wins_and_the_least_breaks_ties() {
        let [a, b, c, d, alone] = [0, 1, 2, 3, 4].map(FunctionId);
        let graph =
            CallGraph::new(5, vec![(a, c, 5), (a, c, 2), (b, c, 2), (b, d, 1), (a, d, 3)], []);
        let found = graph.nearest([(a, 'x'), (b, 'y')]);
        assert_eq!(found[c.index()], Some(Nearest { distance: 2, origin: 'x' }));
        assert_eq!(found[d.index()], Some(Nearest { distance: 1, origin: 'y' }));
        assert_eq!(found[alone.index()], None);
    }

    #[test]
    fn one_search_from_all_origins_agrees_with_one_from_each() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let call = |_| (random.u32(..12), random.u32(..12), random.u32(..3));
            let calls: Vec<_> = (0..20).map(call).collect();
            let origins: Vec<_> = (0..5).map(|_| (random.u32(..12), random.u8(..4))).collect();
            let mut oracle = DiGraph::<(), u32>::new();
            (0..12).for_each(|_| _ = oracle.add_node(()));
            oracle.extend_with_edges(&calls);
            let expected = |function: u32| {
                let from = |&(start, origin): &(u32, u8)| {
                    let costs = dijkstra(&oracle, start.into(), None, |edge| *edge.weight());
                    let distance = *costs.get(&petgraph::graph::NodeIndex::from(function))?;
                    Some(Nearest { distance, origin })
                };
                origins.iter().filter_map(from).min()
            };
            let named =
                |&(caller, callee, cost): &_| (FunctionId(caller), FunctionId(callee), cost);
            let graph = CallGraph::new(12, calls.iter().map(named).collect(), []);
            let found = graph.nearest(origins.iter().map(|&(at, origin)| (FunctionId(at), origin)));
            assert_eq!(found, (0..12).map(expected).collect::<Vec<_>>());
        }
    }
}
