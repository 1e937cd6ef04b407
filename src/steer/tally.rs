//! Where a campaign's time went, and what that brought.

use super::{Origin, Stage, Work};
use crate::mutate::Tactic;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt, ops::AddAssign};

/// Totals over all runs of one instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    pub executions: u64,
    /// Those in the worker.
    pub worker_executions: u64,
    /// Those of a seed that the plugin chose.
    pub steered_executions: u64,
    /// Those in the exploiting stage.
    pub exploit_executions: u64,
    /// Those of them that were of a target's seed.
    pub target_executions: u64,
    /// Completed rounds of exploitation and feedback.
    pub rounds: u64,
    /// Rankings made, for all instances on the machine.
    pub inferences: u64,
    /// Crashes under AFL++ that belong to no site, repeats included.
    pub unattributed_crashes: u64,
    /// Inputs that took a new edge, or reached or triggered a new site.
    pub discoveries: u64,
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.executions += other.executions;
        self.worker_executions += other.worker_executions;
        self.steered_executions += other.steered_executions;
        self.exploit_executions += other.exploit_executions;
        self.target_executions += other.target_executions;
        self.rounds += other.rounds;
        self.inferences += other.inferences;
        self.unattributed_crashes += other.unattributed_crashes;
        self.discoveries += other.discoveries;
    }
}

/// Who chose an execution's seed, and what for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Spender {
    Afl,
    Exploration,
    Exploitation,
}

impl Spender {
    fn of(origin: Origin) -> Self {
        match origin.work {
            None | Some(Work::Borrowing) => Self::Afl,
            Some(Work::Exploiting | Work::Solving | Work::Closing | Work::Relatives) => {
                Self::Exploitation
            }
            _ => Self::Exploration,
        }
    }
}

impl fmt::Display for Spender {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct YieldStats {
    /// In which the program ran.
    pub seconds: f64,
    pub executions: u64,
    pub crashes: u64,
    /// New seeds, and those of them that were the first to reach some site.
    pub entries: u64,
    pub firsts: u64,
    /// Sites that crashed for the first time.
    pub triggers: u64,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct YieldBreakdown {
    pub by_spender: BTreeMap<Spender, YieldStats>,
    /// Of blind mutants.
    pub by_tactic: BTreeMap<Tactic, YieldStats>,
}

impl YieldBreakdown {
    pub fn add(&mut self, other: &Self) {
        for (&key, &more) in &other.by_spender {
            *self.by_spender.entry(key).or_default() += more;
        }
        for (&key, &more) in &other.by_tactic {
            *self.by_tactic.entry(key).or_default() += more;
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub counters: Counters,
    pub harvests: YieldBreakdown,
    pub by_task: BTreeMap<Work, YieldStats>,
}

impl Tally {
    pub fn add(&mut self, origin: Origin, stage: Stage, more: YieldStats) {
        let (spender, counters) = (Spender::of(origin), &mut self.counters);
        let only_if = |holds: bool| more.executions * u64::from(holds);
        counters.executions += more.executions;
        counters.steered_executions += only_if(spender != Spender::Afl);
        counters.exploit_executions += only_if(stage == Stage::Exploit);
        counters.target_executions +=
            only_if(stage == Stage::Exploit && spender == Spender::Exploitation);
        *self.harvests.by_spender.entry(spender).or_default() += more;
        if let Some(tactic) = origin.tactic {
            *self.harvests.by_tactic.entry(tactic).or_default() += more;
        }
        if let Some(work) = origin.work {
            *self.by_task.entry(work).or_default() += more;
        }
    }
}
