//! Draws the seed that has had the least time for what it is worth.
//!
//! The chance that one more mutant finds something falls about as the time already spent, so time
//! in proportion to worth makes the most of it. A new seed has had none, and so comes first.

use super::{SeedId, job::Budget, seeds::Seeds};
use std::{collections::BinaryHeap, time::Duration};

/// Short, so that the draw soon has its say again.
pub(super) const TURN: Budget = Budget::of(64, Duration::from_millis(20));

/// Each method gets the seeds' present `worth`. One that is worth nothing is never drawn.
#[derive(Debug, Default)]
pub(super) struct Draw {
    /// By priority, whose bits sort as it does; then the newest.
    waiting: BinaryHeap<(u32, SeedId)>,
}

impl Draw {
    pub fn refill(&mut self, seeds: &Seeds, worth: impl Fn(SeedId) -> f32) {
        self.waiting.clear();
        seeds.ids().for_each(|id| self.add(id, seeds, &worth));
    }

    pub fn add(&mut self, id: SeedId, seeds: &Seeds, worth: impl Fn(SeedId) -> f32) {
        let priority = worth(id) * seeds.promise(id);
        if priority > 0.0 {
            self.waiting.push((priority.to_bits(), id));
        }
    }

    /// The seed is not drawn again until it is added again.
    pub fn take(&mut self, seeds: &Seeds, worth: impl Fn(SeedId) -> f32) -> Option<SeedId> {
        loop {
            let (priority, id) = self.waiting.pop()?;
            // While it waited, its targets may have been triggered, or found by other seeds.
            if worth(id) * seeds.promise(id) >= f32::from_bits(priority) {
                return Some(id);
            }
            self.add(id, seeds, &worth);
        }
    }
}
