//! Takes one input nearer and nearer to one bound. It finds what moves the access, solves for
//! that, and goes on from the best input, so that the parts of a sum add up.

use super::{
    dial::{Dial, Field},
    guesses::guesses,
    search::Search,
};
use crate::program::{Edge, Headroom};
use fastrand::Rng;
use std::ops::Range;

/// A range of bytes that matters is split into so many.
const PARTS: usize = 8;
/// One new probe in so many makes the input longer.
const GROWING_SHARE: u32 = 4;

/// What runs next.
enum Step {
    /// This input is the new base, if it leaves less room than the old.
    Adopt(Vec<u8>),
    /// One bit is flipped in each of these bytes.
    Probe(Range<usize>),
    Search(Box<Search>),
}

pub(crate) struct Descent {
    edge: Edge,
    copies_from_input: bool,
    base: Vec<u8>,
    /// None until the base has run, and if it does not reach the site.
    headroom: Option<Headroom>,
    step: Option<Step>,
    /// The next is last.
    searches: Vec<Search>,
    unprobed: Vec<Range<usize>>,
    bit: u8,
    sweeps: u32,
}

impl Descent {
    /// `input` must not be empty.
    pub fn new(input: &[u8], edge: Edge, copies_from_input: bool) -> Self {
        Self {
            edge,
            copies_from_input,
            base: input.to_vec(),
            headroom: None,
            step: Some(Step::Adopt(input.to_vec())),
            searches: Vec::new(),
            unprobed: Vec::new(),
            bit: 1,
            sweeps: 0,
        }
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

    /// Whether every byte has been probed once.
    pub fn has_swept(&self) -> bool {
        self.sweeps > 1
    }

    /// Begins another probe, if the base reaches the site.
    pub fn probe(&mut self, random: &mut Rng) {
        let Some(headroom) = self.headroom.filter(|_| !self.is_busy()) else { return };
        if random.u32(..GROWING_SHARE) == 0 {
            let search = self.search(Dial::any_growing(&self.base, random), headroom, 1);
            self.searches.push(search);
            return self.go_on();
        }
        if self.unprobed.is_empty() {
            // The lowest bit keeps a digit a digit. The others may begin fields of their own.
            self.bit = if self.sweeps == 0 { 1 } else { 1 << random.u32(..8) };
            self.sweeps += 1;
            self.split(0..self.base.len());
        }
        let newest = self.unprobed.len().saturating_sub(PARTS)..self.unprobed.len();
        let bytes = self.unprobed.swap_remove(random.usize(newest));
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
    pub fn observe(&mut self, seen: Option<Headroom>) {
        let room = seen.map(|seen| seen.room);
        match (self.step.take(), self.headroom) {
            (Some(Step::Adopt(result)), _) => self.adopt(result, seen),
            (Some(Step::Probe(bytes)), Some(usual)) if room != Some(usual.room) => match room {
                _ if bytes.len() > 1 => self.split(bytes),
                Some(room) => self.plan_for_byte(bytes.start, usual, room),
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

    pub fn stop(&mut self) {
        (self.step, self.headroom) = (None, None);
        self.searches.clear();
    }

    fn go_on(&mut self) {
        while self.step.is_none()
            && let Some(search) = self.searches.pop()
        {
            self.step = match (search.next(), search.best()) {
                (Some(_), _) => Some(Step::Search(Box::new(search))),
                (None, best) => best.map(|turn| {
                    let mut result = self.base.clone();
                    search.dial.turn(turn, &mut result);
                    Step::Adopt(result)
                }),
            };
        }
    }

    fn adopt(&mut self, result: Vec<u8>, seen: Option<Headroom>) {
        let is_nearer = |seen: &Headroom| self.headroom.is_none_or(|usual| seen.room < usual.room);
        let Some(seen) = seen.filter(is_nearer) else { return };
        let is_first = self.headroom.replace(seen).is_none();
        self.base = result;
        self.searches.clear();
        if is_first && self.copies_from_input {
            for (dial, gain) in guesses(&self.base, self.edge, seen).into_iter().rev() {
                self.searches.push(self.search(dial, seen, 0).assuming(gain));
            }
        }
    }

    fn split(&mut self, bytes: Range<usize>) {
        let length = bytes.len().div_ceil(PARTS);
        let starts = bytes.clone().step_by(length);
        self.unprobed.extend(starts.map(|start| start..bytes.end.min(start + length)));
    }

    /// Flipping that byte left `room`. It may be a digit, or the lowest byte of any field.
    fn plan_for_byte(&mut self, at: usize, usual: Headroom, room: u32) {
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
        } else if self.edge == Edge::Start || !searches.iter().all(Search::can_reach) {
            let wider = [field(4, true), field(4, false), field(2, true), field(2, false)];
            searches.extend(wider.into_iter().flatten().map(Search::into_guess));
        }
        self.searches = searches;
    }

    fn search(&self, dial: Dial, usual: Headroom, first: i128) -> Search {
        let turns = dial.turns(&self.base, self.edge == Edge::Start);
        Search::new(dial, turns, usual.room, first)
    }
}

#[cfg(test)]
mod tests {
    use super::{Rng, *};
    use crate::program::Region;
    use proptest::prelude::*;

    fn headroom(room: u32) -> Headroom {
        Headroom { room, size: Some(1 << 20), length: 1, region: Region::Heap }
    }

    /// The runs until the room is -1, for a program that refuses to go further than that.
    fn runs_to_trigger(seed: &[u8], edge: Edge, room_of: impl Fn(&[u8]) -> Option<i64>) -> usize {
        let mut descent = Descent::new(seed, edge, true);
        let (mut random, mut input) = (Rng::with_seed(1), Vec::new());
        let triggers = |_: &usize| {
            while !descent.write(&mut input) {
                descent.probe(&mut random);
            }
            let room = room_of(&input);
            descent.observe(room.and_then(|room| room.try_into().ok()).map(headroom));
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
            rooms in prop::collection::vec(prop::option::of(prop_oneof![0..50u32, any::<u32>()]), 200),
            is_end: bool,
        ) {
            let mut descent = Descent::new(&seed, if is_end { Edge::End } else { Edge::Start }, true);
            let (mut random, mut input) = (Rng::with_seed(1), Vec::new());
            for room in rooms {
                descent.probe(&mut random);
                prop_assert!(!descent.write(&mut input) || !input.is_empty());
                descent.observe(room.map(headroom));
            }
        }
    }
}
