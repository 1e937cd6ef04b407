//! A round whose turns are drawn one by one, so that a seed found in it is used in it.

use super::{
    Knowledge, Lesson,
    plan::{CLAIM_SLACK, FEWEST_TARGET_MUTANTS},
};
use crate::program::SiteId;
use std::{collections::HashMap, time::Duration};

#[derive(Debug)]
pub(super) struct Round {
    /// Each claimed target, and the mutants that its seeds have had.
    mutants: HashMap<SiteId, u32>,
    left: Duration,
}

impl Round {
    /// Keeps in `chosen` this instance's share, which it claims. A team deals them out like cards.
    pub fn claim(
        chosen: &mut Vec<(SiteId, f64)>,
        length: Duration,
        knowledge: &mut impl Knowledge,
        random: &mut fastrand::Rng,
    ) -> Self {
        let size = (knowledge.team().size as usize).min(chosen.len()).max(1);
        let mut place = random.usize(..size);
        chosen.retain(|&(site, _)| {
            place += 1;
            place.is_multiple_of(size) && knowledge.claim(site, 4 * length + CLAIM_SLACK)
        });
        Self { mutants: chosen.iter().map(|&(site, _)| (site, 0)).collect(), left: length }
    }

    /// AFL++'s own share counts too, or the round might outlast its stage.
    pub fn spend(&mut self, time: Duration) {
        self.left = self.left.saturating_sub(time);
    }

    /// One seed's turn is over.
    pub fn count(&mut self, targets: impl Iterator<Item = SiteId>, mutants: u32) {
        for site in targets {
            self.mutants.entry(site).and_modify(|count| *count = count.saturating_add(mutants));
        }
    }

    pub fn is_over(&self) -> bool {
        self.left.is_zero()
    }

    /// Algorithm 4. A round that is cut short, as by the end of its stage, teaches nothing.
    pub fn end(self, failed: bool, knowledge: &mut impl Knowledge) {
        for (&site, &mutants) in &self.mutants {
            if self.is_over() && mutants >= FEWEST_TARGET_MUTANTS {
                knowledge.learn(site, Lesson::Tried { mutants, failed });
            }
            knowledge.release(site);
        }
    }
}
