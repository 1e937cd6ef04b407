//! Finds the turn of one dial that takes the room to -1. It extrapolates from two runs, and
//! bisects where that loses the site. It overshoots little, since a long jump would clear the
//! redzone, or pass the one value that a comparison wants.

use super::dial::Dial;
use std::ops::RangeInclusive;

const MOST_RUNS: u32 = 24;
/// So many turns in a row may leave the room as it was, as they do once the program clamps a value.
const MOST_FLAT_RUNS: u32 = 2;
/// Of a guess that has never gained: the turn past the bound, and the one before.
const MOST_MISSES: u32 = 2;

#[derive(Clone, Copy, Debug)]
struct Point {
    turn: i128,
    room: i128,
}

/// A turn of `run` makes the room `fall` by so much, which is more than 0.
#[derive(Clone, Copy, Debug)]
struct Slope {
    run: i128,
    fall: i128,
}

#[derive(Clone, Debug)]
pub(super) struct Search {
    pub dial: Dial,
    turns: RangeInclusive<i128>,
    /// The best so far.
    near: Point,
    slope: Option<Slope>,
    /// The least turn beyond `near` that lost the site, or left it more room.
    far: Option<i128>,
    next: Option<i128>,
    is_guess: bool,
    runs: u32,
    flat_runs: u32,
    misses: u32,
}

impl Search {
    /// Learns the slope from the turn `first`. Unturned, the dial leaves `room`.
    pub fn new(dial: Dial, turns: RangeInclusive<i128>, room: u64, first: i128) -> Self {
        Self {
            dial,
            next: Some(first).filter(|first| turns.contains(first)),
            turns,
            near: Point { turn: 0, room: room.into() },
            slope: None,
            far: None,
            is_guess: false,
            runs: 0,
            flat_runs: 0,
            misses: 0,
        }
    }

    /// Takes it that each turn by 1 adds `gain` to the room, which must not be 0.
    pub fn assuming(mut self, gain: i128) -> Self {
        self.slope = Some(Slope { run: -gain.signum(), fall: gain.abs() });
        self.next = self.aim();
        self.into_guess()
    }

    /// It gives up soon, unless a turn gains.
    pub fn into_guess(self) -> Self {
        Self { is_guess: true, ..self }
    }

    /// None once it is over.
    pub fn next(&self) -> Option<i128> {
        self.next
    }

    /// The least room, and the turn that left it, if any turn did.
    pub fn best(&self) -> Option<(i128, i128)> {
        Some((self.near.room, self.near.turn)).filter(|_| self.near.turn != 0)
    }

    /// Whether the dial turns far enough, by the slope so far.
    pub fn can_reach(&self) -> bool {
        self.slope.is_some_and(|slope| self.turns.contains(&self.past_the_bound(slope)))
    }

    /// The room that [`Self::next`] left, or None if it lost the site.
    pub fn observe(&mut self, room: Option<u64>) {
        let Some(turn) = self.next else { return };
        let near = self.near;
        self.runs += 1;
        match (room.map(i128::from), self.slope) {
            (Some(room), _) if room < near.room => {
                self.is_guess &= self.slope.is_none();
                self.slope = Some(Slope { run: turn - near.turn, fall: near.room - room });
                (self.near, self.flat_runs) = (Point { turn, room }, 0);
            }
            (Some(room), None) if room > near.room => {
                self.slope = Some(Slope { run: near.turn - turn, fall: room - near.room });
            }
            (Some(room), Some(_)) if room == near.room && !self.is_guess => {
                self.near.turn = turn;
                self.flat_runs += u32::from(self.far.is_none());
            }
            _ => (self.far, self.misses) = (Some(turn), self.misses + 1),
        }
        let is_hopeless = self.runs >= MOST_RUNS
            || self.flat_runs >= MOST_FLAT_RUNS
            || (self.is_guess && self.misses >= MOST_MISSES);
        self.next = self.aim().filter(|_| !is_hopeless);
    }

    fn past_the_bound(&self, Slope { run, fall }: Slope) -> i128 {
        let rise = (self.near.room + 1).saturating_mul(run.abs()).min(i128::MAX / 2);
        self.near.turn + run.signum() * ((rise + fall - 1) / fall)
    }

    fn aim(&self) -> Option<i128> {
        let slope = self.slope?;
        let way = slope.run.signum();
        let turn = self.past_the_bound(slope).clamp(*self.turns.start(), *self.turns.end());
        let turn = match self.far.filter(|far| (turn - far) * way >= 0) {
            // Most checks are right, and so refuse the very first value that is too great.
            Some(far) if self.misses == 1 => far - way,
            Some(far) => self.near.turn + (far - self.near.turn) / 2,
            None => turn,
        };
        (turn != self.near.turn).then_some(turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// The value at which the search ends, and whether that is past the bound.
    fn solve(start: i128, step: i128, room_at: impl Fn(i128) -> Option<i128>) -> (i128, bool) {
        let room = room_at(start).unwrap() as u64;
        let mut search = Search::new(Dial::Length(vec![]), -start..=1 << 40, room, step);
        while let Some(turn) = search.next() {
            match room_at(start + turn) {
                Some(-16..0) => return (start + turn, true),
                room => search.observe(room.and_then(|room| room.try_into().ok())),
            }
        }
        (start + search.best().map_or(0, |(_, turn)| turn), false)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_scaled_value_is_taken_just_past_its_bound(
            size in 2_000..1_000_000i128, times in 1..16i128, over in 1..100i128, is_up: bool,
        ) {
            let index = |value| value * times / over;
            let room_at = |value| (index(value) < size + 16).then(|| size - 1 - index(value));
            let step = if is_up { 10 + over / times } else { -100 };
            prop_assert!(solve(100, step, room_at).1);
        }

        #[test]
        fn it_ends_at_the_last_value_that_a_check_lets_through(size in 100..60_000i128, spare in 0..90i128) {
            let last = size - 1 - spare;
            let room_at = |value| (value <= last).then(|| size - 1 - value);
            prop_assert_eq!(solve(3, 1, room_at), (last, false));
        }
    }

    #[test]
    fn a_wrong_guess_costs_two_runs() {
        let mut search = Search::new(Dial::Length(vec![]), -999..=0, 500, 0).assuming(1);
        for turn in [-501, -500] {
            assert_eq!(search.next(), Some(turn));
            search.observe(Some(500));
        }
        assert_eq!((search.next(), search.best()), (None, None));
    }
}
