//! What is known of each seed: an entry of the fuzzer's queue, or an input that only we keep.

use crate::program::{CallGraph, FunctionId, index_type};
use std::time::Duration;

/// Every seed counts as having had so many seconds already.
const HEAD_START: f64 = 0.005;
/// No seed counts as faster than this.
const SHORTEST_RUN: Duration = Duration::from_micros(10);

index_type!(
    /// Seeds are numbered in the order that they became known.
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
    /// By its mutants, under any strategy.
    spent: Duration,
    /// Its mutants that reached or triggered a new site.
    finds: u32,
    /// What its speed multiplies its promise by.
    pace: f32,
    /// As it was measured.
    length: usize,
    run_time: Duration,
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
    /// The one that the fuzzer is working on.
    pub entry: Option<SeedId>,
    was_last_offer_repeat: bool,
}

impl Seeds {
    pub fn new(function_count: usize) -> Self {
        Self {
            all: Vec::new(),
            fastest: vec![None; function_count],
            waiting: vec![Waiting::default(); function_count],
            owed: Vec::new(),
            entry: None,
            was_last_offer_repeat: false,
        }
    }

    pub fn by_function(&self) -> impl Iterator<Item = Option<SeedId>> {
        self.fastest.iter().map(|fastest| fastest.map(|(_, seed)| seed))
    }

    pub fn ids(&self) -> impl Iterator<Item = SeedId> + use<> {
        (0..self.all.len() as u32).map(SeedId)
    }

    pub fn add(&mut self) -> SeedId {
        self.was_last_offer_repeat = false;
        self.all.push(Seed::default());
        SeedId(self.all.len() as u32 - 1)
    }

    /// Says whether it runs a function that no seed ran before. Without a `run_time`, its speed
    /// does not count towards its promise.
    pub fn measure(
        &mut self,
        id: SeedId,
        cost: u64,
        run_time: Option<Duration>,
        functions: &[FunctionId],
    ) -> bool {
        self.all[id.index()].pace =
            SHORTEST_RUN.div_duration_f32(run_time.unwrap_or_default().max(SHORTEST_RUN)).sqrt();
        let is_new = functions.iter().any(|function| self.fastest[function.index()].is_none());
        self.all[id.index()].cost = Some(cost);
        for function in functions {
            keep_cheaper(&mut self.fastest[function.index()], (cost, id));
            self.waiting[function.index()].add(id, cost, &self.all);
        }
        is_new
    }

    pub fn set_size(&mut self, id: SeedId, length: usize, run_time: Duration) {
        (self.all[id.index()].length, self.all[id.index()].run_time) = (length, run_time);
    }

    /// Its length and its run time.
    pub fn size(&self, id: SeedId) -> (usize, Duration) {
        (self.all[id.index()].length, self.all[id.index()].run_time)
    }

    pub fn charge(&mut self, id: SeedId, time: Duration) {
        self.all[id.index()].spent += time;
    }

    pub fn credit(&mut self, id: SeedId) {
        self.all[id.index()].finds += 1;
    }

    /// How much more time on it is likely to find. 0 if it cannot be used.
    pub fn promise(&self, id: SeedId) -> f32 {
        let Seed { cost: Some(_), spent, finds, pace, .. } = self.all[id.index()] else {
            return 0.0;
        };
        pace * (1.0 + finds as f32).sqrt() / (spent.as_secs_f64() + HEAD_START) as f32
    }

    /// Says whether it had been measured.
    pub fn forget(&mut self, id: SeedId) -> bool {
        self.mark_fuzzed(id);
        self.all[id.index()].cost.take().is_some()
    }

    pub fn mark_fuzzed(&mut self, id: SeedId) {
        self.all[id.index()].fuzzed = true;
    }

    pub fn mark_entry_fuzzed(&mut self) {
        self.entry.inspect(|entry| self.all[entry.index()].fuzzed = true);
    }

    pub fn mark_host(&mut self, id: SeedId) {
        self.all[id.index()].is_host = true;
    }

    pub fn is_host(&self, id: SeedId) -> bool {
        self.all[id.index()].is_host
    }

    /// Notes that AFL++ offered a seed, which is owed a turn until it has been fuzzed.
    pub fn offer(&mut self, id: SeedId) {
        self.was_last_offer_repeat = std::mem::replace(&mut self.all[id.index()].offered, true);
        if !self.was_last_offer_repeat {
            self.owed.push(id);
        }
    }

    /// AFL++ takes its unfuzzed favourites first, so it has none left once it offers an entry again.
    pub fn may_have_new_entries(&self) -> bool {
        !self.was_last_offer_repeat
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
    fn a_seeds_time_still_counts_after_a_day() {
        let mut seeds = Seeds::new(0);
        let id = seeds.add();
        seeds.measure(id, 1, None, &[]);
        seeds.charge(id, Duration::from_secs(86_400));
        let before = seeds.promise(id);
        (0..1_000_000).for_each(|_| seeds.charge(id, Duration::from_micros(20)));
        assert!((before / seeds.promise(id) - 86_420.0 / 86_400.0).abs() < 1e-6);
    }

    #[test]
    fn a_function_knows_its_cheapest_unfuzzed_seed_and_lets_fuzzed_ones_go() {
        let (mut random, mut seeds) = (fastrand::Rng::with_seed(1), Seeds::new(1));
        let mut unfuzzed = Vec::new();
        for step in 0..5_000 {
            let (id, cost) = (seeds.add(), random.u64(..50));
            seeds.measure(id, cost, None, &[FunctionId(0)]);
            unfuzzed.push((cost, id));
            while unfuzzed.len() > random.usize(..20) {
                let (_, id) = unfuzzed.swap_remove(random.usize(..unfuzzed.len()));
                if random.bool() { seeds.mark_fuzzed(id) } else { _ = seeds.forget(id) }
            }
            // Nothing asks in the second half, as in a campaign that only exploits.
            if step < 2_500 && random.bool() {
                assert_eq!(seeds.waiting[0].cheapest(&seeds.all), unfuzzed.iter().copied().min());
            }
        }
        assert!(seeds.waiting[0].seeds.capacity() < 100);
    }
}
