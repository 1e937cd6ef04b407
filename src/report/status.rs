//! How a campaign stands, during or after its run.

use super::{CampaignView, InstanceView, harvest::HarvestTable};
use crate::{
    error::{Result, printable},
    schedule::{
        Stage,
        policy::{PolicyName, sastfuzz::Activity},
    },
    store::{
        CarriedOver, Counters, Harvests, InstanceFolder, Invocation, Progress, Replay, Trigger,
    },
};
use serde::Serialize;
use std::{collections::HashSet, fmt, path::Path, time::Duration};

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
    pub policy: PolicyName,
    /// Running now.
    pub instances: usize,
    pub seconds: f64,
    #[serde(flatten)]
    pub counters: Counters,
    #[serde(flatten)]
    pub harvests: Harvests,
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
    pub fn of(out: &Path) -> Result<Self> {
        CampaignView::unranked(out).map(|view| Self::from_view(&view))
    }

    pub fn from_view(view: &CampaignView) -> Self {
        let (mut counters, mut harvests) = (Counters::default(), Harvests::default());
        let mut faults = Vec::new();
        for InstanceView { folder, progress, triggers, .. } in &view.instances {
            counters += progress.counters;
            harvests.add(&progress.harvests);
            faults.extend(
                triggers.iter().map(|trigger| Fault::new(trigger.clone(), folder, progress)),
            );
        }
        let (triggered, not_replayed) =
            best_of_each_site(faults).into_iter().partition(|fault| fault.trigger.replay.counts());
        let all = || view.instances.iter().map(|instance| &instance.progress);
        let leader = &view.instances[0].progress;
        Self {
            stage: leader.stage,
            policy: leader.policy,
            instances: view.instances.iter().filter(|instance| instance.is_running).count(),
            seconds: all().map(|progress| progress.seconds).fold(0.0, f64::max),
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

/// In the order that they were found.
fn best_of_each_site(mut faults: Vec<Fault>) -> Vec<Fault> {
    let by_time =
        |left: &Fault, right: &Fault| left.trigger.seconds.total_cmp(&right.trigger.seconds);
    faults.sort_by(|left, right| {
        left.trigger.replay.cmp(&right.trigger.replay).then(by_time(left, right))
    });
    let mut seen = HashSet::new();
    faults.retain(|fault| seen.insert(fault.trigger.site.clone()));
    faults.sort_by(by_time);
    faults
}

impl Fault {
    fn new(trigger: Trigger, folder: &InstanceFolder, progress: &Progress) -> Self {
        let input = folder.input_path(&trigger).to_string_lossy().into_owned();
        Self { command: shell_command(&progress.invocation, &input), trigger, input }
    }
}

pub(super) fn shell_command(invocation: &Invocation, input: &str) -> String {
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let words: Vec<String> =
        invocation.words.iter().map(|word| quote(&word.replacen("@@", input, 1))).collect();
    let variables =
        invocation.environment.iter().map(|(name, value)| format!("{name}={}", quote(value)));
    let run = variables.chain(words).collect::<Vec<_>>().join(" ");
    let command = match &invocation.fixed_file {
        Some(file) => format!("cp {} {} && {run}", quote(input), quote(file)),
        None if invocation.words.iter().any(|word| word.contains("@@")) => run,
        None => format!("{run} < {}", quote(input)),
    };
    if std::env::current_dir().is_ok_and(|here| here == Path::new(&invocation.folder)) {
        return command;
    }
    format!("(cd {} && {command})", quote(&invocation.folder))
}

pub(super) fn duration(seconds: f64) -> indicatif::FormattedDuration {
    indicatif::FormattedDuration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Trigger { file, line, function, kind, seconds, .. } = &self.trigger;
        let place = printable(&format!("{file}:{line}: {kind} in {function}"));
        writeln!(out, "  {place}, after {}", duration(*seconds))?;
        writeln!(out, "    {}", printable(&self.command))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let count = indicatif::HumanCount;
        let Counters { executions, rounds, unattributed_crashes, .. } = self.counters;
        writeln!(out, "instances   {} running", self.instances)?;
        writeln!(
            out,
            "stage       {} (policy {}, {rounds} feedback rounds)",
            self.stage, self.policy
        )?;
        writeln!(out, "executions  {} in {}", count(executions), duration(self.seconds))?;
        let (sites, reached) = (count(self.sites as u64), count(self.reached as u64));
        writeln!(
            out,
            "sites       {sites}, {reached} reached, {} triggered",
            self.triggered.len()
        )?;
        if !self.flagged.is_empty() {
            let reached = self.flagged.iter().filter(|block| block.reached).count();
            write!(out, "flagged     {} blocks, {reached} reached", self.flagged.len())?;
            for (state, word) in [
                (Activity::Active, "active"),
                (Activity::Paused, "paused"),
                (Activity::Finished, "finished"),
            ] {
                match self.flagged.iter().filter(|block| block.state == Some(state)).count() {
                    0 => {}
                    count => write!(out, ", {count} {word}")?,
                }
            }
            writeln!(out)?;
        }
        if let Some(carried_over) = self.carried_over {
            writeln!(out, "resumed     {carried_over}")?;
        }
        write!(out, "{}", HarvestTable(&self.harvests))?;
        let with = |replay| {
            self.not_replayed.iter().filter(|fault| fault.trigger.replay == replay).collect()
        };
        let lists: [(_, Vec<&Fault>); 4] = [
            ("Triggered, each with a command that replays it:", self.triggered.iter().collect()),
            ("Crashed under the fuzzer, and not yet run alone:", with(Replay::Pending)),
            ("Crashed under the fuzzer, but not when run alone:", with(Replay::Failed)),
            ("Triggered in an earlier build, but not in this one:", with(Replay::Outdated)),
        ];
        for (title, faults) in lists.iter().filter(|(_, faults)| !faults.is_empty()) {
            writeln!(out, "\n{title}")?;
            faults.iter().try_for_each(|fault| fault.fmt(out))?;
        }
        if unattributed_crashes > 0 {
            writeln!(
                out,
                "\n{} executions crashed at no site, as an abort does; see AFL++'s crashes folder.",
                count(unattributed_crashes)
            )?;
        }
        if !self.converged {
            writeln!(out, "\nThe last inference did not converge, so the ranking is approximate.")?;
        }
        self.problems.iter().try_for_each(|problem| writeln!(out, "\nProblem: {problem}"))
    }
}
