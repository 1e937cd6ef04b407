//! How a campaign stands, during or after its run.

mod overview;
mod text;
mod yield_table;

pub(super) use overview::OtherFaults;
pub use overview::Overview;

use crate::{
    campaign::{CampaignView, InstanceView},
    papers::sastfuzz::Activity,
    replay::{RunRecord, StoredRun},
    steer::{Counters, Policy, Stage, YieldBreakdown},
    store::{CarriedOver, InstanceFolder, Trigger},
};
use serde::Serialize;
use std::{collections::HashSet, time::Duration};

#[derive(Serialize)]
pub struct Fault {
    #[serde(flatten)]
    pub trigger: Trigger,
    pub input: String,
    /// A shell command that runs the target on the input.
    pub command: String,
}

#[derive(Serialize)]
pub struct FlaggedBlock {
    file: String,
    line: u32,
    score: f64,
    reached: bool,
    /// These three are the first instance's, under the policy `sastfuzz`.
    state: Option<Activity>,
    hits: Option<u64>,
    pause: Option<u32>,
}

#[derive(Serialize)]
pub struct Status {
    pub stage: Stage,
    pub policy: Policy,
    /// Running now.
    pub instances: usize,
    pub seconds: f64,
    /// Of all instances together, each over its whole time.
    pub runs_per_second: f64,
    /// Why inputs go through AFL++, if they do in any instance.
    pub without_worker: Option<String>,
    #[serde(flatten)]
    pub counters: Counters,
    #[serde(flatten)]
    pub harvests: YieldBreakdown,
    pub sites: usize,
    pub reached: usize,
    pub triggered: Vec<Fault>,
    /// Sites that crashed under the fuzzer, and whose input has not done so alone in this build.
    pub not_replayed: Vec<Fault>,
    pub flagged: Vec<FlaggedBlock>,
    pub carried_over: Option<CarriedOver>,
    pub converged: bool,
    pub problems: Vec<String>,
}

impl Status {
    /// Of the executions, in words.
    pub fn workers_share(&self) -> String {
        let Counters { executions, worker_executions, .. } = self.counters;
        format!(
            "{}% in the worker",
            100 * u128::from(worker_executions) / u128::from(executions.max(1))
        )
    }

    /// Adds another harness's. Its sites are left to the caller, since the two may share some.
    fn absorb(&mut self, other: Self) {
        self.instances += other.instances;
        self.without_worker = self.without_worker.take().or(other.without_worker);
        self.counters += other.counters;
        self.harvests.add(&other.harvests);
        let faults = [&mut self.triggered, &mut self.not_replayed].map(std::mem::take);
        let faults = faults.into_iter().chain([other.triggered, other.not_replayed]).flatten();
        (self.triggered, self.not_replayed) = best_of_each_site(faults.collect());
        self.flagged.extend(other.flagged);
        self.flagged.sort_by_cached_key(|block| (block.file.clone(), block.line, !block.reached));
        self.flagged
            .dedup_by(|later, first| (&later.file, later.line) == (&first.file, first.line));
        self.converged &= other.converged;
        self.problems.extend(other.problems);
    }

    pub fn from_view(view: &CampaignView) -> Self {
        let (mut counters, mut harvests) = (Counters::default(), YieldBreakdown::default());
        let mut faults = Vec::new();
        for InstanceView { folder, progress, triggers, .. } in &view.instances {
            counters += progress.counters;
            harvests.add(&progress.harvests);
            let run = StoredRun::of(folder, progress).record;
            faults.extend(triggers.iter().map(|trigger| Fault::new(trigger.clone(), folder, &run)));
        }
        let (triggered, not_replayed) = best_of_each_site(faults);
        let all = || view.instances.iter().map(|instance| &instance.progress);
        let leader = &view.instances[0].progress;
        Self {
            stage: leader.stage,
            policy: leader.policy,
            instances: view.instances.iter().filter(|instance| instance.is_running).count(),
            seconds: all().map(|progress| progress.seconds).fold(0.0, f64::max),
            runs_per_second: all()
                .map(|it| it.counters.executions as f64 / it.seconds.max(0.1))
                .sum(),
            without_worker: all().find_map(|progress| progress.without_worker.clone()),
            counters,
            harvests,
            sites: view.sites.len(),
            reached: view.sites.iter().filter(|site| site.reached).count(),
            triggered,
            not_replayed,
            flagged: flagged_blocks(view),
            carried_over: leader.carried_over,
            converged: view.ranking.converged,
            problems: all().filter_map(|progress| progress.problem.clone()).collect(),
        }
    }
}

fn flagged_blocks(view: &CampaignView) -> Vec<FlaggedBlock> {
    let flags = &view.analysis.placement.flags;
    let notes = (!flags.is_empty()).then(|| view.instances[0].folder.notes());
    let states = notes.filter(|notes| notes.analysis == view.checksum).unwrap_or_default().flags;
    let blocks = flags.iter().zip(&view.flags).enumerate().map(|(index, (flag, progress))| {
        let state = states.get(index).map(|(_, state)| state);
        FlaggedBlock {
            file: view.analysis.program.lines.path(flag.file).to_owned(),
            line: flag.line,
            score: flag.score,
            reached: progress.reached,
            state: state.map(|state| state.activity),
            hits: state.map(|state| state.hits),
            pause: state.map(|state| state.pause),
        }
    });
    blocks.collect()
}

/// Those that count and the others, each in the order that they were found.
fn best_of_each_site(mut faults: Vec<Fault>) -> (Vec<Fault>, Vec<Fault>) {
    let by_time =
        |left: &Fault, right: &Fault| left.trigger.seconds.total_cmp(&right.trigger.seconds);
    faults.sort_by(|left, right| {
        left.trigger.replay.cmp(&right.trigger.replay).then(by_time(left, right))
    });
    let mut seen = HashSet::new();
    faults.retain(|fault| seen.insert((fault.trigger.site.clone(), fault.trigger.file.clone())));
    faults.sort_by(by_time);
    faults.into_iter().partition(|fault| fault.trigger.replay.counts())
}

impl Fault {
    fn new(trigger: Trigger, folder: &InstanceFolder, run: &RunRecord) -> Self {
        let input = folder.input_path(&trigger);
        let command = run.shell_command(&input);
        Self { trigger, input: input.to_string_lossy().into_owned(), command }
    }
}

pub(super) fn duration(seconds: f64) -> indicatif::FormattedDuration {
    indicatif::FormattedDuration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}
