//! As many targets as `bayes` takes, but at random: the control for the ranking.

use super::{Knowledge, Policy, SiteId, Targets, alike, quarter};

pub struct Random;

impl Policy for Random {
    fn prioritize(
        &mut self,
        mut candidates: Vec<SiteId>,
        targets: &Targets,
        _: &mut dyn Knowledge,
    ) -> Option<Vec<(SiteId, f64)>> {
        candidates.truncate(quarter(targets));
        Some(alike(candidates))
    }
}
