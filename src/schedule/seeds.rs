//! What is known of each entry in AFL++'s queue.

use crate::program::{CallGraph, FunctionId, index_type};

index_type!(
    /// Seeds are numbered in the order that AFL++ announced them.
    SeedId
);

#[derive(Debug, Default)]
struct Seed {
    /// Nanoseconds to run, times bytes. None until it is measured, and if its file is lost.
    cost: Option<u64>,
    fuzzed: bool,
    offered: bool,
    /// AFL++ has trimmed it, and would go straight to havoc.
    is_host: bool,
}

fn keep_cheaper(best: &mut Option<(u64, SeedId)>, offer: (u64, SeedId)) {
    *best = Some(best.map_or(offer, |best| best.min(offer)));
}

/// The seeds through one function that wait to be fuzzed. Fuzzed ones are dropped only when they
/// are in the way, so that no plan has to read the whole queue.
#[derive(Clone, Debug, Default)]
struct Waiting {
    seeds: Vec<SeedId>,
    cheapest: Option<(u64, SeedId)>,
}

impl Waiting {
    fn add(&mut self, id: SeedId, cost: u64, all: &[Seed]) {
        if self.seeds.len() == self.seeds.capacity() {
            self.drop_fuzzed(all);
            self.seeds.reserve(self.seeds.len());
        }
        self.seeds.push(id);
        keep_cheaper(&mut self.cheapest, (cost, id));
    }

    fn cheapest(&mut self, all: &[Seed]) -> Option<(u64, SeedId)> {
        if all[self.cheapest?.1.index()].fuzzed {
            self.drop_fuzzed(all);
        }
        self.cheapest
    }

    fn drop_fuzzed(&mut self, all: &[Seed]) {
        self.seeds.retain(|id| !all[id.index()].fuzzed);
        self.cheapest = self.seeds.iter().filter_map(|&id| Some((all[id.index()].cost?, id))).min();
    }
}

#[derive(Debug)]
pub(super) struct Seeds {
    all: Vec<Seed>,
    /// By function: the fastest seed that ever ran it, and its cost.
    fastest: Vec<Option<(u64, SeedId)>>,
    /// By function.
    waiting: Vec<Waiting>,
    /// Seeds that AFL++ counts as fuzzed although steering took their turn; the newest last.
    owed: Vec<SeedId>,
}

impl Seeds {
    pub fn new(function_count: usize) -> Self {
        Self {
            all: Vec::new(),
            fastest: vec![None; function_count],
            waiting: vec![Waiting::default(); function_count],
            owed: Vec::new(),
        }
    }

    pub fn by_function(&self) -> impl Iterator<Item = Option<SeedId>> {
        self.fastest.iter().map(|fastest| fastest.map(|(_, seed)| seed))
    }

    pub fn add(&mut self) -> SeedId {
        self.all.push(Seed::default());
        SeedId(self.all.len() as u32 - 1)
    }

    /// Says whether it runs a function that no seed ran before.
    pub fn measure(&mut self, id: SeedId, cost: u64, functions: Vec<FunctionId>) -> bool {
        let is_new = functions.iter().any(|function| self.fastest[function.index()].is_none());
        self.all[id.index()].cost = Some(cost);
        for function in &functions {
            keep_cheaper(&mut self.fastest[function.index()], (cost, id));
            self.waiting[function.index()].add(id, cost, &self.all);
        }
        is_new
    }

    pub fn forget(&mut self, id: SeedId) {
        self.mark_fuzzed(id);
        self.all[id.index()].cost = None;
    }

    pub fn mark_fuzzed(&mut self, id: SeedId) {
        self.all[id.index()].fuzzed = true;
    }

    pub fn mark_host(&mut self, id: SeedId) {
        self.all[id.index()].is_host = true;
    }

    pub fn is_host(&self, id: SeedId) -> bool {
        self.all[id.index()].is_host
    }

    /// Notes that AFL++ offered a seed, and says whether that was the first time. The seed is
    /// owed a turn until it has been fuzzed.
    pub fn offer(&mut self, id: SeedId) -> bool {
        let is_first = !std::mem::replace(&mut self.all[id.index()].offered, true);
        if is_first {
            self.owed.push(id);
        }
        is_first
    }

    pub fn take_owed(&mut self) -> Option<SeedId> {
        let is_due =
            |id: &SeedId| !self.all[id.index()].fuzzed && self.all[id.index()].cost.is_some();
        std::iter::from_fn(|| self.owed.pop()).find(is_due)
    }

    /// For each function that holds sites and was never reached, the nearest seed that has not
    /// been fuzzed. Each seed comes once, the nearest first.
    pub fn nearest_unfuzzed(&mut self, calls: &CallGraph) -> Vec<SeedId> {
        let functions = || (0..).map(FunctionId);
        let origins = functions()
            .zip(&mut self.waiting)
            .filter_map(|(function, waiting)| Some((function, waiting.cheapest(&self.all)?)));
        let mut found: Vec<_> = functions()
            .zip(calls.nearest(origins))
            .filter(|&(function, _)| {
                calls.holds_sites(function) && self.fastest[function.index()].is_none()
            })
            .filter_map(|(_, nearest)| nearest)
            .collect();
        found.sort_unstable();
        let mut seen = std::collections::HashSet::new();
        found
            .into_iter()
            .map(|nearest| nearest.origin.1)
            .filter(|&seed| seen.insert(seed))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_knows_its_cheapest_unfuzzed_seed_and_lets_fuzzed_ones_go() {
        let (mut random, mut seeds) = (fastrand::Rng::with_seed(1), Seeds::new(1));
        let mut unfuzzed = Vec::new();
        for step in 0..5_000 {
            let (id, cost) = (seeds.add(), random.u64(..50));
            seeds.measure(id, cost, vec![FunctionId(0)]);
            unfuzzed.push((cost, id));
            while unfuzzed.len() > random.usize(..20) {
                let (_, id) = unfuzzed.swap_remove(random.usize(..unfuzzed.len()));
                if random.bool() { seeds.mark_fuzzed(id) } else { seeds.forget(id) }
            }
            // Nothing asks in the second half, as in a campaign that only exploits.
            if step < 2_500 && random.bool() {
                assert_eq!(seeds.waiting[0].cheapest(&seeds.all), unfuzzed.iter().copied().min());
            }
        }
        assert!(seeds.waiting[0].seeds.capacity() < 100);
    }
}
