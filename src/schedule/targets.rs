//! What one instance knows of the ways to each site.

use super::{Knowledge, ProgramView, SeedId, SiteEvent, job::Target};
use crate::{
    analysis::Evidence,
    findings::{FlagId, flags_by_block},
    program::{BlockId, Coverage, SiteId},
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
    /// An input has been kept for it, since only a mutant ran it.
    is_wanted: bool,
}

impl SiteState {
    pub fn seed(&self) -> Option<SeedId> {
        self.fastest.map(|(_, seed)| seed)
    }
}

#[derive(Debug)]
pub struct Targets {
    /// The sites, then the flagged blocks.
    states: Vec<SiteState>,
    site_count: usize,
    /// A site that has failed is still a candidate.
    retries_failures: bool,
    flags_of_block: HashMap<BlockId, Vec<FlagId>>,
    /// The flagged blocks that hold no site, the highest score first.
    bare_flags: Vec<FlagId>,
    /// Of those, and of the sites in the others.
    scores: HashMap<Target, f64>,
    all_scores: f64,
}

impl Targets {
    pub(super) fn new(
        &ProgramView { site_count, flow, flags, .. }: &ProgramView,
        favours_flags: bool,
        retries_failures: bool,
    ) -> Self {
        let flags_of_block = flags_by_block(flags);
        let (mut bare_flags, mut scores) = (Vec::new(), HashMap::new());
        for (id, flag) in (0..).map(FlagId).zip(flags).filter(|_| favours_flags) {
            let sites = flag.blocks.iter().flat_map(|&block| &flow.block(block).sites);
            let mut targets: Vec<_> = sites.copied().map(Target::Site).collect();
            if targets.is_empty() {
                bare_flags.push(id);
                targets.push(Target::Block(id));
            }
            for target in targets {
                let score = scores.entry(target).or_insert(flag.score);
                *score = flag.score.max(*score);
            }
        }
        bare_flags.sort_by(|left, right| {
            flags[right.index()].score.total_cmp(&flags[left.index()].score)
        });
        let states = vec![SiteState::default(); site_count + flags.len()];
        let all_scores = scores.values().sum();
        Self {
            states,
            site_count,
            retries_failures,
            flags_of_block,
            bare_flags,
            scores,
            all_scores,
        }
    }

    pub fn states(&self) -> &[SiteState] {
        &self.states
    }

    pub fn reached_count(&self) -> usize {
        self.states[..self.site_count].iter().filter(|state| state.reached).count()
    }

    /// The sites that can be targets: a seed reaches them, no evidence rules them out, and no
    /// other instance is working on them.
    pub(super) fn candidates(&self, knowledge: &dyn Knowledge) -> Vec<SiteId> {
        (0..self.site_count as u32)
            .map(SiteId)
            .filter(|&site| self.is_open(site, knowledge))
            .collect()
    }

    /// The same for flagged blocks that no site stands for.
    pub(super) fn bare_candidates(&self, knowledge: &dyn Knowledge) -> Vec<Target> {
        let blocks = self.bare_flags.iter().copied().map(Target::Block);
        blocks.filter(|&block| self.is_open(self.slot(block), knowledge)).collect()
    }

    fn is_open(&self, site: SiteId, knowledge: &dyn Knowledge) -> bool {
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

    pub(super) fn tell_effort(&mut self, knowledge: &mut dyn Knowledge) {
        for (site, state) in (0..).map(SiteId).zip(&mut self.states) {
            // What only a mutant ran is not reached, for no seed leads there.
            if state.untold > 0 && state.reached {
                let executions = std::mem::take(&mut state.untold);
                knowledge.learn(site, SiteEvent::Ran { executions });
            }
        }
    }

    /// What its budget is multiplied by. A finding counts for less with each attempt.
    pub(super) fn weight(&self, target: Target, attempts: u32) -> f64 {
        let extra = |score: &f64| (FLAGGED_WEIGHT - 1.0) * score / (1.0 + f64::from(attempts));
        1.0 + self.scores.get(&target).map_or(0.0, extra)
    }

    pub(super) fn is_flagged(&self, target: Target) -> bool {
        self.scores.contains_key(&target)
    }

    pub(super) fn score(&self, target: Target) -> f64 {
        self.scores.get(&target).copied().unwrap_or(0.0)
    }

    pub(super) fn part_of_findings(&self, target: Target) -> f64 {
        self.score(target) / self.all_scores.max(f64::MIN_POSITIVE)
    }

    /// The sites in flagged blocks, and the flagged blocks that have none.
    pub(super) fn flagged(&self) -> impl Iterator<Item = Target> {
        self.scores.keys().copied()
    }

    /// Its number in tables and to [`Knowledge`], where the flagged blocks follow the sites.
    pub(super) fn slot(&self, target: Target) -> SiteId {
        match target {
            Target::Site(site) => site,
            Target::Block(flag) => SiteId(self.site_count as u32 + flag.0),
        }
    }

    pub(super) fn at(&self, slot: u32) -> Target {
        let flag = slot.checked_sub(self.site_count as u32);
        flag.map_or(Target::Site(SiteId(slot)), |flag| Target::Block(FlagId(flag)))
    }

    pub(super) fn all_in(&self, coverage: &Coverage) -> Vec<Target> {
        let blocks = coverage.blocks.iter().filter(|_| !self.flags_of_block.is_empty());
        let flags = blocks.filter_map(|block| self.flags_of_block.get(block));
        let mut flags: Vec<_> = flags.flatten().copied().collect();
        flags.sort_unstable();
        flags.dedup();
        let sites = coverage.sites.iter().copied().map(Target::Site);
        sites.chain(flags.into_iter().map(Target::Block)).collect()
    }

    pub(super) fn fastest_seed(&self, target: Target) -> Option<SeedId> {
        self.states[self.slot(target).index()].seed()
    }

    /// Says whether the target was never reached before.
    pub(super) fn reach(&mut self, target: Target, seed: SeedId, cost: u64) -> bool {
        let slot = self.slot(target).index();
        let state = &mut self.states[slot];
        if state.fastest.is_none_or(|(least, _)| cost < least) {
            state.fastest = Some((cost, seed));
        }
        !std::mem::replace(&mut state.reached, true)
    }

    /// Says, once, whether no seed reaches it.
    pub(super) fn want(&mut self, target: Target) -> bool {
        let slot = self.slot(target).index();
        let state = &mut self.states[slot];
        !state.reached && !std::mem::replace(&mut state.is_wanted, true)
    }

    pub(super) fn forget_seed(&mut self, lost: SeedId) {
        for state in &mut self.states {
            state.fastest.take_if(|(_, seed)| *seed == lost);
        }
    }
}
