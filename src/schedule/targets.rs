//! What the campaign has learnt about each site.

use super::SeedId;
use crate::{analysis::Evidence, program::SiteId};

#[derive(Clone, Copy, Debug, Default)]
pub struct SiteState {
    pub reached: bool,
    /// The fastest seed through the site, and its cost.
    pub(super) seed: Option<(u64, SeedId)>,
    /// How many of the sampled executions ran it.
    pub sampled_hits: u64,
    /// How often its budget β was spent.
    pub attempts: u32,
}

#[derive(Debug)]
pub struct Targets {
    pub(super) states: Vec<SiteState>,
    pub(super) evidence: Vec<Evidence>,
}

impl Targets {
    pub(super) fn new(site_count: usize) -> Self {
        Self { states: vec![SiteState::default(); site_count], evidence: vec![None; site_count] }
    }

    pub fn states(&self) -> &[SiteState] {
        &self.states
    }

    pub fn evidence(&self) -> &[Evidence] {
        &self.evidence
    }

    pub fn reached_count(&self) -> usize {
        self.states.iter().filter(|state| state.reached).count()
    }

    /// The sites that can be targets: a seed reaches them, and there is no evidence on them.
    pub fn candidates(&self) -> Vec<SiteId> {
        let is_open = |site: &SiteId| {
            self.states[site.index()].seed.is_some() && self.evidence[site.index()].is_none()
        };
        (0..self.states.len() as u32).map(SiteId).filter(is_open).collect()
    }

    /// Says whether the site was never reached before.
    pub(super) fn reach(&mut self, site: SiteId, seed: SeedId, cost: u64) -> bool {
        let state = &mut self.states[site.index()];
        if state.seed.is_none_or(|(least, _)| cost < least) {
            state.seed = Some((cost, seed));
        }
        !std::mem::replace(&mut state.reached, true)
    }

    /// Says whether the site was never triggered before.
    pub(super) fn trigger(&mut self, site: SiteId) -> bool {
        self.states[site.index()].reached = true;
        self.evidence[site.index()].replace(true) != Some(true)
    }

    pub(super) fn forget_seed(&mut self, lost: SeedId) {
        for state in &mut self.states {
            state.seed.take_if(|(_, seed)| *seed == lost);
        }
    }

    /// Algorithm 5. Says whether there was any negative evidence.
    pub(super) fn clear_negative_evidence(&mut self) -> bool {
        self.evidence
            .iter_mut()
            .filter_map(|evidence| evidence.take_if(|triggered| !*triggered))
            .count()
            > 0
    }
}
