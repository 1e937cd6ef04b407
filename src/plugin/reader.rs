//! Clears and reads the probes, for the few executions that call for it.

use super::{aimer::Aimer, commons::SharedKnowledge, watch::Watch};
use crate::{
    program::{Coverage, Program, SiteId},
    schedule::{Mechanism, Mechanisms, Scheduler, SeedId},
    shared::{Crash, ProbeMap},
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
    Probe(SeedId),
}

pub(super) struct Reader {
    program: Arc<Program>,
    probes: ProbeMap,
    watch: Watch,
    mechanisms: Mechanisms,
    unsampled: u64,
    next_sample: Instant,
}

impl Reader {
    pub fn new(
        program: Arc<Program>,
        probes: ProbeMap,
        watch: Watch,
        mechanisms: Mechanisms,
    ) -> Self {
        watch.as_usual(&probes);
        Self { program, probes, watch, mechanisms, unsampled: 0, next_sample: Instant::now() }
    }

    pub fn sample_due(&self, now: Instant) -> Option<Reading> {
        (now >= self.next_sample).then_some(Reading::Sample)
    }

    pub fn prepare(&self, reading: Reading, aimer: &Aimer) {
        match reading {
            Reading::Seed(_) => {
                self.probes.clear_hits();
                self.watch.for_seed(&self.probes);
            }
            Reading::Sample => self.probes.clear_hits(),
            Reading::Probe(seed) => self.watch.also(&self.probes, aimer.branches(seed)),
        }
    }

    pub fn take_crash(&self) -> Option<Crash> {
        self.probes.take_crash(&self.program)
    }

    pub fn mark_known(&self, site: SiteId) {
        if self.mechanisms.has(Mechanism::CheapRepeats) {
            self.probes.mark_known(site, &self.program);
        }
    }

    /// Call after every execution. It returns what a seed ran.
    pub fn read(
        &mut self,
        reading: Option<Reading>,
        scheduler: &mut Scheduler<SharedKnowledge>,
        aimer: &mut Aimer,
    ) -> Option<(SeedId, Coverage)> {
        self.unsampled += 1;
        let mut measured = None;
        match reading {
            None => {}
            Some(Reading::Seed(seed)) => {
                measured = Some((seed, self.program.coverage(self.probes.hits())));
            }
            Some(Reading::Sample) => {
                let (started, executions) = (Instant::now(), std::mem::take(&mut self.unsampled));
                scheduler.sampled(&self.program.coverage(self.probes.hits()).sites, executions);
                self.next_sample =
                    started + started.elapsed().min(LONGEST_READING) * SAMPLING_PAUSE;
            }
            Some(Reading::Probe(seed)) => {
                if let Some(director) = scheduler.director() {
                    let levers = aimer.observe(seed, &self.probes).iter();
                    levers.for_each(|lever| director.weigh(lever.branch, lever.bytes.len()));
                }
            }
        }
        if reading.is_some() {
            self.watch.as_usual(&self.probes);
        }
        if let Some(director) = scheduler.director() {
            director.count(self.watch.take_hits(&self.probes));
        }
        measured
    }
}
