//! Follows each execution from its job to its outcome.
//!
//! A mutant takes [`Instance::begin_mutant`], the fuzzer's operators, and [`Instance::run_mutant`].
//! Any other execution takes [`Instance::run`]. [`Instance::end_run`] must come before anything else.

use super::{
    aimer::Aimed,
    credit::{Accounts, Maker, Origin, Purpose},
    inspector::Inspection,
    kept::KeptSeeds,
    mutator::Method,
    own_seeds::Wanted,
    probes::{Probes, Reading},
    seed_files::SeedFiles,
    triggers::TriggerStore,
};
use crate::{
    campaign::{SharedKnowledge, SharedState, Worker},
    error::Error,
    mutate::Tactic,
    program::Coverage,
    schedule::{Event, Find, Job, Objective, Scheduler, SeedId},
    store::SiteTask,
    toolchain::Lengths,
};
use std::{
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

const SAVE_INTERVAL: Duration = Duration::from_millis(500);
/// How long a stopping fuzzer waits for replays.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(3);
/// A slower input may have been cut off by the fuzzer's time limit, and makes no seed.
const SLOWEST_KEPT: Duration = Duration::from_millis(20);

/// An execution that is no mutant of ours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RunKind {
    /// The first run of a seed, which shows what it reaches.
    Seed(SeedId),
    /// The last input again.
    Repeat,
    /// The fuzzer's own work, such as trimming.
    Own,
    /// An entry of another instance.
    Import,
}

pub(crate) struct Ended {
    pub time: Duration,
    pub has_crashed: bool,
}

pub(super) struct Clock {
    /// The time spent in earlier runs.
    earlier: Duration,
    started: Instant,
    /// When the last execution ended.
    now: Instant,
    next_save: Instant,
}

pub(super) struct Helpers {
    pub state: Arc<SharedState>,
    pub inspection: Option<Inspection>,
    pub workers: Vec<Worker>,
}

/// What the mutant under way is made from.
#[derive(Clone, Copy, Default)]
enum Base {
    #[default]
    FuzzersEntry,
    Job(SeedId),
    /// A seed that has never been seen to run, as after a fast resume.
    Unmeasured(SeedId),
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

/// The input that is running, or ran last.
#[derive(Default)]
pub(super) struct Current {
    base: Base,
    /// A copy, since the fuzzer reuses its buffer.
    pub input: Vec<u8>,
    pub origin: Origin,
    run: Option<Run>,
    measurement: Option<Measurement>,
    pub wanted: Option<Wanted>,
}

pub(crate) struct Instance {
    pub(super) accounts: Accounts,
    pub(super) seeds: SeedFiles,
    pub(super) kept: KeptSeeds,
    pub(super) probes: Probes,
    pub(super) triggers: TriggerStore,
    pub(super) helpers: Helpers,
    pub(super) clock: Clock,
    pub(super) may_replace: bool,
    pub(super) current: Current,
}

impl Clock {
    pub fn new(earlier: Duration) -> Self {
        let now = Instant::now();
        Self { earlier, started: now, now, next_save: now }
    }
}

impl Instance {
    pub fn scheduler(&mut self) -> &mut Scheduler<SharedKnowledge> {
        &mut self.accounts.scheduler
    }

    pub fn age(&self) -> Duration {
        self.clock.earlier + (self.clock.now - self.clock.started)
    }

    pub fn input(&self) -> &[u8] {
        &self.current.input
    }

    /// The fuzzer has started its processes, and no longer changes the environment.
    pub fn began_fuzzing(&mut self) {
        self.helpers.state.is_fuzzing.store(true, Relaxed);
        if self.accounts.mutator.may_edit && self.probes.has_gauges() {
            self.scheduler().tell(Event::HasGauges);
        }
    }

    pub fn add_entry(&mut self, file: &Path) -> SeedId {
        let seed = self.scheduler().add_seed();
        self.seeds.add(seed, file.to_owned(), file.file_name().unwrap_or_default().to_owned());
        seed
    }

