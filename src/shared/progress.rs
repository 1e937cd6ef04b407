//! What a whole campaign has learnt about one site.

use crate::analysis::{Effort, Evidence};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SiteProgress {
    pub reached: bool,
    pub triggered: bool,
    /// It survived its budget, and that has not been cleared since.
    pub failed: bool,
    /// How often its budget was spent, and on how many mutants in all.
    pub attempts: u32,
    pub mutants: u64,
    /// An estimate of the executions that reached it.
    pub executions: u64,
}

impl SiteProgress {
    pub fn evidence(self) -> Evidence {
        (self.triggered || self.failed).then_some(self.triggered)
    }

    pub fn effort(self) -> Effort {
        Effort { attempts: self.attempts, executions: self.executions }
    }

    /// Adds what the instances' files say. A failure counts only if it is news, since it may
    /// have been cleared here already.
    pub fn absorb(self, stored: Self) -> Self {
        Self {
            reached: self.reached || stored.reached,
            triggered: self.triggered || stored.triggered,
            failed: self.failed || (stored.failed && stored.attempts > self.attempts),
            attempts: self.attempts.max(stored.attempts),
            mutants: self.mutants.max(stored.mutants),
            executions: self.executions.max(stored.executions),
        }
    }

    /// All but the mutants and executions.
    pub(super) fn to_word(self) -> u64 {
        u64::from(self.attempts) << 32
            | u64::from(self.failed) << 2
            | u64::from(self.triggered) << 1
            | u64::from(self.reached)
    }

    pub(super) fn from_words(word: u64, mutants: u64, executions: u64) -> Self {
        let [reached, triggered, failed] = [1, 2, 4].map(|bit| word & bit != 0);
        let attempts = (word >> 32) as u32;
        Self { reached, triggered, failed, attempts, mutants, executions }
    }
}
