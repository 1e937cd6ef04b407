//! Draws the seed that has had the least time for what it is worth.
//!
//! The chance that one more mutant finds something falls about as the time already spent, so time
//! in proportion to worth makes the most of it. A new seed has had none, and so comes first.

use super::{Mechanism, Seed, SeedId, World};
use ordered_float::OrderedFloat;
use std::collections::BinaryHeap;

/// Every seed counts as having had so many seconds already.
pub(super) const HEAD_START: f32 = 0.001;
/// The given seeds together are worth so many others, but a few no more than this many would be.
const WORTH_OF_THE_GIVEN: f32 = 480.0;
const FEWEST_GIVEN: usize = 4;
/// A seed's worth falls by this power of how much longer and slower it is than its founder.
const THRIFT: f32 = 0.7;
/// In bytes and seconds: what is too little to count in that.
const SLACK: (f32, f32) = (64.0, 2e-6);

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

/// How much more time on it is likely to find. Being fast earns nothing, since such a seed is often
/// one that the program refuses early.
fn promise(id: SeedId, world: &World) -> f32 {
    let (seed, founder) = (&world.corpus[id], &world.corpus[world.corpus[id].founder]);
    let ratio = |of: fn(&Seed) -> f32| (of(founder) / of(seed)).min(1.0);
    let leanness = ratio(|it| it.bytes.len() as f32 + SLACK.0)
        * ratio(|it| it.run_time.as_secs_f32() + SLACK.1);
    let thrift = if world.config.has(Mechanism::Families) { THRIFT } else { 0.0 };
    leanness.powf(thrift) / (seed.spent.as_secs_f32() + HEAD_START)
}

/// What its worth is multiplied by. The user's seeds are mostly valid throughout, so their mutants
/// get further than those of a descendant that has already been spoilt somewhere.
pub(super) fn standing(id: SeedId, world: &World) -> f32 {
    let is_favoured = world.corpus[id].is_given && world.config.has(Mechanism::Families);
    let count = world.corpus.given_count().max(FEWEST_GIVEN);
    1.0 + f32::from(is_favoured) * WORTH_OF_THE_GIVEN / count as f32
}
