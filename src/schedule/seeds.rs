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
    /// The functions that it runs, kept only until it has been fuzzed.
    functions: Vec<FunctionId>,
    fuzzed: bool,
    offered: bool,
    /// AFL++ has trimmed it, and would go straight to havoc.
    is_host: bool,
}

#[derive(Debug)]
pub(super) struct Seeds {
    all: Vec<Seed>,
    /// By function: the fastest seed that ever ran it, and its cost.
    fastest: Vec<Option<(u64, SeedId)>>,
    /// Seeds that AFL++ counts as fuzzed although steering took their turn; the newest last.
    owed: Vec<SeedId>,
}

impl Seeds {
    pub fn new(function_count: usize) -> Self {
        Self { all: Vec::new(), fastest: vec![None; function_count], owed: Vec::new() }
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
        for function in &functions {
            let best = self.fastest[function.index()].get_or_insert((cost, id));
            *best = (cost, id).min(*best);
        }
        let seed = &mut self.all[id.index()];
        seed.cost = Some(cost);
        if !seed.fuzzed {
            seed.functions = functions;
        }
        is_new
    }

    pub fn forget(&mut self, id: SeedId) {
        self.mark_fuzzed(id);
        self.all[id.index()].cost = None;
    }

    pub fn mark_fuzzed(&mut self, id: SeedId) {
        let seed = &mut self.all[id.index()];
        seed.fuzzed = true;
        seed.functions = Vec::new();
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
    pub fn nearest_unfuzzed(&self, calls: &CallGraph) -> Vec<SeedId> {
        let mut cheapest: Vec<Option<(u64, SeedId)>> = vec![None; calls.function_count()];
        for (id, seed) in (0..).map(SeedId).zip(&self.all) {
            let Some(cost) = seed.cost else { continue };
            for function in &seed.functions {
                let best = cheapest[function.index()].get_or_insert((cost, id));
                *best = (cost, id).min(*best);
            }
        }
        let functions = || (0..).map(FunctionId);
        let origins =
            functions().zip(cheapest).filter_map(|(function, seed)| Some((function, seed?)));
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
