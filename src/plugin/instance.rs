//! Turns AFL++'s stream of hook calls into the scheduler's events.
//!
//! For one havoc mutant AFL++ calls `before_operator` once or more, then `before_run`, then runs
//! the target. Other stages call only `before_run`.

use super::{
    aimer::Aimed,
    origin::{Origin, Purpose},
    parts::Parts,
    picker::Picker,
    primer::{Primer, Readiness},
    queue::Queue,
    reader::Reading,
};
use crate::{
    error::Error,
    program::Coverage,
    schedule::{Find, SeedId},
};
use std::{
    path::Path,
    time::{Duration, Instant},
};

const SAVE_INTERVAL: Duration = Duration::from_millis(500);
/// How long a stopping fuzzer waits for replays.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(3);

/// The havoc mutant that AFL++ is making.
#[derive(Clone, Copy, PartialEq)]
enum Mutant {
    Priming,
    /// The picked seed's turn is over before AFL++'s count of its mutants.
    Surplus,
    Of(Option<SeedId>),
}

struct Run {
    started: Instant,
    purpose: Purpose,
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
    picker: Picker,
    /// The one that AFL++ is fuzzing.
    entry: Option<SeedId>,
    mutant: Option<Mutant>,
    run: Option<Run>,
    measurement: Option<Measurement>,
    /// A copy of what is running, since AFL++ reuses its buffer.
    input: Vec<u8>,
    origin: Origin,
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
            picker: Picker::default(),
            entry: None,
            mutant: None,
            run: None,
            measurement: None,
            input: Vec::new(),
            origin: Origin::default(),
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
        if !self.has_run {
            return self.queue.expect_in_dry_run(seed);
        }
        self.queue.expect_next(seed);
        self.origin.is_queued = true;
        self.origin.credit(&mut self.parts, Find::Entry);
        let parent = self.origin.parent.or(self.entry).filter(|_| self.parts.mutator.is_focused());
        if parent.is_some_and(|parent| self.queue.load(parent)) {
            self.parts.mutator.note_descent(seed, self.queue.content(), &self.input);
        }
    }

    /// Only a patched AFL++ asks: the number of the entry to fuzz next, and its mutants.
    pub fn pick(&mut self) -> Option<(u32, u32)> {
        self.settle();
        let seed = self.parts.scheduler.pick(self.age());
        Some((self.picker.pick(seed)?.0, self.parts.scheduler.mutants_left()))
    }

    pub fn accepts(&mut self, file: &Path) -> bool {
        self.settle();
        self.origin = Origin::default();
        self.is_in_dry_run = false;
        self.queue.end_dry_run();
        let seed = self.seed_of(file);
        self.entry = Some(seed);
        if self.picker.is_patched() {
            self.parts.scheduler.accept(seed);
            return true;
        }
        self.parts.scheduler.accepts(seed)
    }

    pub fn is_in_dry_run(&self) -> bool {
        self.is_in_dry_run
    }

    pub fn begin_havoc(&mut self) {
        self.primer.interrupt();
        self.picker.began_havoc();
        self.parts.scheduler.began_havoc();
    }

    /// Substitution: the first operator of a mutant gets the chosen seed for AFL++'s entry.
    pub fn before_operator<'a>(&'a mut self, buffer: &'a [u8], max_size: usize) -> &'a [u8] {
        if self.mutant.is_some() {
            self.parts.mutator.after_operator(buffer);
        } else {
            self.settle();
            let mutant = match self.primer.check(buffer) {
                Readiness::Grow => Mutant::Priming,
                Readiness::Wait => Mutant::Of(None),
                Readiness::Ready => match self.choose_seed() {
                    None if self.picker.has_picked() => Mutant::Surplus,
                    seed => Mutant::Of(seed),
                },
            };
            self.mutant = Some(mutant);
            if let Mutant::Of(Some(seed)) = mutant {
                let content = self.queue.content();
                let content = &content[..content.len().min(max_size)];
                return self.parts.mutator.begin(seed, content).unwrap_or(buffer);
            }
        }
        if self.mutant == Some(Mutant::Priming) { self.primer.filler(max_size) } else { buffer }
    }

    pub fn before_run<'a>(&'a mut self, buffer: &'a [u8]) -> &'a [u8] {
        self.finish_run();
        let mutant = self.mutant.take();
        let tactic = self.parts.mutator.finish(buffer);
        if matches!(mutant, Some(Mutant::Priming | Mutant::Surplus)) || buffer.is_empty() {
            return &buffer[..0];
        }
        // A seed that AFL++ never ran takes the place of a mutant, unchanged.
        let is_replaced = mutant.is_some() && self.queue.load_unmeasured();
        let measured = self.queue.recognise(buffer);
        let is_repeat = mutant.is_none() && self.is_running_again(buffer);
        if measured.is_some() || !is_repeat {
            self.finish_measurement();
        }
        let steered = match mutant {
            Some(Mutant::Of(seed)) if !is_replaced => seed,
            _ => None,
        };
        if !is_repeat {
            let stage = self.parts.scheduler.stage();
            self.origin =
                steered.map_or(Origin::default(), |seed| Origin::steered(seed, tactic, stage));
        }
        let is_spared = is_repeat && self.is_unqueued_edit() && self.parts.hangs.is_over_ration();
        let aimed = steered.and_then(|seed| self.aim(seed));
        if aimed.is_some() {
            self.origin.tactic = None;
        }
        let purpose = match aimed {
            Some(Aimed::Probe) => Purpose::Probe,
            _ if is_repeat => Purpose::Repeat,
            _ => Purpose::Try,
        };

        let Parts { reader, aimer, mutator, .. } = &self.parts;
        let reading = (measured.map(Reading::Seed))
            .or(steered.filter(|_| aimed == Some(Aimed::Probe)).map(Reading::Probe))
            .or(reader.sample_due(self.now));
        if let Some(reading) = reading {
            reader.prepare(reading, aimer);
        }
        let input = match aimed {
            Some(_) => aimer.input(),
            None if is_replaced || is_spared => self.queue.content(),
            None if steered.is_some() && self.origin.is_edit() => mutator.input(),
            None => buffer,
        };
        self.input.clear();
        self.input.extend(&input[..input.len().min(self.parts.longest_input)]);
        self.has_run = true;
        self.run = Some(Run { started: Instant::now(), purpose, reading });
        input
    }

    /// Accounts for the last execution, unless that has been done.
    pub fn finish_run(&mut self) {
        let Some(Run { started, purpose, reading }) = self.run.take() else { return };
        self.now = Instant::now();
        let (time, age) = (self.now - started, self.age());
        self.parts.hangs.count(time, purpose == Purpose::Repeat && self.is_unqueued_edit());
        let Parts { scheduler, reader, aimer, .. } = &mut self.parts;
        let crash = reader.take_crash();
        // A seed that crashes is no way to anything beyond the crash.
        if let Some((seed, coverage)) = reader.read(reading, scheduler, aimer)
            && crash.is_none()
        {
            self.measurement = Some(Measurement { seed, coverage, run_time: time });
        }
        if let Some(measurement) = &mut self.measurement {
            measurement.run_time = measurement.run_time.min(time);
        }
        self.origin.charge(&mut self.parts, time, crash.is_some(), purpose);

        let Parts { scheduler, keeper, recorder, .. } = &mut self.parts;
        let is_due = self.now >= self.next_save || scheduler.stage() != recorder.progress.stage;
        let is_new = crash.is_some_and(|crash| {
            recorder.progress.counters.unattributed_crashes += u64::from(crash.site.is_none());
            crash.site.is_some_and(|site| keeper.crashed(site, crash.kind, &self.input, age))
        });
        if is_new {
            self.origin.credit(&mut self.parts, Find::Trigger);
        }
        if is_new || is_due {
            self.save(false);
        }
    }

    pub fn stop(&mut self) {
        self.settle();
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
        let seed =
            self.parts.scheduler.choose(self.age()).filter(|&seed| self.picker.allows(seed))?;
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

    fn is_unqueued_edit(&self) -> bool {
        self.origin.is_edit() && !self.origin.is_queued
    }

    /// AFL++ is done with the last input.
    fn settle(&mut self) {
        self.finish_run();
        self.finish_measurement();
    }

    fn finish_measurement(&mut self) {
        let Some(Measurement { seed, coverage, run_time }) = self.measurement.take() else {
            return;
        };
        let age = self.age();
        self.parts.mutator.tactics.add_donor(&self.input);
        if self.parts.scheduler.measured(seed, coverage, run_time, self.input.len(), age)
            && self.origin.is_queued
        {
            self.origin.credit(&mut self.parts, Find::Site);
        }
    }

    fn save(&mut self, last: bool) {
        self.next_save = self.now + SAVE_INTERVAL;
        let age = self.age();
        let Parts { scheduler, reader, keeper, recorder, inference, exchange, .. } =
            &mut self.parts;
        let triggered = keeper.collect(if last { PATIENCE_AT_EXIT } else { Duration::ZERO }, age);
        // The input is on disk before anything else tells of it.
        let kept = keeper.save();
        for site in triggered {
            scheduler.triggered(site, age);
            reader.mark_known(site);
        }
        if last {
            scheduler.stop();
        }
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
