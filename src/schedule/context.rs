//! What all strategies may see and change.

use super::{
    Config, Knowledge, SiteEvent, Targets, attention::Attention, job::Target, lengths::Lengths,
    seeds::Seeds, shares::MOST_STAGE_TILT,
};
use crate::{
    analysis::Effort,
    findings::Flag,
    program::{CallGraph, ControlFlow},
};
use std::time::Duration;

/// A claim outlasts the work that it covers by this much.
const CLAIM_SLACK: Duration = Duration::from_secs(5);

/// What the scheduler needs to know of the program.
pub struct ProgramView<'a> {
    pub site_count: usize,
    pub calls: &'a CallGraph,
    pub flow: &'a ControlFlow,
    pub flags: &'a [Flag],
}

pub(super) struct State<K: ?Sized> {
    pub config: Config,
    pub seeds: Seeds,
    pub targets: Targets,
    pub random: fastrand::Rng,
    /// The time since the campaign began.
    pub now: Duration,
    /// The time in which the program has run, for any strategy or for the fuzzer.
    pub run_time: Duration,
    /// Fixed when exploration or exploitation starts.
    pub lengths: Lengths,
    /// Completed rounds of exploitation and feedback, or SASTFuzz's intervals.
    pub rounds: u64,
    pub attention: Attention,
    pub knowledge: K,
}

pub(super) type Context<'a> = State<dyn Knowledge + 'a>;

impl Context<'_> {
    pub fn learn(&mut self, target: Target, event: SiteEvent) {
        self.knowledge.learn(self.targets.slot(target), event);
    }

    pub fn attempts(&self, target: Target) -> u32 {
        self.knowledge.attempts(self.targets.slot(target))
    }

    /// Whether it is the findings' turn.
    pub fn is_aiming(&self) -> bool {
        self.attention.is_aiming() || self.knowledge.puts_findings_first()
    }

    /// Its weight, as findings raise it. Until work that came to it has failed, a finding is at
    /// least as good as the `best` site.
    pub fn emphasised(&self, target: Target, weight: f64, best: f64) -> f64 {
        let factor = self.targets.weight(target, self.failures(target));
        if !self.is_aiming() {
            // The network has raised it so far that a few findings would still take half the time.
            return weight / factor;
        }
        let least =
            if self.is_fresh_finding(target) { best * self.targets.score(target) } else { 0.0 };
        weight.max(least) * factor
    }

    pub fn failures(&self, target: Target) -> u32 {
        let executions = self.targets.states()[self.targets.slot(target).index()].executions;
        Effort { attempts: self.attempts(target), executions }.failures()
    }

    /// Whether it is being aimed at, is reached, and has neither been triggered nor begun to fade.
    pub fn is_fresh_finding(&self, target: Target) -> bool {
        self.is_aiming()
            && self.targets.is_flagged(target)
            && self.targets.fastest_seed(target).is_some()
            && self.knowledge.evidence(self.targets.slot(target)) != Some(true)
            && self.failures(target) == 0
    }

    pub fn has_fresh_finding(&self) -> bool {
        self.targets.flagged().any(|target| self.is_fresh_finding(target))
    }

    /// Exploitation is longer by the factor `tilt`, or as long as can be while a finding is fresh.
    pub fn set_lengths(&mut self, tilt: f64) {
        let tilt = if self.has_fresh_finding() { MOST_STAGE_TILT } else { tilt };
        self.lengths = self.config.lengths.at(self.now, tilt);
    }

    /// Whether no evidence rules it out.
    pub fn allows(&self, target: Target) -> bool {
        self.targets.allows(self.knowledge.evidence(self.targets.slot(target)))
    }

    /// Says whether no other instance is working on it.
    pub fn claim(&mut self, target: Target, lease: Duration) -> bool {
        self.knowledge.claim(self.targets.slot(target), lease + CLAIM_SLACK)
    }

    pub fn release(&mut self, target: Target) {
        self.knowledge.release(self.targets.slot(target));
    }

    pub fn end_round(&mut self) {
        self.rounds += 1;
        self.targets.tell_effort(&mut self.knowledge);
        self.knowledge.update();
    }
}
