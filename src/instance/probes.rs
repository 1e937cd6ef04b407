//! Clears and reads the probes, for the few executions that call for it.

use super::{aimer::Aimer, gauging::Gauging, mutator::Mutator, switches::Switches};
use crate::{
    campaign::SharedKnowledge,
    program::{BranchId, Coverage, Exit, Gauged, Logged, Program, SiteId},
    schedule::{Event, Job, Mechanism, Mechanisms, Objective, Scheduler, SeedId},
    shared::{Crash, Logging, ProbeMap},
};
use std::{
    sync::Arc,
    time::{Duration, Instant},
};

/// The pause after a sample is this many times as long as its reading.
const SAMPLING_PAUSE: u32 = 400;
/// A reading that took longer was interrupted.
const LONGEST_READING: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub(super) enum Reading {
    /// To know what a seed reaches.
    Seed(SeedId),
    /// To estimate how often each site runs.
    Sample,
    /// Only the comparisons that the aimer is probing.
    Comparisons(SeedId),
    /// To know which of the job's branches the seed runs, and which strings it compares.
    Scout(SeedId),
    /// What one branch compares.
    Exit(Exit),
}

pub(super) struct Probes {
    program: Arc<Program>,
    map: ProbeMap,
    switches: Switches,
    gauging: Gauging,
    mechanisms: Mechanisms,
    unsampled: u64,
    next_sample: Instant,
}

impl Probes {
    pub fn new(
        program: Arc<Program>,
        map: ProbeMap,
        switches: Switches,
        mechanisms: Mechanisms,
    ) -> Self {
        switches.as_usual(&map);
        let gauging = Gauging::default();
        Self {
            program,
            map,
            switches,
            gauging,
            mechanisms,
            unsampled: 0,
            next_sample: Instant::now(),
        }
    }

    pub fn sample_due(&self, now: Instant) -> Option<Reading> {
        (now >= self.next_sample).then_some(Reading::Sample)
    }

    pub fn prepare(&self, reading: Reading, job: Option<&Job>, mutator: &Mutator) {
        match reading {
            Reading::Seed(_) => {
                self.map.clear_hits();
                self.switches.for_seed(&self.map);
            }
            Reading::Sample => {
                self.map.clear_hits();
                self.switches.also(&self.map, []);
            }
            Reading::Comparisons(seed) => {
                self.switches.also(&self.map, mutator.aimer.branches(seed));
            }
            Reading::Scout(_) => {
                self.map.clear_hits();
                let branches = scouted_by(job).iter().copied().chain(mutator.keywords.branches());
                self.map.log_at(branches, Logging::NewStrings);
            }
            Reading::Exit(Exit { branch, number, .. }) => {
                self.map.log_at([branch], Logging::All { exit: number });
            }
        }
    }

    /// Of the last run that was read for it.
    pub fn logged(&self) -> Vec<Logged> {
        self.map.logged().collect()
    }

    pub fn has_gauges(&self) -> bool {
        self.map.gauges().are_in_use()
    }

    /// For the next run, if the job needs any.
    pub fn switch_gauges_on(&mut self, job: &Job) {
        self.gauging.switch_on(job, &self.map.gauges());
    }

    /// Call after every execution. It says whether any was on.
    pub fn read_gauges(&mut self) -> bool {
        self.gauging.read(&self.map.gauges(), &self.program)
    }

    pub fn gauged(&self) -> &[Gauged] {
        self.gauging.readings()
    }

    pub fn take_crash(&self) -> Option<Crash> {
        self.map.take_crash(&self.program)
    }

    pub fn mark_known(&self, site: SiteId) {
        if self.mechanisms.has(Mechanism::CheapRepeats) {
            self.map.mark_known(site, &self.program);
        }
    }

    /// Call after every execution. It returns what a seed or a sample ran.
    pub fn read(
        &mut self,
        reading: Option<Reading>,
        scheduler: &mut Scheduler<SharedKnowledge>,
        aimer: &mut Aimer,
    ) -> Option<Coverage> {
        self.unsampled += 1;
        let coverage = reading.and_then(|reading| match reading {
            Reading::Seed(_) => Some(self.program.coverage(self.map.hits())),
            Reading::Sample => {
                let started = Instant::now();
                let coverage = self.program.coverage(self.map.hits());
                scheduler.count_sample(&coverage, std::mem::take(&mut self.unsampled));
                self.next_sample =
                    started + started.elapsed().min(LONGEST_READING) * SAMPLING_PAUSE;
                Some(coverage)
            }
            Reading::Comparisons(seed) => {
                for lever in aimer.observe(seed, &self.map) {
                    scheduler.tell(Event::Moves { branch: lever.branch, bytes: lever.bytes.len() });
                }
                None
            }
            Reading::Scout(seed) => {
                let has_run = |branch: &BranchId| self.map.comparison(*branch).count > 0;
                let branches: Vec<_> =
                    scouted_by(scheduler.job()).iter().copied().filter(has_run).collect();
                let blocks = self.program.coverage(self.map.hits()).blocks;
                scheduler.tell(Event::Scouted { seed, blocks: &blocks, branches: &branches });
                None
            }
            Reading::Exit(_) => None,
        });
        if reading.is_some() {
            self.switches.as_usual(&self.map);
        }
        if let Some(flags) = self.switches.take_hits(&self.map) {
            scheduler.tell(Event::Ran(flags));
        }
        coverage
    }
}

fn scouted_by(job: Option<&Job>) -> &[BranchId] {
    match job.map(|job| &job.objective) {
        Some(Objective::Scout(branches)) => branches,
        _ => &[],
    }
}
