//! Writes down how an instance is doing, for `bayzzer status` and for its next run.

use super::{seed_files::SeedFiles, turner::Turner};
use crate::{
    campaign::{SharedKnowledge, SharedState},
    error::{Error, Result, notify},
    schedule::{Approach, Scheduler},
    store::{ClosestInput, InstanceFolder, Moment, Notes, Obstacle, Progress, SiteWork},
};
use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

const SHORTEST_GAP: Duration = Duration::from_millis(500);
/// The history gains a moment when the age has grown by this fraction, so it grows with its
/// logarithm; and at each change of stage, but at most ten times as often.
const MOMENTS_IN_AGE: u32 = 100;
/// The notes take at most this fraction of the time.
const NOTES_PAUSE_FACTOR: u32 = 500;
const BACKUP_GAP: Duration = Duration::from_secs(60);

pub(super) struct Recorder {
    pub progress: Progress,
    pub site_work: SiteWork,
    folder: InstanceFolder,
    state: Arc<SharedState>,
    flag_keys: Vec<u64>,
    earlier_rounds: u64,
    last_moment: Option<Moment>,
    /// The causes that have been shown, each without the file that it names.
    shown: HashSet<String>,
    /// These two are ages.
    next_notes: Duration,
    next_backup: Duration,
}

impl Recorder {
    pub fn new(
        progress: Progress,
        folder: InstanceFolder,
        state: Arc<SharedState>,
        flag_keys: Vec<u64>,
        build: u64,
    ) -> Self {
        Self {
            site_work: SiteWork::of(&folder, build),
            earlier_rounds: progress.counters.rounds,
            progress,
            folder,
            state,
            flag_keys,
            last_moment: None,
            shown: HashSet::new(),
            next_notes: Duration::ZERO,
            next_backup: Duration::ZERO,
        }
    }

    /// The `last` record of a run leaves nothing out.
    pub fn record(
        &mut self,
        scheduler: &mut Scheduler<SharedKnowledge>,
        seeds: &SeedFiles,
        turner: &Turner,
        age: Duration,
        last: bool,
    ) -> Result<()> {
        self.progress.stage = scheduler.stage();
        self.progress.seconds = age.as_secs_f64();
        self.progress.counters.rounds = self.earlier_rounds + scheduler.rounds();
        self.progress.counters.inferences = self.state.inferences.load(Relaxed);
        let analysis = self.state.analysis.load(Relaxed);
        let is_refined = std::mem::replace(&mut self.progress.analysis, analysis) != analysis;
        if last || is_refined || age >= self.next_notes {
            let started = Instant::now();
            self.folder.save_notes(&self.notes(scheduler, seeds))?;
            self.note_obstacles(scheduler, turner);
            self.save_site_work(scheduler, seeds)?;
            self.next_notes = age + (started.elapsed() * NOTES_PAUSE_FACTOR).max(SHORTEST_GAP);
        }
        self.folder.save_progress(&self.progress)?;
        if last || age >= self.next_backup {
            self.folder.back_up_progress(&self.progress)?;
            self.next_backup = age + BACKUP_GAP;
        }
        if last || self.is_moment_due(age) { self.add_moment() } else { Ok(()) }
    }

    /// Shows a failure once on stderr, and in `bayzzer status`, since AFL++ redraws the screen.
    pub fn report(&mut self, error: Error) {
        if self.shown.insert(error.cause.rsplit(": ").next().unwrap_or_default().to_owned()) {
            self.progress.problem = Some(error.to_string());
            notify(error);
            let _ = self.folder.save_progress(&self.progress);
        }
    }

    fn is_moment_due(&self, age: Duration) -> bool {
        self.last_moment.is_none_or(|last| {
            let gap = (age / MOMENTS_IN_AGE).max(SHORTEST_GAP).as_secs_f64();
            let waited = self.progress.seconds - last.seconds;
            waited >= if last.stage == self.progress.stage { gap } else { gap / 10.0 }
        })
    }

    fn add_moment(&mut self) -> Result<()> {
        let Progress { seconds, stage, counters, .. } = self.progress;
        let mut moment =
            Moment { seconds, stage, executions: counters.executions, reached: 0, triggered: 0 };
        let board = self.state.board();
        for site in board.progress().take(board.shape().sites) {
            moment.reached += usize::from(site.reached);
            moment.triggered += usize::from(site.triggered);
        }
        self.last_moment = Some(moment);
        self.folder.add_to_history(moment)
    }

    /// An earlier run's stand until this one has scouted.
    fn note_obstacles(&mut self, scheduler: &mut Scheduler<SharedKnowledge>, turner: &Turner) {
        let obstacle = |way| {
            let logged = turner.obstacle(way);
            let compared = logged.and_then(|logged| logged.operands.written());
            Obstacle { way, line: logged.map_or(0, |logged| logged.line), compared }
        };
        let ways = scheduler.ways_to_flags();
        if !ways.is_empty() {
            self.site_work.obstacles = ways.into_iter().map(obstacle).collect();
        }
    }

    /// An earlier run's closest inputs stand for as long as they are kept, or until this run comes closer.
    fn save_site_work(
        &mut self,
        scheduler: &mut Scheduler<SharedKnowledge>,
        seeds: &SeedFiles,
    ) -> Result<()> {
        let closest = |Approach { bound, headroom, seed, varies }| {
            let path = seeds.path(seed).strip_prefix(self.folder.path()).ok()?.into();
            Some(ClosestInput { bound, headroom, varies, path })
        };
        let mut all: BTreeMap<_, _> =
            scheduler.approaches().filter_map(closest).map(|each| (each.bound, each)).collect();
        for mut earlier in std::mem::take(&mut self.site_work.closest) {
            let now = all.get(&earlier.bound);
            earlier.varies |= now.is_some_and(|now| now.varies);
            let stands = |now: &ClosestInput| {
                now.path != earlier.path && now.headroom.room >= earlier.headroom.room
            };
            if now.is_none_or(stands) && self.folder.path().join(&earlier.path).exists() {
                all.insert(earlier.bound, earlier);
            }
        }
        self.site_work.closest = all.into_values().collect();
        self.site_work.save(&self.folder)
    }

    fn notes(&self, scheduler: &mut Scheduler<SharedKnowledge>, seeds: &SeedFiles) -> Notes {
        let states = scheduler.director().map_or(&[][..], |director| director.states());
        Notes {
            analysis: self.progress.analysis,
            flags: self.flag_keys.iter().copied().zip(states.iter().copied()).collect(),
            seeds: seeds.names(),
            by_site: scheduler.targets().states().iter().map(|state| state.seed()).collect(),
            by_function: scheduler.function_seeds().collect(),
        }
    }
}