    /// The last input has become this entry of the fuzzer's queue.
    pub fn queued(&mut self, seed: SeedId, is_imported: bool) {
        let origin = &mut self.current.origin;
        origin.is_queued = true;
        if is_imported {
            origin.maker = Maker::OtherInstance;
            return;
        }
        self.accounts.credit(*origin, Find::Entry);
        let parent = origin.parent().or(self.accounts.scheduler.entry());
        self.note_descent(seed, parent);
    }

    /// Takes a job's seed, if `allows` it. The result says whether the mutant is ours, and has the
    /// bytes that the fuzzer's operators are to work on, if those are not its own.
    pub fn begin_mutant(&mut self, allows: impl Fn(SeedId) -> bool) -> (bool, Option<&[u8]>) {
        self.settle();
        if let Some(seed) = self.seeds.load_unmeasured() {
            self.current.base = Base::Unmeasured(seed);
            // If it may not run as it is, its first mutant has to stand for it.
            return (true, Some(self.seeds.content()).filter(|_| !self.may_replace));
        }
        let age = self.age();
        let Accounts { scheduler, mutator, .. } = &mut self.accounts;
        let Some(seed) = scheduler.choose(age).filter(|&seed| allows(seed)) else {
            return (false, None);
        };
        if !self.seeds.load(seed) {
            scheduler.lost(seed);
            return (false, None);
        }
        self.current.base = Base::Job(seed);
        (true, scheduler.job().and_then(|job| mutator.begin(job, self.seeds.content())))
    }

    pub fn after_operator(&mut self, buffer: &[u8]) {
        if let Base::Job(_) = self.current.base {
            self.accounts.mutator.after_operator(buffer);
        }
    }

    /// The mutant will not run after all.
    pub fn drop_mutant(&mut self) {
        if let Base::Unmeasured(seed) = std::mem::take(&mut self.current.base) {
            self.seeds.unmeasured.insert(seed);
        }
    }

    /// `buffer` is what the fuzzer's operators made. Says whether [`Self::input`] is to run in its place.
    pub fn run_mutant(&mut self, buffer: &[u8], lengths: Lengths) -> bool {
        self.settle();
        let (mut purpose, mut reading, mut maker) = (Purpose::Try, None, Maker::Fuzzer);
        let ours = match std::mem::take(&mut self.current.base) {
            Base::FuzzersEntry => None,
            Base::Unmeasured(seed) => {
                reading = Some(Reading::Seed(seed));
                Some(self.seeds.content()).filter(|_| self.may_replace)
            }
            Base::Job(seed) => {
                let (method, edited) = self.accounts.mutator.finish(buffer);
                if method == Method::Aimed(Aimed::Probe) {
                    (purpose, reading) = (Purpose::Probe, Some(Reading::Comparisons(seed)));
                }
                let tactic = if let Method::Tactic(tactic) = method { Some(tactic) } else { None };
                let (job, stage) = (self.accounts.scheduler.job(), self.accounts.scheduler.stage());
                job.inspect(|job| self.probes.switch_gauges_on(job));
                match (job.map(|job| &job.objective), method) {
                    (Some(Objective::Scout(_)), Method::Unchanged) => {
                        reading = Some(Reading::Scout(seed));
                    }
                    (Some(&Objective::Take(exit)), Method::Solved) => {
                        reading = Some(Reading::Exit(exit));
                    }
                    _ => {}
                }
                let task = job.and_then(|job| task_of(job, method));
                maker = Maker::Job { seed, stage, tactic, task };
                edited
            }
        };
        // Padding is ours to add: the fuzzer would take it from past the end of the buffer.
        let is_replaced = ours.is_some() || buffer.len() < lengths.least;
        lengths.copy_fitted(ours.unwrap_or(buffer), &mut self.current.input);
        self.current.origin = Origin { maker, is_queued: false };
        self.start(purpose, reading);
        is_replaced
    }

