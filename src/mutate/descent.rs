//! Takes one input nearer and nearer to a bound, or to what a comparison wants. It finds what moves
//! the room, solves for that, and goes on from the best input, so that the parts of a sum add up.

use super::{
    dial::{Dial, Field, Limits},
    guesses::guesses,
    search::Search,
};
use crate::program::{Edge, Headroom};
use fastrand::Rng;
use std::{collections::VecDeque, ops::Range};

/// A range of bytes that matters is split into so many.
const PARTS: usize = 8;
/// One new probe in so many makes the input longer.
const GROWING_SHARE: u32 = 4;
const MOST_LEVERS: usize = 16;

/// What runs next.
enum Step {
    /// This input is the new base, if it leaves less room than the old.
    Adopt(Vec<u8>),
    /// One bit is flipped in each of these bytes.
    Probe(Range<usize>),
    Search(Box<Search>),
}

pub(crate) struct Descent {
    limits: Limits,
    base: Vec<u8>,
    /// None until the base has run, and if it does not reach the site.
    room: Option<u64>,
    step: Option<Step>,
    /// The next is last.
    searches: Vec<Search>,
    /// The least room that those before them have left, and the input.
    best: Option<(i128, Vec<u8>)>,
    unprobed: VecDeque<Range<usize>>,
    bit: u8,
    sweeps: u32,
    /// The bytes that are known to move the room.
    levers: Vec<usize>,
    probes_since_lever: u32,
}

impl Descent {
    /// `input` must not be empty.
    pub fn to_bound(input: &[u8], edge: Edge) -> Self {
        Self::new(input, if edge == Edge::Start { Limits::Signed } else { Limits::Unsigned })
    }

    pub(super) fn new(input: &[u8], limits: Limits) -> Self {
        Self {
            limits,
            base: input.to_vec(),
            room: None,
            step: Some(Step::Adopt(input.to_vec())),
            searches: Vec::new(),
            best: None,
            unprobed: VecDeque::new(),
            bit: 1,
            sweeps: 0,
            levers: Vec::new(),
            probes_since_lever: 0,
        }
    }

    /// What its base leaves, once that has come to the site.
    pub fn room(&self) -> Option<u64> {
        self.room
    }

    /// Tries first the numbers that the base has in common with its access.
    pub fn copy_from(&mut self, edge: Edge, seen: Headroom) {
        for (dial, gain) in guesses(&self.base, edge, seen).into_iter().rev() {
            self.searches.push(self.search(dial, seen.room.into(), 0).assuming(gain));
        }
        self.go_on();
    }

    /// The one byte that its next input changes, if that is a probe of one.
    pub(super) fn probed_byte(&self) -> Option<usize> {
        match &self.step {
            Some(Step::Probe(bytes)) if bytes.len() == 1 => Some(bytes.start),
            _ => None,
        }
    }

    /// The bytes that move the room, once the search for more of them has been in vain for a while.
    pub(super) fn settled_levers(&self) -> &[usize] {
        if self.probes_since_lever >= 2 * PARTS as u32 { &self.levers } else { &[] }
    }

    pub fn base(&self) -> &[u8] {
        &self.base
    }

    /// Whether it is in the middle of solving, and should not be put aside.
    pub fn is_busy(&self) -> bool {
        self.step.is_some()
    }

    /// Whether its next input is a result, and no mere step towards one.
    pub fn is_at_result(&self) -> bool {
        matches!(self.step, Some(Step::Adopt(_)))
    }

    /// How often every byte has been probed.
    pub(super) fn whole_sweeps(&self) -> u32 {
        self.sweeps.saturating_sub(1)
    }

    /// Begins another probe, unless it is busy. It needs a base that reaches the site.
    pub fn probe(&mut self, random: &mut Rng) {
        let Some(room) = self.room.filter(|_| !self.is_busy()) else { return };
        if random.u32(..GROWING_SHARE) == 0 {
            // What moves the room may also be an item of a list that the program counts.
            let lever = random.choice(&self.levers).filter(|_| random.bool());
            let at = lever.copied().unwrap_or_else(|| random.usize(..self.base.len()));
            let search = self.search(Dial::any_growing(&self.base, at, random), room, 1);
            self.searches.push(search);
            return self.go_on();
        }
        if self.unprobed.is_empty() {
            // The lowest bit keeps a digit a digit, and does not step over a value that is near. The
            // others may begin fields of their own.
            self.bit = if self.sweeps.is_multiple_of(2) { 1 } else { 1 << random.u32(..8) };
            self.sweeps += 1;
            self.unprobed.extend(parts(0..self.base.len()));
        }
        let newest = self.unprobed.len().saturating_sub(PARTS)..self.unprobed.len();
        let bytes = self.unprobed.swap_remove_back(random.usize(newest)).unwrap_or_default();
        self.probes_since_lever += 1;
        // The base may have shrunk.
        let bytes = bytes.start..bytes.end.min(self.base.len());
        self.step = (!bytes.is_empty()).then_some(Step::Probe(bytes));
    }

    /// Writes its next input, and says whether it has one. That stays the same until it is observed.
    pub fn write(&self, input: &mut Vec<u8>) -> bool {
        let Some(step) = &self.step else { return false };
        input.clone_from(if let Step::Adopt(result) = step { result } else { &self.base });
        match step {
            Step::Adopt(_) => {}
            Step::Probe(bytes) => {
                input[bytes.clone()].iter_mut().for_each(|byte| *byte ^= self.bit)
            }
            Step::Search(search) => search.dial.turn(search.next().unwrap_or(0), input),
        }
        true
    }

