//! Follows a running campaign by its small files: for a log's few lines, and to notice idleness.

use super::{faults::counted, harnesses::fault_count, status::duration};
use crate::{campaign::Campaigns, error::notify, store::FaultList};
use indicatif::HumanCount;
use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

const READING_PAUSE: Duration = Duration::from_millis(500);
/// A line comes whenever the run's age has doubled, within these gaps.
const FIRST_LINE: Duration = Duration::from_secs(15);
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);

pub struct Pulse {
    out: PathBuf,
    began: Instant,
    next_reading: Instant,
    /// An age. None if it keeps silent.
    next_line: Option<Duration>,
    /// Of the last reading.
    counts: Option<Counts>,
    /// None until the first mutants have run.
    last_discovery: Option<Instant>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    executions: u64,
    mutants: u64,
    discoveries: u64,
}

impl Pulse {
    pub fn new(out: &Path, speaks: bool) -> Self {
        let (began, next_line) = (Instant::now(), speaks.then_some(FIRST_LINE));
        Self {
            out: out.to_owned(),
            began,
            next_reading: began,
            next_line,
            counts: None,
            last_discovery: None,
        }
    }

    /// Call it often. It returns the time since the last new edge or fault.
    pub fn take(&mut self) -> Duration {
        let now = Instant::now();
        if now >= self.next_reading {
            self.read();
            self.next_reading = now + READING_PAUSE.max(100 * now.elapsed());
        }
        // Up to the last reading, so that nothing since then is overlooked.
        let read_at = self.next_reading.checked_sub(READING_PAUSE).unwrap_or(now).min(now);
        self.last_discovery.map_or(Duration::ZERO, |last| read_at.saturating_duration_since(last))
    }

    fn read(&mut self) {
        let Ok(campaigns) = Campaigns::of(&self.out) else { return };
        let (instances, mut counts) = (Vec::from_iter(campaigns.instances()), Counts::default());
        for folder in &instances {
            let counters = folder.progress().map(|progress| progress.counters).unwrap_or_default();
            counts.executions += counters.executions;
            counts.mutants += counters.steered_executions;
            counts.discoveries += counters.discoveries + FaultList::of(folder).faults.len() as u64;
        }
        let before = self.counts.replace(counts).unwrap_or(counts);
        let has_begun = self.last_discovery.is_none() && counts.mutants > before.mutants;
        if has_begun || counts.discoveries > before.discoveries {
            self.last_discovery = Some(Instant::now());
        }
        let age = self.began.elapsed();
        if self.next_line.is_some_and(|due| age >= due) {
            self.next_line = Some(age + age.min(LONGEST_SILENCE));
            let faults = instances.iter().map(|each| (each, each.triggers().unwrap_or_default()));
            let idle = self.last_discovery.map_or(age, |last| last.elapsed());
            notify(format!(
                "after {}: {} runs, {}, idle for {}",
                duration(age.as_secs_f64()),
                HumanCount(counts.executions),
                counted(fault_count(faults), "fault"),
                duration(idle.as_secs_f64())
            ));
        }
    }
}
