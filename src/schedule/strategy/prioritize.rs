//! The paper's Algorithms 3 and 4, for any strategy that works in rounds: which targets a round
//! has, and what they learn from it.

use super::{Context, Target};
use crate::{
    program::SiteId,
    schedule::{
        SiteEvent,
        policy::{Policy, quarter},
    },
};
use std::{collections::BTreeSet, time::Duration};

/// However slow the program, the paper's β is at least this many mutants.
pub(super) const FEWEST_MUTANTS: u32 = 16;
/// A policy that is not ready is asked again after this long.
const RETRY_DELAY: Duration = Duration::from_millis(20);

pub(super) struct Prioritizer {
    policy: Box<dyn Policy>,
    next_try: Duration,
}

impl Prioritizer {
    pub fn new(policy: Box<dyn Policy>) -> Self {
        Self { policy, next_try: Duration::ZERO }
    }

    /// The targets and their weights, best first. None means "not ready; ask again".
    pub fn choose(&mut self, context: &mut Context) -> Option<Vec<(Target, f64)>> {
        if context.now < self.next_try {
            return None;
        }
        context.knowledge.update();
        let mut candidates = context.targets.candidates(&context.knowledge);
        context.random.shuffle(&mut candidates);
        let is_fresh = |site: &SiteId| context.is_fresh_finding(Target::Site(*site));
        let mut findings: BTreeSet<_> = candidates.iter().copied().filter(is_fresh).collect();
        let Some(mut sites) =
            self.policy.prioritize(candidates, &context.targets, &mut context.knowledge)
        else {
            self.next_try = context.now + RETRY_DELAY;
            return None;
        };
        sites.iter().for_each(|(site, _)| _ = findings.remove(site));
        sites.extend(findings.into_iter().map(|site| (site, 0.0)));
        // A flagged block without sites has no probability, so it goes by the likeliest site's.
        let best = sites.first().map_or(1.0, |&(_, weight)| weight);
        let blocks = context.targets.bare_candidates(&context.knowledge);
        let blocks = blocks.into_iter().take(quarter(&context.targets));
        let sites = sites.into_iter().map(|(site, weight)| (Target::Site(site), weight));
        let blocks = blocks.map(|block| (block, best / (1.0 + f64::from(context.failures(block)))));
        let emphasised = |(target, weight)| (target, context.emphasised(target, weight, best));
        Some(sites.chain(blocks).map(emphasised).collect())
    }

    /// The target has survived its budget.
    pub fn tried(&self, target: Target, mutants: u32, context: &mut Context) {
        let failed = self.policy.learns_from_failure();
        context.learn(target, SiteEvent::Tried { mutants, failed });
    }
}
