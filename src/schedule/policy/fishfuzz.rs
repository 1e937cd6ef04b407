//! FishFuzz's rule: the fifth of the candidates that were executed least.

use super::{Knowledge, Policy, SiteId, Targets, alike};

pub struct FishFuzz;

impl Policy for FishFuzz {
    fn prioritize(
        &mut self,
        mut candidates: Vec<SiteId>,
        targets: &Targets,
        _: &mut dyn Knowledge,
    ) -> Option<Vec<(SiteId, f64)>> {
        candidates.sort_by_key(|site| targets.states()[site.index()].executions);
        candidates.truncate((candidates.len() / 5).max(1));
        Some(alike(candidates))
    }
}
