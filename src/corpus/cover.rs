//! A set of inputs, and the edges that each takes.

use super::tracer::Tracer;
use crate::mutate::Cutter;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Cutting an input ends after so many cuts that lost an edge.
const FAILURES: u32 = 128;

#[derive(Default)]
pub(super) struct Cover {
    /// By the input's number. Each has its edges in order.
    members: BTreeMap<usize, Vec<usize>>,
    /// By edge.
    takers: FxHashMap<usize, u32>,
}

impl Cover {
    pub fn numbers(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.members.keys().copied()
    }

    pub fn lacks_any(&self, edges: &[usize]) -> bool {
        edges.iter().any(|edge| self.takers.get(edge).is_none_or(|&count| count == 0))
    }

    pub fn add(&mut self, number: usize, edges: Vec<usize>) {
        edges.iter().for_each(|&edge| *self.takers.entry(edge).or_default() += 1);
        self.members.insert(number, edges);
    }

    /// Drops those that the others make needless, the highest number first.
    pub fn prune(&mut self, must_stay: impl Fn(usize) -> bool) {
        for number in Vec::from_iter(self.numbers().rev()) {
            let edges = self.remove(number);
            if must_stay(number) || self.lacks_any(&edges) {
                self.add(number, edges);
            }
        }
    }

    /// Cuts from that member all that is needed only for edges which others take too, if what is
    /// left `is_sound`.
    pub fn trim(
        &mut self,
        number: usize,
        content: &mut Vec<u8>,
        tracer: &mut Tracer,
        is_sound: impl FnOnce(&[u8]) -> bool,
    ) {
        let (mut edges, mut best) = (self.remove(number), None);
        let own = Vec::from_iter(edges.iter().copied().filter(|&edge| self.lacks_any(&[edge])));
        let least = tracer.program.runner.record.shortest_input;
        let (mut cutter, mut cut) =
            (Cutter::new(content, None, least, FAILURES).down_to_single_bytes(), Vec::new());
        let has_own = |taken: &Vec<usize>| own.iter().all(|edge| taken.binary_search(edge).is_ok());
        while tracer.has_worker && cutter.write(&mut cut) {
            let is_as_good = tracer.edges(&cut).is_some_and(|taken| has_own(&taken));
            cutter.observe(is_as_good);
            if is_as_good {
                best = Some(cut.clone());
            }
        }
        if let Some(cut) = best
            && let Some(taken) = tracer.own_edges(&cut).filter(has_own)
            && is_sound(&cut)
        {
            (edges, *content) = (taken, cut);
        }
        self.add(number, edges);
    }

    fn remove(&mut self, number: usize) -> Vec<usize> {
        let edges = self.members.remove(&number).unwrap_or_default();
        edges.iter().for_each(|&edge| *self.takers.entry(edge).or_default() -= 1);
        edges
    }
}
