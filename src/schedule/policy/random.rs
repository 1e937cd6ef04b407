//! As many targets as `bayes` takes, but at random: the control for the ranking.

use super::{Knowledge, Policy, SiteId, Targets, quarter};

pub struct Random;

impl Policy for Random {
    fn prioritize(
        &mut self,
        mut candidates: Vec<SiteId>,
        targets: &Targets,
        _: &mut dyn Knowledge,
    ) -> Option<Vec<SiteId>> {
        candidates.truncate(quarter(targets));
        Some(candidates)
    }
}
