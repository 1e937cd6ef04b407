//! The Bayzzer paper's Algorithm 3: the candidates that are likeliest to be triggered.

use super::{Knowledge, Policy, SiteId, Targets, quarter};

pub struct Bayes;

impl Policy for Bayes {
    fn prioritize(
        &mut self,
        candidates: Vec<SiteId>,
        targets: &Targets,
        knowledge: &mut dyn Knowledge,
    ) -> Option<Vec<(SiteId, f64)>> {
        let mut weighed = self.weigh(candidates, targets, knowledge)?;
        weighed.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        weighed.truncate(quarter(targets));
        Some(weighed)
    }

    fn weigh(
        &mut self,
        candidates: Vec<SiteId>,
        _: &Targets,
        knowledge: &mut dyn Knowledge,
    ) -> Option<Vec<(SiteId, f64)>> {
        let probabilities = knowledge.probabilities()?;
        Some(candidates.into_iter().map(|site| (site, probabilities[site.index()])).collect())
    }

    fn learns_from_failure(&self) -> bool {
        true
    }
}
