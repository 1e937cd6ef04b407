//! Where the lines of one text are in another.

use crate::files;
use imara_diff::{Algorithm, Diff, InternedInput};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use xxhash_rust::xxh64::xxh64;

/// A text as a hash of each line, without its spaces.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LineHashes(pub Vec<u32>);

/// The lines that differ: in the first text, and in the second. Both count from 1.
pub(crate) struct Moves(Vec<(Range<u32>, Range<u32>)>);

impl LineHashes {
    pub fn of(text: &str) -> Self {
        let hash = |line: &str| xxh64(String::from_iter(line.split_whitespace()).as_bytes(), 0);
        Self(files::lines(text).map(|line| hash(line) as u32).collect())
    }

    pub fn moves_to(&self, other: &Self) -> Moves {
        let mut input = InternedInput::default();
        input.update_before(self.0.iter().copied());
        input.update_after(other.0.iter().copied());
        let from_one = |lines: Range<u32>| lines.start + 1..lines.end + 1;
        let diff = Diff::compute(Algorithm::Histogram, &input);
        Moves(diff.hunks().map(|hunk| (from_one(hunk.before), from_one(hunk.after))).collect())
    }
}

impl Moves {
    /// Where the line is, if it reads the same. The error has the lines that took its place.
    pub fn of(&self, line: u32) -> Result<u32, Range<u32>> {
        match self.0[..self.0.partition_point(|(old, _)| old.start <= line)].last() {
            None => Ok(line),
            Some((old, new)) if line >= old.end => Ok(new.end + (line - old.end)),
            Some((old, new)) if old.len() == new.len() => {
                let same_place = new.start + (line - old.start);
                Err(same_place..same_place + 1)
            }
            Some((_, new)) => Err(new.clone()),
        }
    }

    /// How many lines of the first text are not in the second.
    pub fn lost_count(&self) -> usize {
        self.0.iter().map(|(old, _)| old.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_followed_through_edits() {
        let moves = LineHashes::of("a\nb\nc\nd\ne\n").moves_to(&LineHashes::of("x\n a\nB\nc\ne\n"));
        assert_eq!(
            [1, 2, 3, 4, 5].map(|line| moves.of(line)),
            [Ok(2), Err(3..4), Ok(4), Err(5..5), Ok(5)]
        );
    }
}
