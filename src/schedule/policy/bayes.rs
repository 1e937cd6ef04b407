//! The Bayzzer paper's Algorithm 3: the candidates that are likeliest to be triggered.

use super::{Knowledge, Policy, SiteId, Targets, quarter};

pub struct Bayes;

impl Policy for Bayes {
    fn prioritize(
        &mut self,
        mut candidates: Vec<SiteId>,
        targets: &Targets,
        knowledge: &mut dyn Knowledge,
    ) -> Option<Vec<(SiteId, f64)>> {
        let probabilities = knowledge.probabilities()?;
        candidates.sort_by(|left, right| {
            probabilities[right.index()].total_cmp(&probabilities[left.index()])
        });
        candidates.truncate(quarter(targets));
        Some(candidates.into_iter().map(|site| (site, probabilities[site.index()])).collect())
    }

    fn learns_from_failure(&self) -> bool {
        true
    }
}
