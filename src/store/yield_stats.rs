//! Where a campaign's time went, and what that brought.

use crate::{
    mutate::Tactic,
    schedule::{Find, Spender},
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, ops::AddAssign};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct YieldStats {
    /// In which the target ran.
    pub seconds: f64,
    pub executions: u64,
    pub crashes: u64,
    /// Queue entries, and those of them that were the first to reach some site.
    pub entries: u64,
    pub firsts: u64,
    /// Sites that crashed for the first time.
    pub triggers: u64,
}

impl YieldStats {
    pub fn count(&mut self, find: Find) {
        *match find {
            Find::Entry => &mut self.entries,
            Find::Site => &mut self.firsts,
            Find::Trigger => &mut self.triggers,
        } += 1;
    }
}

impl AddAssign for YieldStats {
    fn add_assign(&mut self, other: Self) {
        self.seconds += other.seconds;
        self.executions += other.executions;
        self.crashes += other.crashes;
        self.entries += other.entries;
        self.firsts += other.firsts;
        self.triggers += other.triggers;
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct YieldBreakdown {
    pub by_spender: BTreeMap<Spender, YieldStats>,
    /// Of the executions that the plugin steered.
    pub by_tactic: BTreeMap<Tactic, YieldStats>,
}

impl YieldBreakdown {
    pub fn of(
        &mut self,
        spender: Spender,
        tactic: Option<Tactic>,
    ) -> impl Iterator<Item = &mut YieldStats> {
        let by_tactic = tactic.map(|tactic| self.by_tactic.entry(tactic).or_default());
        by_tactic.into_iter().chain([self.by_spender.entry(spender).or_default()])
    }

    pub fn add(&mut self, other: &Self) {
        other
            .by_spender
            .iter()
            .for_each(|(&key, &more)| *self.by_spender.entry(key).or_default() += more);
        other
            .by_tactic
            .iter()
            .for_each(|(&key, &more)| *self.by_tactic.entry(key).or_default() += more);
    }
}