    pub fn run(&mut self, kind: RunKind, input: &[u8]) {
        if kind == RunKind::Repeat {
            return self.start(Purpose::Repeat, None);
        }
        let is_same = self.current.input == input;
        self.settle();
        let current = &mut self.current;
        current.input.clear();
        current.input.extend(input);
        match kind {
            RunKind::Seed(seed) => {
                self.seeds.unmeasured.remove(&seed);
                // A new entry's calibration is charged to whatever found it.
                let is_find = is_same && current.origin.is_queued;
                if !is_find {
                    current.origin = Origin::default();
                }
                self.start(
                    if is_find { Purpose::Repeat } else { Purpose::Try },
                    Some(Reading::Seed(seed)),
                );
            }
            _ => {
                let maker =
                    if kind == RunKind::Import { Maker::OtherInstance } else { Maker::Fuzzer };
                current.origin = Origin { maker, is_queued: false };
                self.start(Purpose::Try, None);
            }
        }
    }

    /// Whether one of our own tactics made the last input, and the fuzzer has not queued it.
    pub fn is_unqueued_edit(&self) -> bool {
        let origin = self.current.origin;
        !origin.is_queued && origin.tactic().is_some_and(|tactic| tactic != Tactic::Havoc)
    }

    /// The last input's seed runs in place of its repeat, as [`Self::input`].
    pub fn run_seed_instead(&mut self, lengths: Lengths) {
        lengths.copy_fitted(self.seeds.content(), &mut self.current.input);
        self.start(Purpose::Repeat, None);
    }

    /// Another mutator has changed the running input into this one.
    pub fn amend_input(&mut self, input: &[u8]) {
        input.clone_into(&mut self.current.input);
    }

    /// Accounts for the last execution, unless that has been done.
    pub fn end_run(&mut self) -> Option<Ended> {
        let Run { started, purpose, reading } = self.current.run.take()?;
        self.clock.now = Instant::now();
        let (time, age) = (self.clock.now - started, self.age());
        let crash = self.probes.take_crash();
        if self.probes.read_gauges() {
            self.take_in_gauges(crash.as_ref(), time < SLOWEST_KEPT);
        }
        self.take_in_log(reading, crash.is_none() && time < SLOWEST_KEPT);
        let Accounts { scheduler, mutator, .. } = &mut self.accounts;
        let coverage = self.probes.read(reading, scheduler, &mut mutator.aimer);
        let current = &mut self.current;
        // An input that crashes is no way to anything beyond the crash.
        match (reading, coverage.filter(|_| crash.is_none())) {
            (Some(Reading::Seed(seed)), Some(coverage)) => {
                current.measurement = Some(Measurement { seed, coverage, run_time: time });
            }
            (_, Some(coverage)) if purpose == Purpose::Try && time < SLOWEST_KEPT => {
                let is_wanted = current.origin.parent().is_some()
                    && self.seeds.unmeasured.is_empty()
                    && current.wanted.is_none()
                    && scheduler.wants_seed_for(&coverage);
                current.wanted = current.wanted.or(is_wanted.then_some(Wanted::AsSeed));
            }
            _ => {}
        }
        if let Some(measurement) = &mut current.measurement {
            measurement.run_time = measurement.run_time.min(time);
        }
        self.accounts.charge(current.origin, time, crash.is_some(), purpose);

        let has_crashed = crash.is_some();
        let progress = &mut self.accounts.recorder.progress;
        let is_due = self.clock.now >= self.clock.next_save
            || self.accounts.scheduler.stage() != progress.stage;
        let is_new = crash.is_some_and(|crash| {
            progress.counters.unattributed_crashes += u64::from(crash.site.is_none());
            crash.site.is_some_and(|site| {
                self.helpers
                    .inspection
                    .iter()
                    .for_each(|inspection| inspection.explain(&current.input));
                self.triggers.crashed(site, crash.kind, &current.input, age)
            })
        });
        if is_new {
            self.accounts.credit(current.origin, Find::Trigger);
        }
        if is_new || is_due {
            self.save(false);
        }
        Some(Ended { time, has_crashed })
    }

