//! What one instance knows of the ways to each site.

use super::{Knowledge, Lesson, SeedId};
use crate::{
    analysis::Evidence,
    findings::{Flag, FlagId, flags_by_block},
    program::{BlockId, ControlFlow, SiteId},
};
use std::collections::HashMap;

/// With all tools agreed, a flagged target's first budget is this many times another's.
const FLAGGED_WEIGHT: f64 = 16.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct SiteState {
    pub reached: bool,
    /// The fastest seed through the site, and its cost.
    fastest: Option<(u64, SeedId)>,
    /// An estimate of the executions that ran it, and how many of them the others do not know of.
    pub executions: u64,
    untold: u64,
}

impl SiteState {
    pub fn seed(&self) -> Option<SeedId> {
        self.fastest.map(|(_, seed)| seed)
    }
}

#[derive(Debug)]
pub struct Targets {
    /// The sites, then the flagged blocks.
    pub(super) states: Vec<SiteState>,
    site_count: usize,
    /// A site that has failed is still a candidate.
    retries_failures: bool,
    flags_of_block: HashMap<BlockId, Vec<FlagId>>,
    /// The flagged blocks that hold no site, the highest score first.
    bare_flags: Vec<FlagId>,
    /// Of flagged blocks, and of the sites in them.
    scores: HashMap<SiteId, f64>,
}

impl Targets {
    pub(super) fn new(
        site_count: usize,
        flow: &ControlFlow,
        flags: &[Flag],
        favours_flags: bool,
        retries_failures: bool,
    ) -> Self {
        let flags_of_block = flags_by_block(flags);
        let (mut bare_flags, mut scores) = (Vec::new(), HashMap::new());
        for (id, flag) in (0..).map(FlagId).zip(flags).filter(|_| favours_flags) {
            let sites = flag.blocks.iter().flat_map(|&block| &flow.block(block).sites);
            for &site in sites.chain([&SiteId(site_count as u32 + id.0)]) {
                let score = scores.entry(site).or_insert(flag.score);
                *score = flag.score.max(*score);
            }
            if flag.blocks.iter().all(|&block| flow.block(block).sites.is_empty()) {
                bare_flags.push(id);
            }
        }
        bare_flags.sort_by(|left, right| {
            flags[right.index()].score.total_cmp(&flags[left.index()].score)
        });
        let states = vec![SiteState::default(); site_count + flags.len()];
        Self { states, site_count, retries_failures, flags_of_block, bare_flags, scores }
    }

    pub fn states(&self) -> &[SiteState] {
        &self.states
    }

    pub fn reached_count(&self) -> usize {
        self.states[..self.site_count].iter().filter(|state| state.reached).count()
    }

    /// The sites that can be targets: a seed reaches them, no evidence rules them out, and no
    /// other instance is working on them.
    pub(super) fn candidates(&self, knowledge: &impl Knowledge) -> Vec<SiteId> {
        (0..self.site_count as u32)
            .map(SiteId)
            .filter(|&site| self.is_open(site, knowledge))
            .collect()
    }

    /// The same for flagged blocks that no site stands for.
    pub(super) fn bare_candidates(&self, knowledge: &impl Knowledge) -> Vec<SiteId> {
        let numbers = self.bare_flags.iter().map(|&flag| self.number_of(flag));
        numbers.filter(|&number| self.is_open(number, knowledge)).collect()
    }

    fn is_open(&self, site: SiteId, knowledge: &impl Knowledge) -> bool {
        self.states[site.index()].fastest.is_some()
            && self.allows(knowledge.evidence(site))
            && !knowledge.is_claimed(site)
    }

    pub(super) fn allows(&self, evidence: Evidence) -> bool {
        evidence.is_none_or(|triggered| !triggered && self.retries_failures)
    }

    pub(super) fn count(&mut self, site: SiteId, executions: u64) {
        let state = &mut self.states[site.index()];
        state.executions += executions;
        state.untold += executions;
    }

    pub(super) fn tell_effort(&mut self, knowledge: &mut impl Knowledge) {
        for (site, state) in (0..).map(SiteId).zip(&mut self.states) {
            // What only a mutant ran is not reached, for no seed leads there.
            if state.untold > 0 && state.reached {
                let executions = std::mem::take(&mut state.untold);
                knowledge.learn(site, Lesson::Ran { executions });
            }
        }
    }

    /// What its budget is multiplied by. A finding counts for less with each attempt.
    pub(super) fn weight(&self, site: SiteId, knowledge: &impl Knowledge) -> f64 {
        let extra = |score: &f64| {
            (FLAGGED_WEIGHT - 1.0) * score / (1.0 + f64::from(knowledge.attempts(site)))
        };
        1.0 + self.scores.get(&site).map_or(0.0, extra)
    }

    pub(super) fn number_of(&self, flag: FlagId) -> SiteId {
        SiteId(self.site_count as u32 + flag.0)
    }

    pub(super) fn flags_in(&self, blocks: &[BlockId]) -> Vec<FlagId> {
        if self.flags_of_block.is_empty() {
            return Vec::new();
        }
        let flags = blocks.iter().filter_map(|block| self.flags_of_block.get(block));
        let mut flags: Vec<_> = flags.flatten().copied().collect();
        flags.sort_unstable();
        flags.dedup();
        flags
    }

    /// Says whether the site was never reached before.
    pub(super) fn reach(&mut self, site: SiteId, seed: SeedId, cost: u64) -> bool {
        let state = &mut self.states[site.index()];
        if state.fastest.is_none_or(|(least, _)| cost < least) {
            state.fastest = Some((cost, seed));
        }
        !std::mem::replace(&mut state.reached, true)
    }

    pub(super) fn forget_seed(&mut self, lost: SeedId) {
        for state in &mut self.states {
            state.fastest.take_if(|(_, seed)| *seed == lost);
        }
    }
}
