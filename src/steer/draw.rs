//! Draws the seed that has had the least time for what it is worth.
//!
//! The chance that one more mutant finds something falls about as the time already spent, so time
//! in proportion to worth makes the most of it. A new seed has had none, and so comes first.

use super::{SeedId, World};
use ordered_float::OrderedFloat;
use std::collections::BinaryHeap;

/// Every seed counts as having had so many seconds already.
pub(super) const HEAD_START: f32 = 0.005;

/// Each method gets the seeds' present `worth`. One that is worth nothing is never drawn.
#[derive(Debug, Default)]
pub(super) struct Draw {
    /// By priority; then the newest.
    waiting: BinaryHeap<(OrderedFloat<f32>, SeedId)>,
}

impl Draw {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn add(&mut self, id: SeedId, world: &World, worth: impl Fn(SeedId) -> f32) {
        let priority = worth(id) * promise(id, world);
        if priority > 0.0 {
            self.waiting.push((OrderedFloat(priority), id));
        }
    }

    /// The seed stays in the draw.
    pub fn next(&mut self, world: &World, worth: impl Fn(SeedId) -> f32) -> Option<SeedId> {
        loop {
            let &(priority, id) = self.waiting.peek()?;
            // Since it was added, it may have had time, or other seeds may have found its targets.
            if worth(id) * promise(id, world) >= priority.0 {
                return Some(id);
            }
            self.waiting.pop();
            self.add(id, world, &worth);
        }
    }
}

/// How much more time on it is likely to find. Speed does not count: a fast seed is often one that
/// the program refuses early.
fn promise(id: SeedId, world: &World) -> f32 {
    let seed = &world.corpus[id];
    (1.0 + seed.finds as f32).sqrt() / (seed.spent.as_secs_f32() + HEAD_START)
}
