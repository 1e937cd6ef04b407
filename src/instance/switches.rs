//! Switches branch probes on when findings call for them, and tells which flagged blocks ran.

use crate::{
    findings::{Flag, FlagId, flags_by_block},
    program::{BranchId, Program},
    shared::ProbeMap,
};

pub(super) struct Switches {
    /// Each flagged block with a probe that shows it to have run; sorted.
    witnesses: Vec<(FlagId, usize)>,
    /// The branches that some of those probes need.
    branches: Vec<BranchId>,
    /// A strategy counts every execution's hits, and needs a seed's every block.
    needs_blocks: bool,
    hit: Vec<FlagId>,
}

impl Switches {
    pub fn new(program: &Program, flags: &[Flag], needs_blocks: bool) -> Self {
        let flags_of = flags_by_block(flags);
        let (mut witnesses, mut branches) = (Vec::new(), Vec::new());
        for (index, probe) in program.probes().iter().enumerate().filter(|_| !flags.is_empty()) {
            for &flag in probe.blocks.iter().filter_map(|block| flags_of.get(block)).flatten() {
                witnesses.push((flag, index));
                branches.extend(probe.branch);
            }
        }
        witnesses.sort_unstable();
        Self { witnesses, branches, needs_blocks, hit: Vec::new() }
    }

    /// For the run that shows what a seed reaches.
    pub fn for_seed(&self, probes: &ProbeMap) {
        if self.needs_blocks { probes.watch_all() } else { self.also(probes, []) }
    }

    pub fn also(&self, probes: &ProbeMap, others: impl IntoIterator<Item = BranchId>) {
        probes.watch_only(self.branches.iter().copied().chain(others));
    }

    /// For ordinary runs. This also undoes whatever the target wrote to the switches.
    pub fn as_usual(&self, probes: &ProbeMap) {
        if self.needs_blocks { self.also(probes, []) } else { probes.watch_only([]) }
    }

    /// The flagged blocks that ran since the last call, if a strategy counts them.
    pub fn take_hits(&mut self, probes: &ProbeMap) -> Option<&[FlagId]> {
        if !self.needs_blocks {
            return None;
        }
        let hit = self.witnesses.iter().filter(|&&(_, probe)| probes.is_hit(probe));
        self.hit.clear();
        self.hit.extend(hit.map(|&(flag, _)| flag));
        self.hit.dedup();
        if !self.hit.is_empty() {
            self.witnesses.iter().for_each(|&(_, probe)| probes.clear_hit(probe));
        }
        Some(&self.hit)
    }
}
