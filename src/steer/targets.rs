//! What one instance knows of the ways to each target. A target is a site, or a block that a
//! finding has flagged; those are numbered on from the last site.

use super::{Knowledge, ProgramView, SeedId, SiteEvent};
use crate::{
    findings::{FlagId, flags_by_block},
    program::{BlockId, Coverage, SiteId},
};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Copy, Debug, Default)]
struct State {
    /// The fastest seed through it, and its cost.
    fastest: Option<(u64, SeedId)>,
    /// An estimate of the executions that ran it, and how many of them the others do not know of.
    executions: u64,
    untold: u64,
    /// An input has been kept for it, since only a mutant ran it.
    is_wanted: bool,
}

#[derive(Debug)]
pub struct Targets {
    states: Vec<State>,
    site_count: usize,
    reached_sites: usize,
    /// By function, as a state's.
    fastest_in_function: Vec<Option<(u64, SeedId)>>,
    flags_of_block: HashMap<BlockId, Vec<FlagId>>,
    /// Of the sites in flagged blocks, and of the flagged blocks that have none.
    scores: BTreeMap<SiteId, f64>,
}

impl Targets {
    pub(super) fn new(program: &ProgramView, favours_flags: bool) -> Self {
        let &ProgramView { site_count, flow, flags, calls } = program;
        let mut scores = BTreeMap::new();
        for (number, flag) in (site_count as u32..).zip(flags).filter(|_| favours_flags) {
            let sites = flag.blocks.iter().flat_map(|&block| &flow.block(block).sites);
            let mut targets: Vec<_> = sites.copied().collect();
            targets.extend(targets.is_empty().then_some(SiteId(number)));
            for target in targets {
                let score = scores.entry(target).or_insert(flag.score);
                *score = flag.score.max(*score);
            }
        }
        Self {
            states: vec![State::default(); site_count + flags.len()],
            site_count,
            reached_sites: 0,
            fastest_in_function: vec![None; calls.function_count()],
            flags_of_block: flags_by_block(flags),
            scores,
        }
    }

    pub fn site_count(&self) -> usize {
        self.site_count
    }

    pub fn ids(&self) -> impl Iterator<Item = SiteId> + use<> {
        (0..self.states.len() as u32).map(SiteId)
    }

    /// None for a site.
    pub fn flag_of(&self, target: SiteId) -> Option<FlagId> {
        target.0.checked_sub(self.site_count as u32).map(FlagId)
    }

    /// The paper's α. It is taken of the reached sites, since only they can be exploited.
    pub fn quarter(&self) -> usize {
        (self.reached_sites / 4).max(1)
    }

    pub fn fastest_seed(&self, target: SiteId) -> Option<SeedId> {
        self.states[target.index()].fastest.map(|(_, seed)| seed)
    }

    /// By function.
    pub fn function_seeds(&self) -> impl Iterator<Item = Option<SeedId>> {
        self.fastest_in_function.iter().map(|fastest| fastest.map(|(_, seed)| seed))
    }

    pub fn executions(&self, target: SiteId) -> u64 {
        self.states[target.index()].executions
    }

    pub fn scores(&self) -> &BTreeMap<SiteId, f64> {
        &self.scores
    }

    pub(super) fn all_in(&self, coverage: &Coverage) -> Vec<SiteId> {
        let blocks = coverage.blocks.iter().filter(|_| !self.flags_of_block.is_empty());
        let flags = blocks.filter_map(|block| self.flags_of_block.get(block)).flatten();
        let mut flags: Vec<_> = flags.map(|flag| SiteId(self.site_count as u32 + flag.0)).collect();
        flags.sort_unstable();
        flags.dedup();
        [&coverage.sites[..], &flags].concat()
    }

    /// Says whether no seed reached the target before.
    pub(super) fn reach(&mut self, target: SiteId, offer: (u64, SeedId)) -> bool {
        let is_first = keep_cheaper(&mut self.states[target.index()].fastest, offer);
        self.reached_sites += usize::from(is_first && target.index() < self.site_count);
        is_first
    }

    /// Says whether any of them is new.
    pub(super) fn reach_functions(&mut self, coverage: &Coverage, offer: (u64, SeedId)) -> bool {
        let functions = coverage.functions.iter();
        functions.fold(false, |has_new, function| {
            keep_cheaper(&mut self.fastest_in_function[function.index()], offer) | has_new
        })
    }

    /// A sample that stands for so many executions ran it. Says, once, whether no seed does.
    pub(super) fn count(&mut self, target: SiteId, executions: u64) -> bool {
        let state = &mut self.states[target.index()];
        state.executions += executions;
        state.untold += executions;
        state.fastest.is_none() && !std::mem::replace(&mut state.is_wanted, true)
    }

    pub(super) fn tell_effort(&mut self, knowledge: &mut dyn Knowledge) {
        for (site, state) in (0..).map(SiteId).zip(&mut self.states) {
            // What only a mutant ran is not reached, for no seed leads there.
            if state.untold > 0 && state.fastest.is_some() {
                let executions = std::mem::take(&mut state.untold);
                knowledge.learn(site, SiteEvent::Ran { executions });
            }
        }
    }
}

/// Says whether there was none.
fn keep_cheaper(best: &mut Option<(u64, SeedId)>, offer: (u64, SeedId)) -> bool {
    best.replace(best.map_or(offer, |best| best.min(offer))).is_none()
}
