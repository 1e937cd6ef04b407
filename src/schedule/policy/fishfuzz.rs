//! FishFuzz's rule: the fifth of the candidates that were executed least.

use super::{Knowledge, Policy, SiteId, Targets};

pub struct FishFuzz;

impl Policy for FishFuzz {
    fn prioritize(
        &mut self,
        mut candidates: Vec<SiteId>,
        targets: &Targets,
        _: &mut dyn Knowledge,
    ) -> Option<Vec<SiteId>> {
        candidates.sort_by_key(|site| targets.states()[site.index()].sampled_hits);
        candidates.truncate((candidates.len() / 5).max(1));
        Some(candidates)
    }
}
