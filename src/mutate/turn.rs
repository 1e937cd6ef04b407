//! Makes one input take one exit of a branch. It copies operands into the input, then descends on
//! their distance, and then tries bit by bit. The parts of a condition are turned one by one.

use super::{
    Descent, Patch,
    bits::{BitSearch, wrongness},
    dial::Limits,
};
use crate::program::{Logged, Role};
use fastrand::Rng;

/// Patches are made for so many of a branch's passes, the nearest first; and so many in all.
const MOST_PATCHED_PASSES: usize = 8;
const MOST_PATCHES: usize = 48;
/// It begins again after so many sweeps, and so often.
const SWEEPS_IN_A_TRY: u32 = 3;
const MOST_TRIES: u32 = 8;

/// One pass through the branch.
#[derive(Clone, Copy)]
struct Pass<'a> {
    parts: &'a [Logged],
    wanted: bool,
    is_taken: bool,
}

impl<'a> Pass<'a> {
    fn all_in(log: &'a [Logged], exit: u32) -> impl Iterator<Item = Self> {
        log.split_inclusive(|entry| entry.role != Role::Part).filter_map(move |entries| {
            let (last, parts) = entries.split_last()?;
            let wanted = last.role == Role::Case || exit == 0;
            let parts = if last.role == Role::End { parts } else { std::slice::from_ref(last) };
            (last.role != Role::Part).then_some(Self {
                parts,
                wanted,
                is_taken: last.holds == wanted,
            })
        })
    }

    /// Those that stand in the way, with their numbers.
    fn open_parts(self) -> impl Iterator<Item = (usize, &'a Logged)> {
        self.parts.iter().enumerate().filter(move |(_, part)| part.holds != self.wanted)
    }

    fn open_count(self) -> usize {
        self.open_parts().count()
    }
}

enum Step {
    /// The base has yet to run.
    Base,
    /// The next is last.
    Patches(Vec<Patch>),
    Descent,
    Bits(BitSearch),
    Over,
}

pub(crate) struct Turn {
    exit: u32,
    descent: Descent,
    step: Step,
    /// How many parts stand in the base's way, and which of them is being worked on.
    open_count: usize,
    part: usize,
    /// How many levers the last bit search had.
    levers_tried: usize,
    tries: u32,
    /// That part: as the base leaves it, and as near as any input has come.
    usual: Option<Logged>,
    nearest: Option<Logged>,
}

impl Turn {
    /// `input` must not be empty.
    pub fn new(input: &[u8], exit: u32) -> Self {
        Self {
            exit,
            descent: Descent::new(input, Limits::Wrapping),
            step: Step::Base,
            open_count: usize::MAX,
            part: 0,
            levers_tried: 0,
            tries: 1,
            usual: None,
            nearest: None,
        }
    }

    /// How many parts stand in the way, and the one that it is working on, as near as that has come.
    pub fn nearest(&self) -> Option<(usize, Logged)> {
        Some((self.open_count, self.nearest?))
    }

    /// Whether it is in the middle of solving, and should not be put aside.
    pub fn is_busy(&self) -> bool {
        match self.step {
            Step::Descent => self.descent.is_busy(),
            Step::Over => false,
            _ => true,
        }
    }

    /// Writes its next input, and says whether it has one. That must then be observed.
    pub fn write(&mut self, input: &mut Vec<u8>, random: &mut Rng) -> bool {
        match &self.step {
            Step::Base => self.descent.base().clone_into(input),
            Step::Patches(patches) => {
                self.descent.base().clone_into(input);
                patches.last().inspect(|patch| patch.apply(input));
            }
            Step::Descent => {
                self.descent.probe(random);
                return self.descent.write(input);
            }
            Step::Bits(search) => search.write(input),
            Step::Over => return false,
        }
        true
    }

    /// Takes in what the branch logged for that input. Says whether the exit was taken.
    pub fn observe(&mut self, input: &[u8], log: &[Logged], random: &mut Rng) -> bool {
        let passes: Vec<_> = Pass::all_in(log, self.exit).collect();
        if passes.iter().any(|pass| pass.is_taken) {
            self.step = Step::Over;
            return true;
        }
        let fewest = passes.iter().map(|pass| pass.open_count()).filter(|&count| count > 0).min();
        if let Some(count) = fewest.filter(|&count| count < self.open_count) {
            self.begin_from(input, &passes, count, random);
        } else {
            self.go_on(&passes, random);
        }
        false
    }

