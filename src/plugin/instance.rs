//! Turns AFL++'s stream of hook calls into the scheduler's events.
//!
//! For one havoc mutant AFL++ calls `before_operator` once or more, then `before_run`, then runs
//! the target. Other stages call only `before_run`.

use super::{
    aimer::{Aimed, Aimer},
    commons::SharedKnowledge,
    exchange::Exchange,
    keeper::Keeper,
    primer::{Primer, Readiness},
    queue::Queue,
    recorder::Recorder,
    watch::Watch,
    worker::Worker,
};
use crate::{
    error::Error,
    program::{Coverage, Program},
    schedule::{Scheduler, SeedId, Stage},
    shared::ProbeMap,
};
use std::{
    fs::File,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

const SAVE_INTERVAL: Duration = Duration::from_millis(500);
/// How long a stopping fuzzer waits for replays.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(3);
/// The probes of one execution in this many are read, to estimate how often each site runs.
const SAMPLE_INTERVAL: u64 = 127;

/// What start-up has made.
pub(super) struct Parts {
    pub program: Arc<Program>,
    pub scheduler: Scheduler<SharedKnowledge>,
    pub probes: ProbeMap,
    pub watch: Watch,
    pub aimer: Aimer,
    pub keeper: Keeper,
    pub recorder: Recorder,
    pub inference: Worker,
    pub exchange: Exchange,
    /// The time spent in earlier runs.
    pub age: Duration,
    pub longest_input: usize,
    pub _lock: File,
}

/// The havoc mutant that AFL++ is making.
#[derive(Clone, Copy, PartialEq)]
enum Mutant {
    Priming,
    Of(Option<SeedId>),
}

/// Why an execution's probes are read. They are cleared and read for no others.
#[derive(Clone, Copy)]
enum Reading {
    Seed(SeedId),
    Sample,
    /// Only its comparisons.
    Probe(SeedId),
}

struct Run {
    started: Instant,
    steered: Option<SeedId>,
    reading: Option<Reading>,
}

/// A seed that is being calibrated. Its time is the least of its runs, since any one of them may
/// have waited for the processor or for a new process.
struct Measurement {
    seed: SeedId,
    coverage: Coverage,
    run_time: Duration,
}

pub(super) struct Instance {
    parts: Parts,
    queue: Queue,
    primer: Primer,
    mutant: Option<Mutant>,
    run: Option<Run>,
    measurement: Option<Measurement>,
    /// A copy of what is running, since AFL++ reuses its buffer.
    input: Vec<u8>,
    has_run: bool,
    is_in_dry_run: bool,
    started: Instant,
    now: Instant,
    next_save: Instant,
}

impl Instance {
    pub fn new(parts: Parts) -> Self {
        let now = Instant::now();
        Self {
            parts,
            queue: Queue::default(),
            primer: Primer::default(),
            mutant: None,
            run: None,
            measurement: None,
            input: Vec::new(),
            has_run: false,
            is_in_dry_run: true,
            started: now,
            now,
            next_save: now,
        }
    }

    pub fn announce(&mut self, file: &Path) {
        self.finish_run();
        let seed = self.seed_of(file);
        if self.has_run {
            self.queue.expect_next(seed);
        } else {
            self.queue.expect_in_dry_run(seed);
        }
    }

    pub fn accepts(&mut self, file: &Path) -> bool {
        self.finish_run();
        self.finish_measurement();
        self.is_in_dry_run = false;
        self.queue.end_dry_run();
        let seed = self.seed_of(file);
        self.parts.scheduler.accepts(seed)
    }

    pub fn is_in_dry_run(&self) -> bool {
        self.is_in_dry_run
    }

    pub fn begin_havoc(&mut self) {
        self.primer.interrupt();
    }

    /// Substitution: the first operator of a mutant gets the chosen seed for AFL++'s entry.
    pub fn before_operator<'a>(&'a mut self, buffer: &'a [u8], max_size: usize) -> &'a [u8] {
        if self.mutant.is_none() {
            self.finish_run();
            self.finish_measurement();
            let mutant = match self.primer.check(buffer) {
                Readiness::Grow => Mutant::Priming,
                Readiness::Wait => Mutant::Of(None),
                Readiness::Ready => Mutant::Of(self.choose_seed()),
            };
            self.mutant = Some(mutant);
            if let Mutant::Of(Some(_)) = mutant {
                let content = self.queue.content();
                return &content[..content.len().min(max_size)];
            }
        }
        if self.mutant == Some(Mutant::Priming) { self.primer.filler(max_size) } else { buffer }
    }

    pub fn before_run<'a>(&'a mut self, buffer: &'a [u8]) -> &'a [u8] {
        self.finish_run();
        let mutant = self.mutant.take();
        if mutant == Some(Mutant::Priming) || buffer.is_empty() {
            return &buffer[..0];
        }
        // A seed that AFL++ never ran takes the place of a mutant, unchanged.
        let is_replaced = mutant.is_some() && self.queue.load_unmeasured();
        let measured = self.queue.recognise(buffer);
        if self.measurement.is_some() && (measured.is_some() || !self.is_running_again(buffer)) {
            self.finish_measurement();
        }
        let steered = match mutant {
            Some(Mutant::Of(seed)) if !is_replaced => seed,
            _ => None,
        };
        let aimed = steered.and_then(|seed| self.aim(seed));
        let Parts { probes, watch, aimer, recorder, .. } = &self.parts;
        let is_sample = recorder.progress.counters.executions.is_multiple_of(SAMPLE_INTERVAL);
        let reading = (measured.map(Reading::Seed))
            .or(steered.filter(|_| aimed == Some(Aimed::Probe)).map(Reading::Probe))
            .or(is_sample.then_some(Reading::Sample));
        match reading {
            Some(Reading::Seed(_)) => {
                probes.clear_hits();
                watch.for_seed(probes);
            }
            Some(Reading::Sample) => probes.clear_hits(),
            Some(Reading::Probe(seed)) => watch.also(probes, aimer.branches(seed)),
            None => {}
        }
        let input = match aimed {
            Some(_) => aimer.input(),
            None if is_replaced => self.queue.content(),
            None => buffer,
        };
        self.input.clear();
        self.input.extend(&input[..input.len().min(self.parts.longest_input)]);
        self.has_run = true;
        self.run = Some(Run { started: Instant::now(), steered, reading });
        input
    }

    /// Accounts for the last execution, unless that has been done.
    pub fn finish_run(&mut self) {
        let Some(run) = self.run.take() else { return };
        self.now = Instant::now();
        let (elapsed, age) = (self.now - run.started, self.age());
        let Parts { program, scheduler, probes, watch, aimer, keeper, recorder, .. } =
            &mut self.parts;
        let progress = &mut recorder.progress;

        let is_exploiting = scheduler.stage() == Stage::Exploit;
        progress.counters.executions += 1;
        progress.counters.steered_executions += u64::from(run.steered.is_some());
        progress.counters.exploit_executions += u64::from(is_exploiting);
        progress.counters.target_executions += u64::from(is_exploiting && run.steered.is_some());

        let crash = probes.take_crash(program);
        match run.reading {
            Some(Reading::Sample) => scheduler.sampled(&program.coverage(probes.hits()).sites),
            // A seed that crashes is no way to anything beyond the crash.
            Some(Reading::Seed(seed)) if crash.is_none() => {
                self.measurement = Some(Measurement {
                    seed,
                    coverage: program.coverage(probes.hits()),
                    run_time: elapsed,
                });
            }
            Some(Reading::Probe(seed)) => {
                if let Some(director) = scheduler.director() {
                    let levers = aimer.observe(seed, probes).iter();
                    levers.for_each(|lever| director.weigh(lever.branch, lever.bytes.len()));
                }
            }
            _ => {}
        }
        if run.reading.is_some() {
            watch.as_usual(probes);
        }
        if let Some(director) = scheduler.director() {
            director.count(watch.take_hits(probes));
        }
        if let Some(measurement) = &mut self.measurement {
            measurement.run_time = measurement.run_time.min(elapsed);
        }
        if let Some(crash) = crash {
            progress.counters.unattributed_crashes += u64::from(crash.site.is_none());
            if let Some(site) = crash.site
                && keeper.crashed(site, crash.kind, &self.input, age)
            {
                self.next_save = self.now;
            }
        }
        // Probing is preparation, and takes nothing from the seed's turn.
        if !matches!(run.reading, Some(Reading::Probe(_))) {
            scheduler.executed(run.steered, elapsed);
        }
        if self.now >= self.next_save || scheduler.stage() != progress.stage {
            self.save(false);
        }
    }

    pub fn stop(&mut self) {
        self.finish_run();
        self.finish_measurement();
        self.save(true);
        self.parts.inference.stop();
        self.parts.exchange.worker.stop();
        if let Some(error) = self.parts.exchange.problem.lock().take() {
            self.parts.recorder.report(error);
        }
    }

    pub fn report(&mut self, error: Error) {
        self.parts.recorder.report(error);
    }

    fn age(&self) -> Duration {
        self.parts.age + (self.now - self.started)
    }

    /// Older releases do not announce the entries that they take from other instances.
    fn seed_of(&mut self, file: &Path) -> SeedId {
        self.queue.id_of(file).unwrap_or_else(|| {
            let seed = self.parts.scheduler.add_seed();
            self.queue.add(seed, file);
            seed
        })
    }

    fn choose_seed(&mut self) -> Option<SeedId> {
        let seed = self.parts.scheduler.choose(self.age())?;
        if self.queue.load(seed) {
            return Some(seed);
        }
        self.parts.scheduler.lost(seed);
        None
    }

    fn aim(&mut self, seed: SeedId) -> Option<Aimed> {
        let obstacles = self.parts.scheduler.obstacles();
        if obstacles.is_empty() || !self.queue.load(seed) {
            return None;
        }
        self.parts.aimer.aim(seed, self.queue.content(), obstacles)
    }

    fn is_running_again(&self, buffer: &[u8]) -> bool {
        buffer[..buffer.len().min(self.parts.longest_input)] == self.input
    }

    fn finish_measurement(&mut self) {
        if let Some(Measurement { seed, coverage, run_time }) = self.measurement.take() {
            let age = self.age();
            self.parts.scheduler.measured(seed, coverage, run_time, self.input.len(), age);
        }
    }

    fn save(&mut self, last: bool) {
        self.next_save = self.now + SAVE_INTERVAL;
        let age = self.age();
        let Parts { scheduler, keeper, recorder, inference, exchange, .. } = &mut self.parts;
        let triggered = keeper.collect(if last { PATIENCE_AT_EXIT } else { Duration::ZERO }, age);
        // The input is on disk before anything else tells of it.
        let kept = keeper.save();
        triggered.into_iter().for_each(|site| scheduler.triggered(site, age));
        let recorded = recorder.record(scheduler, &self.queue, age, last);
        let stopped = (inference.has_failed() || exchange.worker.has_failed()).then(|| {
            Error::new(
                "a thread has failed, so this instance no longer ranks sites or saves its evidence",
                "report this as a bug in Bayzzer",
            )
        });
        if let Some(error) = kept.and(recorded).err().or(exchange.problem.lock().take()).or(stopped)
        {
            recorder.report(error);
        }
    }
}