    /// Takes in the run of that input; None if it did not come to the site, or crashed.
    pub fn observe(&mut self, room: Option<u64>) {
        match (self.step.take(), self.room) {
            (Some(Step::Adopt(result)), _) => self.adopt(result, room),
            (Some(Step::Probe(bytes)), Some(usual)) if room != Some(usual) => match room {
                Some(_) if bytes.len() > 1 => self.unprobed.extend(parts(bytes)),
                Some(room) => self.plan_for_byte(bytes.start, usual, room),
                // Most bytes that lose the site only lead to it, so those come last.
                None if bytes.len() > 1 => {
                    parts(bytes).for_each(|part| self.unprobed.push_front(part))
                }
                None => {}
            },
            (Some(Step::Search(mut search)), _) => {
                search.observe(room);
                self.searches.push(*search);
            }
            _ => {}
        }
        self.go_on();
    }

    /// All searches start from one base. The first that gains may only lead to a trivial case, as
    /// an empty object is.
    fn go_on(&mut self) {
        while self.step.is_none() {
            let Some(search) = self.searches.pop() else {
                self.step = self.best.take().map(|(_, result)| Step::Adopt(result));
                return;
            };
            let is_better =
                |&(room, _): &(i128, _)| self.best.as_ref().is_none_or(|best| room < best.0);
            if search.next().is_some() {
                self.step = Some(Step::Search(Box::new(search)));
            } else if let Some((room, turn)) = search.best().filter(is_better) {
                let mut result = self.base.clone();
                search.dial.turn(turn, &mut result);
                self.best = Some((room, result));
            }
        }
    }

    fn adopt(&mut self, result: Vec<u8>, room: Option<u64>) {
        if room.is_some_and(|room| self.room.is_none_or(|usual| room < usual)) {
            if result.len() != self.base.len() {
                self.levers.clear();
            }
            (self.base, self.room) = (result, room);
        }
    }

    /// Flipping that byte left `room`. It may be a digit, or the lowest byte of any field.
    fn plan_for_byte(&mut self, at: usize, usual: u64, room: u64) {
        if self.levers.len() < MOST_LEVERS && !self.levers.contains(&at) {
            self.levers.push(at);
            self.probes_since_lever = 0;
        }
        let mut flipped = self.base.clone();
        flipped[at] ^= self.bit;
        let begun = |dial: Dial| {
            let first = dial.value(&flipped) - dial.value(&self.base);
            let mut search = self.search(dial, usual, first);
            search.observe(Some(room));
            search
        };
        let field = |width, is_big_endian| {
            Field::around(at, width, is_big_endian, &self.base).map(Dial::Field).map(begun)
        };
        let mut searches = Vec::from_iter(field(1, false));
        let number = Dial::number_at(&self.base, at).filter(|_| flipped[at].is_ascii_digit());
        if let Some(number) = number {
            searches.push(begun(number));
        } else if self.limits == Limits::Signed || !searches.iter().all(Search::can_reach) {
            let widths = if usual > u32::MAX.into() { &[8, 4][..] } else { &[4, 2] };
            let wider = widths.iter().flat_map(|&width| [field(width, true), field(width, false)]);
            searches.extend(wider.flatten().map(Search::into_guess));
        }
        self.searches = searches;
    }

    fn search(&self, dial: Dial, usual: u64, first: i128) -> Search {
        let turns = dial.turns(&self.base, self.limits);
        Search::new(dial, turns, usual, first)
    }
}

fn parts(bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let length = bytes.len().div_ceil(PARTS);
    bytes.clone().step_by(length).map(move |start| start..bytes.end.min(start + length))
}

#[cfg(test)]
mod tests {
    use super::{Rng, *};
    use proptest::prelude::*;

    /// The runs until the room is -1, for a program that refuses to go further than that.
    fn runs_to_trigger(seed: &[u8], edge: Edge, room_of: impl Fn(&[u8]) -> Option<i64>) -> usize {
        let mut descent = Descent::to_bound(seed, edge);
        let (mut random, mut input) = (Rng::with_seed(1), Vec::new());
        let triggers = |_: &usize| {
            while !descent.write(&mut input) {
                descent.probe(&mut random);
            }
            let room = room_of(&input);
            descent.observe(room.and_then(|room| room.try_into().ok()));
            room == Some(-1)
        };
        (0..5_000).find(triggers).unwrap_or(usize::MAX)
    }

    #[test]
    fn the_parts_of_a_sum_add_up() {
        let room_of = |input: &[u8]| {
            let parts = input.get(100..112)?.chunks(2);
            Some(
                300_000
                    - parts.map(|part| 256 * i64::from(part[0]) + i64::from(part[1])).sum::<i64>(),
            )
        };
        assert!(runs_to_trigger(&[2; 1000], Edge::End, room_of) < 300);
    }

    #[test]
    fn a_signed_field_goes_below_zero() {
        let room_of =
            |input: &[u8]| Some(777 + i64::from(i32::from_le_bytes(*input.first_chunk()?)));
        assert!(runs_to_trigger(b"\x05\0\0\0rest", Edge::Start, room_of) < 100);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whatever_a_program_reports_every_input_has_bytes(
            seed in prop::collection::vec(prop::sample::select(&b"a019,\0\x01\xff"[..]), 1..40),
            rooms in prop::collection::vec(prop::option::of(prop_oneof![0..50u64, any::<u64>()]), 200),
            limits in prop::sample::select(&[Limits::Unsigned, Limits::Signed, Limits::Wrapping][..]),
        ) {
            let mut descent = Descent::new(&seed, limits);
            let (mut random, mut input) = (Rng::with_seed(1), Vec::new());
            for room in rooms {
                descent.probe(&mut random);
                prop_assert!(!descent.write(&mut input) || !input.is_empty());
                descent.observe(room);
            }
        }
    }
}
