//! Examines, on a thread of its own, what the fuzzer has saved and no site accounts for: inputs
//! that only the worker has run, crashes, hangs, and the queue. `bayzzer status` lists what it finds.

use crate::{
    campaign::{Background, Load, SharedState, is_on_fuzzers_core},
    error::Result,
    files,
    program::SiteId,
    replay::Runner,
    store::{
        AflFolder, Category, FaultList, FaultRecord, InstanceFolder, Saved, Trigger, Unrepeated,
    },
    triage::{
        BATCH, Diagnosis, Examiner, GroupBy, Groups, Sighting, Symbols, USUAL_TRIES, Verdict,
    },
};
use parking_lot::Mutex;
use std::{
    cell::Cell,
    collections::{BTreeSet, HashSet},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::Ordering::Relaxed,
        mpsc::{self, Receiver, Sender},
    },
    time::{Duration, Instant},
};
use xxhash_rust::xxh64::xxh64;

/// Each account may use the processor for this long, and then for one part of the time in so many.
const ALLOWANCE: Duration = Duration::from_millis(400);
const SHARE: u32 = 200;
/// On the fuzzer's own core, only new crashes get the allowance. All else first saves up this much.
const DEPOSIT: Duration = Duration::from_millis(150);
const PAUSE: Duration = Duration::from_millis(250);
/// Listing the folders takes at most one part of the time in so many.
const LISTING_SHARE: u32 = 500;
/// How long a stopping fuzzer waits for it.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(2);
const BRIEF_RUN: Duration = Duration::from_secs(60);
/// The fuzzer has shown that a saved hang is one, so it only has to be found in its loop.
const TIME_TO_LOCATE: Duration = Duration::from_millis(250);
/// In seconds.
const LAG_OF_PROGRESS: f64 = 1.0;
const MOST_REMEMBERED: usize = 1 << 16;

/// The most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Unchecked,
    Crash,
    Hang,
    Entry,
    /// Of an earlier run, which has probably examined it.
    OldCrash,
    OldHang,
}

impl Task {
    const ALL: [Self; 6] =
        [Self::Unchecked, Self::Crash, Self::Hang, Self::Entry, Self::OldCrash, Self::OldHang];

    /// Hangs are slow to examine, and must not hold up the news of a crash or a leak.
    fn account(self) -> usize {
        match self {
            Self::Crash | Self::OldCrash => 0,
            Self::Unchecked | Self::Hang | Self::OldHang => 1,
            Self::Entry => 2,
        }
    }
}

/// The fuzzing thread's side.
pub(super) struct Inspection {
    /// Sites that a saved input has triggered, each with the kind and that input.
    pub triggers: Receiver<(SiteId, String, Vec<u8>)>,
    /// Hashes of the latest inputs that crashed at a site, which need no look.
    explained: Arc<Mutex<HashSet<u64>>>,
    pub thread: Background,
}

struct Inspector {
    folder: InstanceFolder,
    examiner: Examiner,
    symbols: Symbols,
    groups: Groups,
    list: FaultList,
    saved: Option<FaultList>,
    waiting: BTreeSet<(Task, PathBuf)>,
    /// Hashes of paths.
    listed: HashSet<u64>,
    next_listing: Instant,
    started: Instant,
    /// An earlier run has examined this same build.
    goes_on: bool,
    /// By account.
    spent: [Duration; 3],
    explained: Arc<Mutex<HashSet<u64>>>,
    triggers: Sender<(SiteId, String, Vec<u8>)>,
}

impl Inspection {
    pub fn start(
        folder: &InstanceFolder,
        runner: &Runner,
        build: u64,
        state: &Arc<SharedState>,
    ) -> Result<Self> {
        let (sender, triggers) = mpsc::channel();
        let explained = Arc::<Mutex<HashSet<u64>>>::default();
        let mut inspector = Inspector {
            folder: folder.clone(),
            examiner: Examiner::new(runner.with_own_clock()),
            symbols: Symbols::default(),
            groups: Groups::new(GroupBy::Site),
            list: FaultList::resume(folder, Trigger::build_of(build)),
            saved: None,
            waiting: BTreeSet::new(),
            listed: HashSet::new(),
            next_listing: Instant::now(),
            started: Instant::now(),
            goes_on: FaultList::of(folder).build == Trigger::build_of(build),
            spent: Default::default(),
            explained: Arc::clone(&explained),
            triggers: sender,
        };
        let deadline = Cell::new(None);
        let thread = Background::start(
            "bayzzer-inspect",
            Load::StartsProcesses,
            state,
            move |state, is_stopping| {
                let give_up = || {
                    if is_stopping() && deadline.get().is_none() {
                        deadline.set(Some(Instant::now() + PATIENCE_AT_EXIT));
                    }
                    deadline.get().is_some_and(|deadline| Instant::now() > deadline)
                };
                let outcome = match is_stopping() {
                    true => inspector.finish(&give_up),
                    false if state.is_fuzzing.load(Relaxed) => inspector.step(&give_up),
                    false => Ok(PAUSE),
                };
                outcome.unwrap_or_else(|error| {
                    *state.problem.lock() = Some(error);
                    PAUSE
                })
            },
        )?;
        Ok(Self { triggers, explained, thread })
    }

