//! The Bayzzer paper's Algorithm 3: the candidates that are likeliest to be triggered.

use super::{Policy, Ranker, SiteId, Targets, quarter};

pub struct Bayes;

impl Policy for Bayes {
    fn prioritize(
        &mut self,
        mut candidates: Vec<SiteId>,
        targets: &Targets,
        ranker: &mut dyn Ranker,
    ) -> Option<Vec<SiteId>> {
        let probabilities = ranker.probabilities()?;
        candidates.sort_by(|left, right| {
            probabilities[right.index()].total_cmp(&probabilities[left.index()])
        });
        candidates.truncate(quarter(targets));
        Some(candidates)
    }

    fn learns_from_failure(&self) -> bool {
        true
    }
}
