//! How a campaign stands, during or after its run.

use crate::{
    error::{Result, printable},
    schedule::{Stage, policy::PolicyName},
    shared::Board,
    store::{Counters, InstanceFolder, Invocation, Progress, Replay, Trigger},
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
pub struct Status {
    pub stage: Stage,
    pub policy: PolicyName,
    /// Running now.
    pub instances: usize,
    pub seconds: f64,
    #[serde(flatten)]
    pub counters: Counters,
    pub sites: usize,
    pub reached: usize,
    pub triggered: Vec<Fault>,
    /// Sites that crashed under the fuzzer, but not when their input was run alone.
    pub not_replayed: Vec<Fault>,
    pub converged: bool,
    pub problems: Vec<String>,
}

impl Status {
    pub fn of(out: &Path) -> Result<Self> {
        let mut instances = Vec::new();
        for folder in InstanceFolder::find_all(out)? {
            instances.push((
                folder.is_running(),
                folder.progress()?,
                Board::open(&folder.ranking_path())?,
                folder,
            ));
        }
        // A running instance speaks for the campaign, if there is one.
        instances.sort_by_key(|&(is_running, ..)| !is_running);
        let (_, leader, leader_board, _) = &instances[0];

        let mut reached = vec![false; leader_board.progress().count()];
        let mut counters = Counters::default();
        let mut faults = Vec::new();
        for (_, progress, board, folder) in &instances {
            counters += progress.counters;
            if board.fingerprint() == leader_board.fingerprint() {
                reached
                    .iter_mut()
                    .zip(board.progress())
                    .for_each(|(any, site)| *any |= site.reached);
            }
            faults.extend(
                folder.triggers()?.into_iter().map(|trigger| Fault::new(trigger, folder, progress)),
            );
        }
        let (not_replayed, triggered) = best_of_each_site(faults)
            .into_iter()
            .partition(|fault| fault.trigger.replay == Replay::Failed);
        Ok(Self {
            stage: leader.stage,
            policy: leader.policy,
            instances: instances.iter().filter(|(is_running, ..)| *is_running).count(),
            seconds: instances.iter().map(|(_, progress, ..)| progress.seconds).fold(0.0, f64::max),
            counters,
            sites: reached.len(),
            reached: reached.iter().filter(|&&reached| reached).count(),
            triggered,
            not_replayed,
            converged: leader_board.ranking().is_none_or(|ranking| ranking.converged),
            problems: instances
                .iter()
                .filter_map(|(_, progress, ..)| progress.problem.clone())
                .collect(),
        })
    }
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
        for (title, faults) in [
            ("Triggered, each with a command that replays it:", &self.triggered),
            ("Crashed under the fuzzer, but not when run alone:", &self.not_replayed),
        ] {
            if !faults.is_empty() {
                writeln!(out, "\n{title}")?;
            }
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
