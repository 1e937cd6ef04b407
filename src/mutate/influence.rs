//! Finds the bytes that move each of some branches, by running a seed with one byte changed.

use super::Comparison;
use crate::program::BranchId;
use std::ops::Range;

/// The seed first runs unchanged this often, to see which comparisons are steady.
const UNCHANGED_RUNS: usize = 2;
/// The first bytes are changed one at a time, and the rest in at most so many groups.
const SINGLE_BYTES: usize = 512;
const MOST_GROUPS: usize = 256;

/// A branch, and the bytes that change what it compares but not how often it runs.
#[derive(Debug)]
pub struct Lever {
    pub branch: BranchId,
    /// As the unchanged seed leaves it; None if that varies from run to run.
    pub usual: Option<Comparison>,
    pub bytes: Vec<u32>,
}

#[derive(Debug)]
pub struct Influence {
    length: usize,
    runs: usize,
    levers: Vec<Lever>,
}

impl Influence {
    pub fn new(length: usize, branches: &[BranchId]) -> Self {
        let lever = |&branch| Lever { branch, usual: None, bytes: Vec::new() };
        Self { length, runs: 0, levers: branches.iter().map(lever).collect() }
    }

    pub fn levers(&self) -> &[Lever] {
        &self.levers
    }

    /// Whether this is about a seed of that length, and all of those branches.
    pub fn covers(&self, length: usize, branches: &[BranchId]) -> bool {
        let has = |branch: &BranchId| self.levers.iter().any(|lever| lever.branch == *branch);
        length == self.length && branches.iter().all(has)
    }

    pub fn is_complete(&self) -> bool {
        self.runs >= UNCHANGED_RUNS && self.changed().is_empty()
    }

    /// Makes a copy of the seed into the next input to run.
    pub fn prepare(&self, input: &mut [u8]) {
        input[self.changed()].iter_mut().for_each(|byte| *byte = !*byte);
    }

    /// Takes in the run of that input.
    pub fn observe(&mut self, compared: impl Fn(BranchId) -> Comparison) {
        let changed = self.changed();
        for lever in &mut self.levers {
            let seen = compared(lever.branch);
            match lever.usual {
                _ if self.runs == 0 => lever.usual = Some(seen),
                Some(usual) if self.runs < UNCHANGED_RUNS && seen != usual => lever.usual = None,
                Some(usual) if seen.count == usual.count && seen.digest != usual.digest => {
                    lever.bytes.extend(changed.start as u32..changed.end as u32);
                }
                _ => {}
            }
        }
        self.runs += 1;
    }

    fn changed(&self) -> Range<usize> {
        let Some(step) = self.runs.checked_sub(UNCHANGED_RUNS) else { return 0..0 };
        let group = self.length.saturating_sub(SINGLE_BYTES).div_ceil(MOST_GROUPS).max(1);
        let start = |step: usize| {
            (step.min(SINGLE_BYTES) + step.saturating_sub(SINGLE_BYTES) * group).min(self.length)
        };
        start(step)..start(step + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bytes_that_move_a_steady_comparison_count() {
        let seed = vec![1; 2000];
        let mut influence = Influence::new(seed.len(), &[BranchId(0), BranchId(1)]);
        let mut runs = 0;
        while !influence.is_complete() {
            let mut input = seed.clone();
            influence.prepare(&mut input);
            runs += 1;
            // Byte 0 decides whether the first branch runs at all. The second is never steady.
            influence.observe(|branch| Comparison {
                count: u64::from(input[0] == 1),
                digest: if branch.0 == 0 {
                    u64::from(input[7]) + u64::from(input[1999])
                } else {
                    runs
                },
                difference: 0,
            });
        }
        assert_eq!(influence.levers()[0].bytes, [7, 1994, 1995, 1996, 1997, 1998, 1999]);
        assert!(influence.levers()[1].bytes.is_empty());
        assert!(runs as usize <= UNCHANGED_RUNS + SINGLE_BYTES + MOST_GROUPS);
    }
}