    pub fn explain(&self, input: &[u8]) {
        let mut explained = self.explained.lock();
        if explained.len() >= MOST_REMEMBERED {
            explained.clear();
        }
        explained.insert(xxh64(input, 0));
    }
}

impl Inspector {
    fn step(&mut self, give_up: &dyn Fn() -> bool) -> Result<Duration> {
        if Instant::now() >= self.next_listing {
            self.look_for_inputs();
        }
        let (earned, is_crowded) = (self.started.elapsed() / SHARE, is_on_fuzzers_core());
        let is_due = |&task: &Task| {
            let allowed = match is_crowded && task != Task::Crash {
                true => earned.saturating_sub(DEPOSIT),
                false => earned + ALLOWANCE,
            };
            self.spent[task.account()] < allowed && self.waiting_for(task).next().is_some()
        };
        let due = Task::ALL.into_iter().find(is_due);
        if let Some(task) = due {
            let before = self.examiner.runner.processor_time();
            let outcome = self.examine_next(task, give_up);
            self.spent[task.account()] += self.examiner.runner.processor_time() - before;
            outcome?;
        }
        self.save()?;
        Ok(if due.is_some() { Duration::ZERO } else { PAUSE })
    }

    fn waiting_for(&self, task: Task) -> impl Iterator<Item = &PathBuf> {
        let from_first = self.waiting.range((task, PathBuf::new())..);
        from_first.take_while(move |(each, _)| *each == task).map(|(_, path)| path)
    }

    /// A long queue is left to `bayzzer report`. After a short run that went on from another, so are
    /// old inputs and further hangs, or each of a project's turns would end with a wait for them.
    fn finish(&mut self, give_up: &dyn Fn() -> bool) -> Result<Duration> {
        self.look_for_inputs();
        let is_brief = self.goes_on && self.started.elapsed() < BRIEF_RUN;
        let lists_hang = self.list.faults.iter().any(|fault| fault.category == Category::Hang);
        let is_wanted = |task: Task, waiting: usize| match task {
            Task::Crash => true,
            Task::Unchecked | Task::Hang => !(is_brief && lists_hang),
            Task::Entry => waiting <= 2 * BATCH,
            Task::OldCrash | Task::OldHang => !is_brief && waiting <= 2 * BATCH,
        };
        for task in Task::ALL {
            while self.waiting_for(task).next().is_some()
                && is_wanted(task, self.waiting.len())
                && !give_up()
            {
                self.examine_next(task, give_up)?;
            }
        }
        self.save().map(|()| Duration::ZERO)
    }

    fn look_for_inputs(&mut self) {
        let started = Instant::now();
        for saved in [Saved::Crash, Saved::Hang, Saved::Entry] {
            for path in AflFolder(self.folder.afl_folder()).inputs(saved) {
                if !self.listed.insert(xxh64(path.as_os_str().as_bytes(), 0)) {
                    continue;
                }
                let is_current =
                    path.parent().is_some_and(|each| each.ends_with(saved.folder_name()));
                let task = match (saved, is_current) {
                    (Saved::Hang, _) if AflFolder::is_unchecked(&path) => Task::Unchecked,
                    (Saved::Crash, true) if self.is_explained(&path) => continue,
                    (Saved::Crash, true) => Task::Crash,
                    (Saved::Crash, false) => Task::OldCrash,
                    (Saved::Hang, true) => Task::Hang,
                    (Saved::Hang, false) => Task::OldHang,
                    (Saved::Entry, _) => Task::Entry,
                };
                self.waiting.insert((task, path));
            }
        }
        self.next_listing = started + (started.elapsed() * LISTING_SHARE).max(PAUSE);
    }

    fn read(&self, path: &Path) -> Vec<u8> {
        files::read_start(path, self.examiner.runner.record.longest_input).unwrap_or_default()
    }

    fn is_explained(&self, path: &Path) -> bool {
        let hash = xxh64(&self.read(path), 0);
        self.explained.lock().contains(&hash)
    }

