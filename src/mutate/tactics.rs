//! Chooses how each mutant of a steered seed is made, by what each way has found lately.

use super::{bytes, edits};
use crate::schedule::{Find, Yields};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use std::{fmt, ops::Range, time::Duration};

/// No tactic's share of the time falls below this part of an average one's.
const LEAST_SHARE: f64 = 0.1;
/// Grafts come from a random sample of so many seeds, each cut to this length.
const MOST_DONORS: usize = 256;
const LONGEST_DONOR: usize = 4096;
/// The share of edits that go to the focus of a seed that has one.
const FOCUSED_SHARE: f32 = 0.6;
/// A focus takes in this many bytes on either side.
const MARGIN: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tactic {
    /// AFL++'s operators, as many as it likes, on the whole seed.
    Havoc,
    /// One or two of them, on a few bytes.
    Window,
    Stretch,
    Nest,
    Renumber,
    Cut,
    Graft,
}

impl fmt::Display for Tactic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

use Tactic::*;
const ALL: [Tactic; 7] = [Havoc, Window, Stretch, Nest, Renumber, Cut, Graft];

pub struct Tactics {
    seeks_boundaries: bool,
    random: Rng,
    yields: Yields<{ ALL.len() }>,
    shares: [f64; ALL.len()],
    /// Each tactic's time, divided by its share. The one with the least is next.
    clocks: [f64; ALL.len()],
    donors: Vec<Vec<u8>>,
    seeds_seen: usize,
    spare: Vec<u8>,
}

impl Tactics {
    pub fn new(seeks_boundaries: bool, random: Rng) -> Self {
        Self {
            seeks_boundaries,
            random,
            yields: Yields::default(),
            shares: [1.0; ALL.len()],
            clocks: [0.0; ALL.len()],
            donors: Vec::new(),
            seeds_seen: 0,
            spare: Vec::new(),
        }
    }

    pub fn next(&self) -> Tactic {
        let clock = |tactic: &Tactic| self.clocks[*tactic as usize];
        ALL.into_iter().min_by(|left, right| clock(left).total_cmp(&clock(right))).unwrap_or(Havoc)
    }

    pub fn spend(&mut self, tactic: Tactic, time: Duration) {
        self.clocks[tactic as usize] += time.as_secs_f64() / self.shares[tactic as usize];
        if let Some(merits) = self.yields.spend(tactic as usize, time) {
            self.shares = merits.map(|merit| merit.powi(2).max(LEAST_SHARE));
        }
    }

    pub fn credit(&mut self, tactic: Tactic, find: Find) {
        self.yields.credit(tactic as usize, find);
    }

    /// `seed` must not be empty.
    pub fn add_donor(&mut self, seed: &[u8]) {
        self.seeds_seen += 1;
        let donor = || seed[..seed.len().min(LONGEST_DONOR)].to_vec();
        if self.donors.len() < MOST_DONORS {
            self.donors.push(donor());
        } else if let Some(old) = self.donors.get_mut(self.random.usize(..self.seeds_seen)) {
            *old = donor();
        }
    }

    /// The bytes for [`Window`], and how many operators they get.
    pub fn window(&mut self, length: usize, focus: Option<Range<usize>>) -> (Range<usize>, u32) {
        let (at, half) = (self.place(length, focus), 2usize << self.random.u32(..4));
        (at.saturating_sub(half)..(at + half).min(length), self.random.u32(1..=2))
    }

    /// For all tactics but AFL++'s two. `input` must not be empty.
    pub fn edit(&mut self, tactic: Tactic, input: &mut Vec<u8>, focus: Option<Range<usize>>) {
        let at = self.place(input.len(), focus);
        let Self { random, spare, donors, .. } = self;
        let copies = edits::copies(self.seeks_boundaries, random);
        match tactic {
            Havoc | Window => {}
            Stretch => edits::stretch(input, at, copies, spare, random),
            Nest => edits::nest(input, at, copies, spare, random),
            Renumber => edits::renumber(input, at, spare, random),
            Cut => edits::cut(input, at, random),
            Graft => {
                let donor = random.choice(donors.iter()).filter(|_| random.u8(..4) > 0);
                if donor.is_none() {
                    spare.clone_from(input);
                }
                edits::graft(input, at, donor.unwrap_or(spare), random);
            }
        }
    }

