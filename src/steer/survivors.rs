//! The inputs that wait for AFL++ to run, queue and save them. Each costs it several runs, which
//! may be a thousand times as slow as ours, so the most useful go first.

use super::{Feature, Origin, Seed, SeedId, features::FeatureSet};
use rustc_hash::FxHashMap;
use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    rc::Rc,
};

/// Past this many, the oldest goes.
const MOST_LAVISH: usize = 4;

/// What the executor saw in it.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// It `is_first` if AFL++ has had no crash at that place; else only its path is new.
    Crash { place: u64, is_first: bool },
    /// With those that AFL++'s queue lacks.
    Features { seed: SeedId, lacking: Vec<Feature>, has_new_edge: bool },
    /// It takes new edges, and is slow or hangs.
    Slow,
    /// A use after free in it may have been missed.
    Lavish,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Survivor {
    pub bytes: Rc<[u8]>,
    pub origin: Origin,
    pub claim: Claim,
}

/// What AFL++ made of a survivor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Verdict {
    pub has_crashed: bool,
    pub is_queued: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Queue {
    FirstCrashes,
    Edges,
    /// Other crashes, new counts, and lavish runs.
    Rest,
    Slow,
}

#[derive(Debug, Default)]
pub(super) struct Survivors {
    /// What AFL++'s queue has.
    queued: FeatureSet,
    first_crashes: VecDeque<Survivor>,
    crashes: VecDeque<Survivor>,
    slow: VecDeque<Survivor>,
    lavish: VecDeque<Survivor>,
    finds: FxHashMap<SeedId, Survivor>,
    /// Those finds, by the edges and then the features that AFL++ lacked at the last look; then
    /// the shortest.
    order: BinaryHeap<((usize, usize), Reverse<usize>, SeedId)>,
    turn: usize,
}

impl Survivors {
    pub fn add(&mut self, survivor: Survivor) {
        match survivor.claim {
            Claim::Crash { is_first: true, .. } => self.first_crashes.push_back(survivor),
            Claim::Crash { place: 0, .. } => self.crashes.push_front(survivor),
            Claim::Crash { .. } => self.crashes.push_back(survivor),
            Claim::Slow => self.slow.push_back(survivor),
            Claim::Lavish => {
                self.lavish.truncate(MOST_LAVISH - 1);
                self.lavish.push_front(survivor);
            }
            Claim::Features { seed, .. } => {
                self.order.push(((usize::MAX, 0), Reverse(survivor.bytes.len()), seed));
                self.finds.insert(seed, survivor);
            }
        }
    }

    pub fn add_find(&mut self, id: SeedId, seed: &Seed, features: &[Feature]) {
        let lacking = self.queued.lacking(features);
        let claim = Claim::Features { seed: id, lacking, has_new_edge: false };
        self.add(Survivor { bytes: seed.bytes.clone(), origin: seed.origin, claim });
    }

    /// Says whether any of them is new to AFL++'s queue.
    pub fn note_queued(&mut self, features: &[Feature]) -> bool {
        let lacking = self.queued.lacking(features);
        self.queued.add(&lacking);
        !lacking.is_empty()
    }

    pub fn take(&mut self, queue: Queue) -> Option<Survivor> {
        match queue {
            Queue::FirstCrashes => self.first_crashes.pop_front(),
            Queue::Edges => (self.best_gain()? > 0).then(|| self.take_find())?,
            Queue::Rest => (0..3).find_map(|_| {
                self.turn += 1;
                match self.turn % 3 {
                    0 => self.crashes.pop_front(),
                    1 => self.take_find(),
                    _ => self.lavish.pop_front(),
                }
            }),
            Queue::Slow => self.slow.pop_front(),
        }
    }

    fn take_find(&mut self) -> Option<Survivor> {
        self.best_gain()?;
        self.finds.remove(&self.order.pop()?.2)
    }

    /// The edges that the best find would add. Gains only fall, so few need another look.
    fn best_gain(&mut self) -> Option<usize> {
        loop {
            let &(noted, length, seed) = self.order.peek()?;
            let Claim::Features { lacking, has_new_edge, .. } =
                &mut self.finds.get_mut(&seed)?.claim
            else {
                return None;
            };
            lacking.retain(|&feature| !self.queued.has(feature));
            let edges = lacking.iter().filter(|&&feature| !self.queued.has_edge(feature)).count();
            let gain = (edges, lacking.len());
            *has_new_edge = edges > 0;
            if gain == noted {
                return Some(edges);
            }
            self.order.pop();
            match gain {
                (0, 0) => _ = self.finds.remove(&seed),
                _ => self.order.push((gain, length, seed)),
            }
        }
    }
}
