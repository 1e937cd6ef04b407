//! Makes blind mutants, and chooses their tactics by what each has found lately.

use super::{Config, Corpus, Find, Mechanism, Seed, repeats::Repeats, yields::Yields};
use crate::mutate::{Literals, Materials, Tactic, edit, edit_field};
use fastrand::Rng;
use rustc_hash::FxHashSet;
use std::{rc::Rc, time::Duration};

const TACTICS: usize = Tactic::ALL.len();
/// No tactic's share of the time falls below this part of an average one's.
const LEAST_SHARE: f64 = 0.1;
/// How much of a tactic's usual cost is its latest run's.
const WEIGHT_OF_A_RUN: f64 = 1.0 / 4096.0;
/// Every tactic counts as having so many points for repeated crashes.
const PRIOR_POINTS: f64 = 4.0;
const MOST_WORDS: usize = 8192;
/// The other mutants keep their wrong lengths, which find faults too.
const MENDED_SHARE: f32 = 0.5;

pub struct Editor {
    pub literals: Literals,
    config: Config,
    random: Rng,
    yields: Yields,
    /// By tactic: its runs so far, and the seconds that one takes.
    costs: [(f64, f64); TACTICS],
    /// By tactic: all its seconds, and how its repeated crashes tilt its share.
    seconds: [f64; TACTICS],
    tilts: [f64; TACTICS],
    /// The running sum of each tactic's chance.
    odds: [f64; TACTICS],
    words: Vec<Rc<[u8]>>,
    known_words: FxHashSet<Rc<[u8]>>,
    spare: Vec<u8>,
}

impl Editor {
    pub(super) fn new(config: Config, random: Rng) -> Self {
        let (costs, seconds, odds, words, known_words, spare, literals) = Default::default();
        let (yields, tilts) = (Yields::new(TACTICS), [1.0; TACTICS]);
        Self {
            config,
            random,
            yields,
            costs,
            seconds,
            tilts,
            odds,
            words,
            known_words,
            spare,
            literals,
        }
    }

    /// From a dictionary, or from a comparison.
    pub fn add_word(&mut self, word: &[u8]) {
        if !word.is_empty() && self.words.len() < MOST_WORDS && !self.known_words.contains(word) {
            self.words.push(word.into());
            self.known_words.extend(self.words.last().cloned());
        }
    }

    /// What a harness's `LLVMFuzzerMutate` does.
    pub fn edit_field(&mut self, field: &mut Vec<u8>, most: usize, corpus: &Corpus) {
        let donor = self.random.choice(corpus.common()).map(|&id| &corpus[id]);
        let materials = materials(donor, &self.words, &self.literals);
        edit_field(field, most, &materials, &mut self.spare, &mut self.random);
    }

    /// Call before a batch's mutants. A tactic whose runs are slow gets fewer of them. Repeated
    /// crashes count only for a batch that `seeks_faults`, since they would slow the search for edges.
    pub(super) fn review(&mut self, seeks_faults: bool) {
        let mut sum = 0.0;
        for (index, tactic) in Tactic::ALL.into_iter().enumerate() {
            let is_on = match tactic {
                Tactic::Havoc => true,
                Tactic::Keyword if self.words.is_empty() => false,
                Tactic::Literal if self.literals.is_empty() => false,
                _ => self.config.has(Mechanism::Tactics),
            };
            let cost = if self.costs[index].0 > 0.0 { self.costs[index].1 } else { 1e-6 };
            let tilt = if seeks_faults { self.tilts[index] } else { 1.0 };
            let share = (self.yields.merit(index) * tilt).max(LEAST_SHARE);
            sum += f64::from(is_on) * share / cost.max(1e-7);
            self.odds[index] = sum;
        }
    }

    pub(super) fn mutate(&mut self, seed: &Seed, corpus: &Corpus, mutant: &mut Vec<u8>) -> Tactic {
        let drawn = self.random.f64() * self.odds[TACTICS - 1];
        let tactic = Tactic::ALL[self.odds.iter().position(|&sum| drawn < sum).unwrap_or(0)];
        let donor = match self.config.has(Mechanism::Families) {
            true => corpus.donor_for(seed, &mut self.random),
            false => self.random.choice(corpus.common()).copied(),
        };
        let materials = materials(donor.map(|id| &corpus[id]), &self.words, &self.literals);
        mutant.clear();
        mutant.extend(&*seed.bytes);
        edit(tactic, mutant, &materials, &mut self.spare, &mut self.random);
        if self.random.f32() < MENDED_SHARE {
            seed.frames.mend(&seed.bytes, mutant, &mut self.random);
        }
        tactic
    }

    pub(super) fn spend(&mut self, tactic: Tactic, time: Duration) {
        let (runs, cost) = &mut self.costs[tactic as usize];
        *runs += 1.0;
        *cost += (time.as_secs_f64() - *cost) * runs.recip().max(WEIGHT_OF_A_RUN);
        self.seconds[tactic as usize] += time.as_secs_f64();
        self.yields.spend(tactic as usize, time);
    }

    pub(super) fn learn_from(&mut self, repeats: &Repeats<usize>) {
        let points = repeats.points(|tactic| self.seconds[tactic].max(1e-3));
        let mean = points.values().sum::<f64>() / TACTICS as f64;
        self.tilts = std::array::from_fn(|tactic| {
            ((points.get(&tactic).unwrap_or(&0.0) + PRIOR_POINTS) / (mean + PRIOR_POINTS)).powi(2)
        });
    }

    pub(super) fn credit(&mut self, tactic: Tactic, find: Find) {
        self.yields.credit(tactic as usize, find);
    }
}

fn materials<'a>(
    donor: Option<&'a Seed>,
    words: &'a [Rc<[u8]>],
    literals: &'a Literals,
) -> Materials<'a> {
    let novelty = donor.and_then(|donor| donor.novelty.clone());
    Materials { donor: donor.map_or(&[0], |donor| &donor.bytes), novelty, words, literals }
}