    fn begin_from(&mut self, input: &[u8], passes: &[Pass], open_count: usize, random: &mut Rng) {
        let best = passes.iter().filter(|pass| pass.open_count() == open_count);
        let mut open: Vec<_> = best.flat_map(|pass| pass.open_parts()).collect();
        let part = open[random.usize(..open.len())].0;
        *self = Self { open_count, part, tries: self.tries, ..Self::new(input, self.exit) };
        let room = |part: &Logged| part.operands.room();
        self.usual = self.attempts(passes).min_by_key(room);
        self.nearest = self.usual;
        self.descent.observe(self.usual.as_ref().map(room));

        open.sort_by_key(|(_, part)| part.operands.room());
        open.dedup_by_key(|(_, part)| part.operands);
        let parts = open.iter().take(MOST_PATCHED_PASSES);
        let patches = parts.flat_map(|(_, part)| Patch::turning(&part.operands, input, random));
        let mut patches: Vec<_> = patches.take(MOST_PATCHES).collect();
        patches.reverse();
        self.step = if patches.is_empty() { Step::Descent } else { Step::Patches(patches) };
    }

    fn go_on(&mut self, passes: &[Pass], random: &mut Rng) {
        let attempts: Vec<_> = self.attempts(passes).collect();
        let room = |part: &Logged| part.operands.room();
        self.nearest = self.nearest.into_iter().chain(attempts.iter().copied()).min_by_key(room);
        match &mut self.step {
            Step::Base | Step::Over => self.step = Step::Over,
            Step::Patches(patches) if patches.len() > 1 => _ = patches.pop(),
            Step::Patches(_) => self.step = Step::Descent,
            Step::Bits(search) => {
                let bits = attempts.iter().filter_map(|part| part.operands.unequal_bits());
                if !search.observe(bits.map(wrongness).min()) {
                    self.step = Step::Descent;
                }
            }
            Step::Descent => {
                let (probed, before) = (self.descent.probed_byte(), self.descent.room());
                let seen = attempts.into_iter().min_by_key(room);
                self.descent.observe(seen.as_ref().map(room));
                if self.descent.room() != before {
                    self.usual = seen;
                }
                let aligned = |((at, usual), seen): ((_, Logged), Logged)| {
                    Patch::aligned(&usual.operands, &seen.operands, at, self.descent.base())
                };
                match probed.zip(self.usual).zip(seen).map(aligned) {
                    Some(patches) if !patches.is_empty() => self.step = Step::Patches(patches),
                    _ => self.after_descending(random),
                }
            }
        }
    }

    fn after_descending(&mut self, random: &mut Rng) {
        if self.descent.is_busy() {
            return;
        }
        let levers = self.descent.settled_levers();
        let wants_equal = self.usual.is_some_and(|part| part.operands.unequal_bits().is_some());
        if wants_equal && levers.len() > self.levers_tried {
            self.levers_tried = levers.len();
            self.step = Step::Bits(BitSearch::new(self.descent.base(), levers));
        } else if self.descent.whole_sweeps() >= SWEEPS_IN_A_TRY
            && self.tries < MOST_TRIES
            && (self.open_count > 1 || !levers.is_empty())
        {
            // Another part may be easier. Or one field is at its limit, where no single step gains.
            let mut input = self.descent.base().to_vec();
            random.choice(levers).inspect(|&&lever| input[lever] = random.u8(..));
            *self = Self { tries: self.tries + 1, ..Self::new(&input, self.exit) };
        }
    }

    /// The part that is being worked on, in each pass that has kept what was won.
    fn attempts<'a>(&self, passes: &'a [Pass]) -> impl Iterator<Item = Logged> + use<'a> {
        let (open_count, number) = (self.open_count, self.part);
        let kept = passes.iter().filter(move |pass| pass.open_count() <= open_count);
        kept.filter_map(move |pass| Some(*pass.open_parts().find(|(each, _)| *each == number)?.1))
    }
}

#[cfg(test)]
mod tests {
    use super::{Rng, *};
    use crate::program::{BranchId, Excerpt, Numbers, Operands, Relation};
    use proptest::prelude::*;

    fn logged(role: Role, holds: bool, operands: Operands) -> Logged {
        Logged { branch: BranchId(0), role, holds, line: 1, operands }
    }

    fn equal(role: Role, left: u64, right: u64, bits: u32) -> Logged {
        let (relation, is_signed, is_right_constant) = (Relation::Equal, false, true);
        let numbers = Numbers { left, right, bits, relation, is_signed, is_right_constant };
        logged(role, numbers.unsigned(left) == numbers.unsigned(right), Operands::Numbers(numbers))
    }