    fn examine_next(&mut self, task: Task, give_up: &dyn Fn() -> bool) -> Result<()> {
        let most =
            if task == Task::Entry && self.examiner.runner.record.takes_many() { BATCH } else { 1 };
        let paths: Vec<_> = self.waiting_for(task).take(most).cloned().collect();
        let inputs: Vec<_> = paths.iter().map(|path| self.read(path)).collect();
        let verdicts = self.verdicts(task, &inputs, give_up);
        if give_up() {
            return Ok(());
        }
        let mut outcome = Ok(());
        for ((path, input), verdict) in paths.into_iter().zip(inputs).zip(verdicts) {
            self.list.unchecked = verdict.as_ref().err().map(|error| error.cause.clone());
            if let Ok(verdict) = verdict {
                outcome = outcome.and(self.take_in(task, &path, &input, verdict));
            }
            self.waiting.remove(&(task, path));
        }
        outcome
    }

    fn verdicts(
        &self,
        task: Task,
        inputs: &[Vec<u8>],
        give_up: &dyn Fn() -> bool,
    ) -> Vec<Result<Verdict>> {
        let (examiner, first) = (&self.examiner, &inputs[0]);
        let hang_limit = examiner.hang_limit(give_up);
        let start_time = hang_limit - examiner.runner.record.hang_limit;
        vec![match task {
            Task::Entry => {
                let inputs: Vec<_> = inputs.iter().map(Vec::as_slice).collect();
                return examiner.search(&inputs, true, None, give_up);
            }
            Task::Crash | Task::OldCrash => {
                let tries = if task == Task::Crash { USUAL_TRIES } else { 1 };
                examiner.crash(first, tries, examiner.crash_limit(), give_up)
            }
            Task::Hang => examiner.locate_hang(first, start_time + TIME_TO_LOCATE, give_up),
            Task::Unchecked | Task::OldHang => examiner.plain(first, hang_limit, give_up),
        }]
    }

    fn take_in(&mut self, task: Task, path: &Path, input: &[u8], verdict: Verdict) -> Result<()> {
        let has_passed = match &verdict {
            Verdict::Faulty(sightings) => sightings[0].is_unsteady,
            other => matches!(other, Verdict::Clean(_)),
        };
        if task == Task::Crash && has_passed {
            Unrepeated::add(&self.folder, [input]);
        }
        let sightings = match verdict {
            Verdict::Faulty(sightings) => sightings,
            _ => Vec::new(),
        };
        self.list.unrepeated += usize::from(task == Task::Crash && sightings.is_empty());
        if task == Task::Unchecked {
            let saved = sightings.first().and_then(|first| match first.category {
                Category::Crash => Some(Saved::Crash),
                Category::Hang => Some(Saved::Hang),
                Category::Leak | Category::Memory => None,
            });
            let settled = AflFolder(self.folder.afl_folder()).settle(path, saved)?;
            self.listed.extend(settled.map(|path| xxh64(path.as_os_str().as_bytes(), 0)));
        }
        sightings.into_iter().try_for_each(|sighting| self.note(task, sighting, path, input))
    }

    fn note(&mut self, task: Task, sighting: Sighting, path: &Path, input: &[u8]) -> Result<()> {
        if let Some((site, kind)) = sighting.symptom.trigger.clone() {
            let _ = self.triggers.send((site, kind, input.to_vec()));
            return Ok(());
        }
        let started = Instant::now();
        self.symbols.look_up(sighting.symptom.addresses());
        self.spent[task.account()] += started.elapsed();
        let diagnosis = Diagnosis::of(&sighting, &self.symbols);
        let fault = diagnosis.fault.clone();
        let mut record = FaultRecord {
            stack: fault.lines(),
            category: sighting.category,
            kind: fault.kind,
            detail: fault.detail,
            function: fault.place.function,
            file: fault.place.file,
            line: fault.place.line,
            seconds: AflFolder::time_of(path),
            input: String::new(),
            options: sighting.options,
            other_program: sighting.other_program,
        };
        if self.groups.add(diagnosis) && !self.list.faults.iter().any(|each| each.is_like(&record))
        {
            // AFL++'s clock goes on in a pause, and ours does not.
            let age = self.folder.progress().map_or(f64::INFINITY, |progress| progress.seconds);
            record.seconds = record.seconds.map(|time| time.min(age + LAG_OF_PROGRESS));
            record.input = FaultList::keep_input(&self.folder, input)?;
            self.list.faults.push(record);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.list.unexamined = self.waiting.len();
        if self.saved.as_ref() != Some(&self.list) {
            self.list.save(&self.folder)?;
            self.saved = Some(self.list.clone());
        }
        Ok(())
    }
}
