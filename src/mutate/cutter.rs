//! Shrinks an input in a few runs: first the part that a mutation added, and then all of it, in
//! ever smaller pieces from the end.

use std::ops::Range;

/// While fuzzing, a smaller gain is not worth a run.
const SHORTEST_CUT: usize = 8;
/// A cut's start moves on by up to so many bytes, to where as many as [`ALIKE`] are as at its end.
const REACH: usize = 64;
const ALIKE: usize = 4;

pub struct Cutter {
    best: Vec<u8>,
    least: usize,
    /// What is left of the added part, while that is worked on.
    added: Option<Range<usize>>,
    /// The next cut has about this length, and ends there.
    length: usize,
    end: usize,
    failures_left: u32,
    shortest_cut: usize,
}

impl Cutter {
    /// It never goes below `least` bytes, and stops after so many `failures`.
    pub fn new(input: &[u8], added: Option<Range<usize>>, least: usize, failures: u32) -> Self {
        let (best, least) = (input.to_vec(), least.max(1));
        let mut cutter = Self {
            best,
            least,
            added,
            length: 0,
            end: 0,
            failures_left: failures,
            shortest_cut: SHORTEST_CUT,
        };
        cutter.aim();
        cutter
    }

    pub fn down_to_single_bytes(self) -> Self {
        Self { shortest_cut: 1, ..self }
    }

    /// Writes its next input, and says whether it has one. That must then be observed.
    pub fn write(&self, input: &mut Vec<u8>) -> bool {
        let Some(cut) = self.cut() else { return false };
        input.clear();
        input.extend(&self.best[..cut.start]);
        input.extend(&self.best[cut.end..]);
        true
    }

    pub fn observe(&mut self, is_as_good: bool) {
        let Some(cut) = self.cut() else { return };
        self.failures_left -= u32::from(!is_as_good);
        if is_as_good {
            self.best.drain(cut.clone());
        }
        if let Some(added) = self.added.take() {
            self.added = is_as_good.then_some(added.start..cut.start);
            return self.aim();
        }
        self.end = cut.start;
        if self.end < self.length {
            (self.length, self.end) = (self.length.min(self.best.len()) / 2, self.best.len());
        }
    }

    fn aim(&mut self) {
        self.added.take_if(|added| added.len() < 2 * SHORTEST_CUT);
        let part = self.added.clone().unwrap_or(0..self.best.len());
        (self.length, self.end) = (part.len() / 2, part.end);
    }

    /// In a repeated piece, only whole copies can go.
    fn cut(&self) -> Option<Range<usize>> {
        let length = self.length.min(self.best.len().saturating_sub(self.least));
        let start = self.end.checked_sub(length).filter(|_| self.failures_left > 0)?;
        let before = |at: usize| self.best.get(at.checked_sub(ALIKE)?..at);
        let starts = (start..self.end).take(REACH.min(length / 2));
        let alike = starts.into_iter().find(|&start| before(start) == before(self.end));
        (length >= self.shortest_cut).then(|| alike.unwrap_or(start)..self.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn shrunk(mut cutter: Cutter, mut is_as_good: impl FnMut(&[u8]) -> bool) -> (Vec<u8>, u32) {
        let (mut input, mut runs) = (Vec::new(), 0);
        while cutter.write(&mut input) {
            cutter.observe(is_as_good(&input));
            runs += 1;
        }
        (cutter.best, runs)
    }

    #[test]
    fn a_stretched_list_loses_whole_items() {
        let input = format!("[{}end]", "an item, ".repeat(1000));
        let is_long_list = |input: &[u8]| {
            let text = std::str::from_utf8(input).unwrap();
            text.replace("an item, ", "") == "[end]" && text.len() > 200
        };
        let (best, runs) =
            shrunk(Cutter::new(input.as_bytes(), Some(10..9001), 1, 8), is_long_list);
        assert!(best.len() < 400 && runs < 20, "{} {runs}", best.len());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_ends_and_keeps_the_least_length(
            input in prop::collection::vec(0..3u8, 1..500), ends: [prop::sample::Index; 2], least in 1..100usize, mut answers: u64,
        ) {
            let [start, end] = ends.map(|each| each.index(input.len() + 1));
            let cutter = Cutter::new(&input, Some(start..end.max(start)), least, 8);
            let (best, runs) = shrunk(cutter, |_| {
                answers = answers.rotate_right(1);
                answers % 2 == 0
            });
            prop_assert!(best.len() >= least.min(input.len()) && runs < 150);
        }
    }
}