    /// What a harness's `LLVMFuzzerMutate` does. The field may be empty, and comes out with at most
    /// `most` bytes. One that has no room to grow is often a number, and mostly keeps its length.
    pub(crate) fn mutate_field(&mut self, field: &mut Vec<u8>, most: usize) {
        field.truncate(most);
        let choices = if field.len() < most { 16 } else { 7 };
        match self.random.usize(..choices) {
            _ if field.is_empty() => bytes::insert(field, &mut self.random),
            0..6 => bytes::alter(field, &mut self.random),
            6..8 => self.edit(Renumber, field, None),
            8..11 => bytes::insert(field, &mut self.random),
            other => self.edit([Stretch, Stretch, Nest, Cut, Graft][other - 11], field, None),
        }
        field.truncate(most);
    }

    /// A seed that was not cut to become a donor.
    pub(crate) fn whole_donor(&mut self) -> Option<&[u8]> {
        self.random
            .choice(&self.donors)
            .map(Vec::as_slice)
            .filter(|donor| donor.len() < LONGEST_DONOR)
    }

    fn place(&mut self, length: usize, focus: Option<Range<usize>>) -> usize {
        let widen = |focus: Range<usize>| {
            focus.start.saturating_sub(MARGIN)..(focus.end + MARGIN).min(length)
        };
        let is_focused = self.random.f32() < FOCUSED_SHARE;
        // AFL++ may have trimmed the seed since.
        let focus = focus.map(widen).filter(|focus| is_focused && !focus.is_empty());
        self.random.usize(focus.unwrap_or(0..length))
    }
}

/// The bytes of `child` between what it shares with its parent at the start and at the end.
pub fn difference(parent: &[u8], child: &[u8]) -> Range<usize> {
    let start = parent.iter().zip(child).take_while(|(old, new)| old == new).count();
    let ends = parent[start..].iter().rev().zip(child[start..].iter().rev());
    start..child.len() - ends.take_while(|(old, new)| old == new).count()
}

#[cfg(test)]
mod tests {
    use super::{Rng, *};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_edit_leaves_some_bytes_and_adds_boundedly_many(
            input in prop::collection::vec(prop::sample::select(&b"ab1 ,\n()[]<>\0\xff"[..]), 1..40),
            focus: Option<(u8, u8)>,
            seed: u64,
        ) {
            let mut tactics = Tactics::new(true, Rng::with_seed(seed));
            tactics.add_donor(b"x = (1, 2)");
            let focus = focus.map(|(start, end)| start.into()..end.into());
            for tactic in [ALL; 8].concat() {
                let mut mutant = input.clone();
                tactics.edit(tactic, &mut mutant, focus.clone());
                prop_assert!((1..32 << 10).contains(&mutant.len()));
                let (window, _) = tactics.window(input.len(), focus.clone());
                prop_assert!(!input[window].is_empty());
            }
        }

        #[test]
        fn a_field_stays_within_its_room(field: Vec<u8>, most in 0..120usize, seed: u64) {
            let mut tactics = Tactics::new(true, Rng::with_seed(seed));
            let mutants = [(); 16].map(|()| {
                let mut mutant = field.clone();
                tactics.mutate_field(&mut mutant, most);
                mutant
            });
            prop_assert!(mutants.iter().all(|mutant| (most.min(1)..=most).contains(&mutant.len())));
            prop_assert!(most == 0 || mutants.iter().any(|mutant| *mutant != field));
        }

        #[test]
        fn outside_their_difference_a_child_is_its_parent(parent: Vec<u8>, child: Vec<u8>, shared: Vec<u8>) {
            let [parent, child] = [parent, child].map(|own| [&shared[..], &own, &shared].concat());
            let changed = difference(&parent, &child);
            prop_assert!(parent.starts_with(&child[..changed.start]) && parent.ends_with(&child[changed.end..]));
            prop_assert!(changed.len() <= child.len() - shared.len());
        }
    }

    #[test]
    fn time_goes_to_the_tactic_that_finds_and_none_starves() {
        let mut tactics = Tactics::new(true, Rng::with_seed(1));
        let mut turns = [0; ALL.len()];
        for step in 0..100_000 {
            let tactic = tactics.next();
            turns[tactic as usize] += 1;
            tactics.spend(tactic, Duration::from_millis(1));
            if tactic == Graft && step % 10 == 0 {
                tactics.credit(tactic, Find::Site);
            }
        }
        assert!(
            turns[Graft as usize] > 50_000 && turns.iter().all(|&count| count > 1000),
            "{turns:?}"
        );
    }
}
