//! Where an input came from, so that its time and its finds go to the right accounts.

use super::parts::Parts;
use crate::{
    mutate::Tactic,
    schedule::{Execution, Find, SeedId, Spender, Stage},
};
use std::time::Duration;

/// The next execution pays for the new process after a crash. That takes about this long.
const RESTART: Duration = Duration::from_millis(3);

/// Why an input runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Try,
    /// AFL++ is calibrating it, or confirming its time-out.
    Repeat,
    /// To see which comparisons a byte moves.
    Probe,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub spender: Spender,
    /// Set if the plugin chose the seed.
    pub parent: Option<SeedId>,
    /// Likewise, unless the aimer made the input.
    pub tactic: Option<Tactic>,
    /// AFL++ has it in its queue.
    pub is_queued: bool,
}

impl Origin {
    pub fn steered(parent: SeedId, tactic: Tactic, stage: Stage) -> Self {
        Self { spender: stage.into(), parent: Some(parent), tactic: Some(tactic), is_queued: false }
    }

    /// The plugin made it, and not AFL++'s havoc.
    pub fn is_edit(self) -> bool {
        self.tactic.is_some_and(|tactic| tactic != Tactic::Havoc)
    }

    pub fn charge(self, parts: &mut Parts, time: Duration, crashed: bool, purpose: Purpose) {
        let progress = &mut parts.recorder.progress;
        let is_exploiting = parts.scheduler.stage() == Stage::Exploit;
        progress.counters.executions += 1;
        progress.counters.steered_executions += u64::from(self.parent.is_some());
        progress.counters.exploit_executions += u64::from(is_exploiting);
        progress.counters.target_executions += u64::from(is_exploiting && self.parent.is_some());
        for harvest in progress.harvests.of(self.spender, self.tactic) {
            harvest.seconds += time.as_secs_f64();
            harvest.executions += 1;
            harvest.crashes += u64::from(crashed);
        }
        if let Some(tactic) = self.tactic {
            parts.mutator.tactics.spend(tactic, time + RESTART * u32::from(crashed));
        }
        let is_wasted = crashed || (purpose == Purpose::Repeat && !self.is_queued);
        let is_free = purpose != Purpose::Try;
        parts.scheduler.executed(Execution { steered: self.parent, time, is_wasted, is_free });
    }

    pub fn credit(self, parts: &mut Parts, find: Find) {
        parts.scheduler.found(self.spender, self.parent, find);
        if let Some(tactic) = self.tactic {
            parts.mutator.tactics.credit(tactic, find);
        }
        let harvests = parts.recorder.progress.harvests.of(self.spender, self.tactic);
        harvests.for_each(|harvest| harvest.count(find));
    }
}
