//! Where an input came from, so that its time and its finds go to the right accounts.

use super::{mutator::Mutator, recorder::Recorder};
use crate::{
    campaign::SharedKnowledge,
    mutate::Tactic,
    schedule::{Execution, Find, Scheduler, SeedId, Spender, Stage},
    store::{SiteTask, YieldStats},
};
use std::time::Duration;

/// The next execution pays for the new process after a crash. That takes about this long.
const RESTART: Duration = Duration::from_millis(3);

/// Why an input runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Try,
    /// The fuzzer is calibrating it, or confirming its time-out.
    Repeat,
    /// To see which comparisons a byte moves.
    Probe,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Maker {
    #[default]
    Fuzzer,
    /// Its time and its finds are nobody's here.
    OtherInstance,
    /// Without a tactic, the aimer or the solver made it.
    Job { seed: SeedId, stage: Stage, tactic: Option<Tactic>, task: Option<SiteTask> },
}

#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub maker: Maker,
    /// The fuzzer has it in its queue.
    pub is_queued: bool,
}

impl Origin {
    pub fn parent(self) -> Option<SeedId> {
        match self.maker {
            Maker::Job { seed, .. } => Some(seed),
            _ => None,
        }
    }

    pub fn tactic(self) -> Option<Tactic> {
        match self.maker {
            Maker::Job { tactic, .. } => tactic,
            _ => None,
        }
    }

    pub fn task(self) -> Option<SiteTask> {
        match self.maker {
            Maker::Job { task, .. } => task,
            _ => None,
        }
    }

    /// None unless it is a blind mutant of a job's seed.
    fn is_by_harness(self) -> Option<bool> {
        let is_by_harness = self.task() == Some(SiteTask::Harness);
        (is_by_harness || self.tactic().is_some()).then_some(is_by_harness)
    }

    fn spender(self) -> Option<Spender> {
        match self.maker {
            Maker::Fuzzer => Some(Spender::Afl),
            Maker::OtherInstance => None,
            Maker::Job { stage, .. } => Some(stage.into()),
        }
    }
}

/// All that keeps count of time and finds.
pub(super) struct Accounts {
    pub scheduler: Scheduler<SharedKnowledge>,
    pub mutator: Mutator,
    pub recorder: Recorder,
}

impl Accounts {
    pub fn charge(&mut self, origin: Origin, time: Duration, crashed: bool, purpose: Purpose) {
        let (progress, parent) = (&mut self.recorder.progress, origin.parent());
        let is_exploiting = self.scheduler.stage() == Stage::Exploit;
        progress.counters.executions += 1;
        progress.counters.steered_executions += u64::from(parent.is_some());
        progress.counters.exploit_executions += u64::from(is_exploiting);
        progress.counters.target_executions += u64::from(is_exploiting && parent.is_some());
        let Some(spender) = origin.spender() else { return };
        for stats in self.stats_of(spender, origin) {
            stats.seconds += time.as_secs_f64();
            stats.executions += 1;
            stats.crashes += u64::from(crashed);
        }
        if let Some(tactic) = origin.tactic() {
            self.mutator.tactics.spend(tactic, time + RESTART * u32::from(crashed));
        }
        if let Some((harness, is_its_own)) =
            self.mutator.harness.as_mut().zip(origin.is_by_harness())
        {
            harness.spend(is_its_own, time + RESTART * u32::from(crashed));
        }
        let is_wasted = crashed || (purpose == Purpose::Repeat && !origin.is_queued);
        let is_free = purpose != Purpose::Try;
        self.scheduler.executed(Execution { steered: parent, time, is_wasted, is_free });
    }

    pub fn credit(&mut self, origin: Origin, find: Find) {
        let Some(spender) = origin.spender() else { return };
        self.scheduler.found(spender, origin.parent(), find);
        if let Some(tactic) = origin.tactic() {
            self.mutator.tactics.credit(tactic, find);
        }
        if let Some((harness, is_its_own)) =
            self.mutator.harness.as_mut().zip(origin.is_by_harness())
        {
            harness.credit(is_its_own, find);
        }
        self.stats_of(spender, origin).for_each(|stats| stats.count(find));
    }

    fn stats_of(
        &mut self,
        spender: Spender,
        origin: Origin,
    ) -> impl Iterator<Item = &mut YieldStats> {
        let Recorder { progress, site_work, .. } = &mut self.recorder;
        let by_task = origin.task().map(|task| site_work.yields.entry(task).or_default());
        progress.harvests.of(spender, origin.tactic()).chain(by_task)
    }
}