    /// The fuzzer is done with the last input.
    pub fn settle(&mut self) {
        let age = self.age();
        let current = &mut self.current;
        if let Some(Measurement { seed, coverage, run_time }) = current.measurement.take() {
            self.accounts.mutator.tactics.add_donor(&current.input);
            if self.accounts.scheduler.measured(seed, coverage, run_time, current.input.len(), age)
                && current.origin.is_queued
            {
                self.accounts.credit(current.origin, Find::Site);
            }
        }
        self.keep_if_wanted();
    }

    pub fn stop(&mut self) {
        self.settle();
        self.helpers.inspection.iter_mut().for_each(|inspection| inspection.worker.stop());
        self.save(true);
        self.helpers.workers.iter_mut().for_each(Worker::stop);
        let problem = self.helpers.state.problem.lock().take();
        problem.into_iter().for_each(|error| self.report(error));
    }

    pub fn report(&mut self, error: Error) {
        self.accounts.recorder.report(error);
    }

    fn start(&mut self, purpose: Purpose, reading: Option<Reading>) {
        let reading = reading.or(self.probes.sample_due(self.clock.now));
        if let Some(reading) = reading {
            self.probes.prepare(reading, self.accounts.scheduler.job(), &self.accounts.mutator);
        }
        self.current.run = Some(Run { started: Instant::now(), purpose, reading });
    }

    fn save(&mut self, last: bool) {
        self.clock.next_save = self.clock.now + SAVE_INTERVAL;
        let age = self.age();
        for (site, kind, input) in
            self.helpers.inspection.iter().flat_map(|each| each.triggers.try_iter())
        {
            self.triggers.crashed(site, kind, &input, age);
        }
        let triggered =
            self.triggers.collect(if last { PATIENCE_AT_EXIT } else { Duration::ZERO }, age);
        // The input is on disk before anything else tells of it.
        let kept = self.triggers.save();
        for site in triggered {
            self.scheduler().triggered(site, age);
            self.probes.mark_known(site);
            self.add_trigger_seed(site);
        }
        let Helpers { state, inspection, workers } = &self.helpers;
        let Accounts { scheduler, recorder, mutator } = &mut self.accounts;
        if last {
            scheduler.stop();
        }
        let recorded = recorder.record(scheduler, &self.seeds, &mutator.turner, age, last);
        let mut threads = workers.iter().chain(inspection.iter().map(|each| &each.worker));
        let stopped = threads.any(Worker::has_failed).then(|| {
            Error::new(
                "a thread has failed, so this instance may no longer rank sites or save its evidence",
                "report this as a bug in Bayzzer",
            )
        });
        if let Some(error) =
            kept.and(recorded).err().or_else(|| state.problem.lock().take()).or(stopped)
        {
            recorder.report(error);
        }
        if let Some(error) = mutator.harness.as_mut().and_then(|harness| harness.problem.take()) {
            recorder.report(error);
        }
    }
}

fn task_of(job: &Job, method: Method) -> Option<SiteTask> {
    match job.objective {
        _ if method == Method::Harness => Some(SiteTask::Harness),
        Objective::Survey => Some(SiteTask::Surveying),
        Objective::Close(_) if method == Method::Solved => Some(SiteTask::Solving),
        Objective::Close(_) => Some(SiteTask::Closing),
        Objective::Scout(_) => Some(SiteTask::Scouting),
        Objective::Take(_) if method == Method::Solved => Some(SiteTask::Turning),
        Objective::Take(_) => Some(SiteTask::Frontier),
        Objective::Spread => Some(SiteTask::Relatives),
        Objective::Cover | Objective::Trigger | Objective::Turn(_) => None,
    }
}