    fn runs_to_turn(seed: &[u8], log_of: impl Fn(&[u8]) -> Option<Vec<Logged>>) -> usize {
        let (mut turn, mut random, mut input) = (Turn::new(seed, 0), Rng::with_seed(1), Vec::new());
        let is_turned = |_: &usize| {
            (0..100).any(|_| turn.write(&mut input, &mut random))
                && turn.observe(&input, &log_of(&input).unwrap_or_default(), &mut random)
        };
        (0..5_000).find(is_turned).unwrap_or(usize::MAX)
    }

    fn word_at(input: &[u8], at: usize) -> Option<u32> {
        Some(u32::from_be_bytes(*input.get(at..)?.first_chunk()?))
    }

    #[test]
    fn each_part_of_a_condition_is_turned() {
        let log_of = |input: &[u8]| {
            let first = equal(Role::Part, word_at(input, 8)?.into(), 0x1234_5678, 32);
            let second = equal(Role::Part, u64::from(word_at(input, 40)?) * 3 + 1, 3_000_001, 64);
            Some(vec![
                first,
                second,
                logged(Role::End, first.holds && second.holds, first.operands),
            ])
        };
        assert!(runs_to_turn(&[0; 100], log_of) < 500);
    }

    #[test]
    fn a_word_is_replaced_by_a_longer_one() {
        let log_of = |input: &[u8]| {
            let word = input.split(|&byte| byte == b' ').nth(1)?.to_ascii_lowercase();
            let (left, right) = (Excerpt::of(&word), Excerpt::of(b"password"));
            let operands = Operands::Bytes { left, right, are_strings: true };
            Some(vec![logged(Role::Whole, left == right, operands)])
        };
        assert_eq!(runs_to_turn(b"say Hello now", log_of), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn computed_values_are_solved_for(key: u32, wanted: u32, kind in 0..4usize) {
            let ways: [fn(u32, u32) -> u32; 4] = [
                |word, key| word.wrapping_add(key),
                |word, key| (word ^ key).rotate_left(5),
                |word, key| word.wrapping_mul(key | 1),
                |word, key| word.swap_bytes().wrapping_mul(key | 1) ^ key,
            ];
            let log_of = |input: &[u8]| {
                let value = ways[kind](word_at(input, 21)?, key);
                Some(vec![equal(Role::Whole, value.into(), wanted.into(), 32)])
            };
            prop_assert!(runs_to_turn(&[7; 64], log_of) < 2_500);
        }

        #[test]
        fn a_sum_is_met_although_one_of_its_fields_hits_its_limit(wanted in 1u64 << 20..1 << 34, entropy: u8) {
            let log_of = |input: &[u8]| {
                let value = 7 * u64::from(word_at(input, 3)?) + u64::from(*input.get(20)?);
                Some(vec![equal(Role::Whole, value, wanted, 64)])
            };
            prop_assert!(runs_to_turn(&[entropy; 48], log_of) < 5_000);
        }

        #[test]
        fn inputs_may_be_cut_before_they_run(most in 8..64usize, entropy: u64) {
            let (mut turn, mut random, mut input) = (Turn::new(&[7; 64], 0), Rng::with_seed(entropy), Vec::new());
            for _ in 0..2_000 {
                if turn.write(&mut input, &mut random) {
                    let hash = xxhash_rust::xxh64::xxh64(&input, entropy);
                    prop_assert!(!input.is_empty());
                    input.truncate(most);
                    turn.observe(&input, &[equal(Role::Whole, hash >> 1, 1 << 63, 64)], &mut random);
                }
            }
        }

        #[test]
        fn whatever_a_program_logs_every_input_has_bytes(
            seed in prop::collection::vec(prop::sample::select(&b"a019\0\x01\xff"[..]), 1..20),
            entropy: u64,
        ) {
            let (mut turn, mut random, mut input) = (Turn::new(&seed, 1), Rng::with_seed(entropy), Vec::new());
            for _ in 0..300 {
                if !turn.write(&mut input, &mut random) {
                    continue;
                }
                prop_assert!(!input.is_empty());
                let entry = |_| {
                    let role = random.choice([Role::Whole, Role::Part, Role::Part, Role::End]).unwrap();
                    let mut number = || random.u64(..) >> random.u32(..64);
                    let mut operands = equal(role, number(), number(), random.u32(1..=64)).operands;
                    if random.bool() {
                        let mut excerpt = || Excerpt::of(&input[random.usize(..=input.len())..]);
                        operands = Operands::Bytes { left: excerpt(), right: excerpt(), are_strings: true };
                    }
                    logged(role, true, operands)
                };
                let log: Vec<_> = (0..4).map(entry).collect();
                turn.observe(&input, &log, &mut random);
            }
        }
    }
}
