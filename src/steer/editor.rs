//! Makes blind mutants, and chooses their tactics by what each has found lately.

use super::{Config, Corpus, Find, Mechanism, Seed, yields::Yields};
use crate::mutate::{Materials, Tactic, edit, edit_field};
use fastrand::Rng;
use rustc_hash::FxHashSet;
use std::{rc::Rc, time::Duration};

const TACTICS: usize = Tactic::ALL.len();
/// No tactic's share of the time falls below this part of an average one's.
const LEAST_SHARE: f64 = 0.1;
/// How much of a tactic's usual cost is its latest run's.
const WEIGHT_OF_A_RUN: f64 = 1.0 / 4096.0;
const MOST_WORDS: usize = 8192;

pub struct Editor {
    config: Config,
    random: Rng,
    yields: Yields,
    /// By tactic: its runs so far, and the seconds that one takes.
    costs: [(f64, f64); TACTICS],
    /// The running sum of each tactic's chance.
    odds: [f64; TACTICS],
    words: Vec<Rc<[u8]>>,
    known_words: FxHashSet<Rc<[u8]>>,
    spare: Vec<u8>,
}

impl Editor {
    pub(super) fn new(config: Config, random: Rng) -> Self {
        let (costs, odds, words, known_words, spare) = Default::default();
        let yields = Yields::new(TACTICS);
        Self { config, random, yields, costs, odds, words, known_words, spare }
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
        let materials = materials(&self.config, &self.words, corpus, &mut self.random);
        edit_field(field, most, &materials, &mut self.spare, &mut self.random);
    }

    /// Call before a batch's mutants. A tactic whose runs are slow gets fewer of them.
    pub(super) fn review(&mut self) {
        let mut sum = 0.0;
        for (index, tactic) in Tactic::ALL.into_iter().enumerate() {
            let is_on = match tactic {
                Tactic::Havoc => true,
                Tactic::Keyword if self.words.is_empty() => false,
                _ => self.config.has(Mechanism::Tactics),
            };
            let cost = if self.costs[index].0 > 0.0 { self.costs[index].1 } else { 1e-6 };
            sum += f64::from(is_on) * self.yields.merit(index).max(LEAST_SHARE) / cost.max(1e-7);
            self.odds[index] = sum;
        }
    }

    pub(super) fn mutate(&mut self, seed: &Seed, corpus: &Corpus, mutant: &mut Vec<u8>) -> Tactic {
        let drawn = self.random.f64() * self.odds[TACTICS - 1];
        let tactic = Tactic::ALL[self.odds.iter().position(|&sum| drawn < sum).unwrap_or(0)];
        let mut materials = materials(&self.config, &self.words, corpus, &mut self.random);
        materials.focus = seed.focus.clone().filter(|_| self.config.has(Mechanism::Focus));
        mutant.clear();
        mutant.extend(&*seed.bytes);
        edit(tactic, mutant, &materials, &mut self.spare, &mut self.random);
        tactic
    }

    pub(super) fn spend(&mut self, tactic: Tactic, time: Duration) {
        let (runs, cost) = &mut self.costs[tactic as usize];
        *runs += 1.0;
        *cost += (time.as_secs_f64() - *cost) * runs.recip().max(WEIGHT_OF_A_RUN);
        self.yields.spend(tactic as usize, time);
    }

    pub(super) fn credit(&mut self, tactic: Tactic, find: Find) {
        self.yields.credit(tactic as usize, find);
    }
}

fn materials<'a>(
    config: &Config,
    words: &'a [Rc<[u8]>],
    corpus: &'a Corpus,
    random: &mut Rng,
) -> Materials<'a> {
    Materials {
        donor: random.choice(corpus.common()).map_or(&[0], |&id| &corpus[id].bytes),
        words,
        focus: None,
        seeks_boundaries: config.has(Mechanism::Boundaries),
    }
}
