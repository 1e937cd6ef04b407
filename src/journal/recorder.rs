//! Writes down how an instance is doing, for `bayzzer status` and for its next run.

use super::seed_files::SeedFiles;
use crate::{
    analysis::Ranking,
    campaign::SharedState,
    error::{Error, Result, notify},
    findings::FlagId,
    papers::sastfuzz::SastFuzz,
    program::Logged,
    steer::{
        Engine, Origin, Role, Tally,
        task::{Approach, Close, Turn},
    },
    store::{ClosestInput, InstanceFolder, Moment, Notes, Obstacle, Progress, SiteWork},
};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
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

pub(crate) struct Recorder {
    pub progress: Progress,
    pub files: SeedFiles,
    site_work: SiteWork,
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
        build: u64,
    ) -> Self {
        Self {
            site_work: SiteWork::of(&folder, build),
            files: SeedFiles::new(&folder),
            earlier_rounds: progress.counters.rounds,
            progress,
            folder,
            state,
            flag_keys: Vec::new(),
            last_moment: None,
            shown: HashSet::new(),
            next_notes: Duration::ZERO,
            next_backup: Duration::ZERO,
        }
    }

    pub fn build(&self) -> u64 {
        self.site_work.build
    }

    /// Gives a new engine what earlier runs have left. Each flagged block has its key, and the one
    /// that the first release gave it.
    pub fn resume(&mut self, engine: &mut Engine, flag_keys: Vec<(u64, u64)>) {
        let Progress { counters, ref harvests, .. } = self.progress;
        let by_task = self.site_work.yields.clone();
        engine.tally = Tally { counters, harvests: harvests.clone(), by_task };
        self.files.take_over(|bytes| engine.adopt(bytes, Role::Kept, Origin::default(), false));
        if let Some(SastFuzz { director, .. }) = engine.task() {
            let earlier: HashMap<_, _> = self.folder.notes().flags.into_iter().collect();
            for (flag, (key, old_key)) in (0..).map(FlagId).zip(&flag_keys) {
                let state = earlier.get(key).or(earlier.get(old_key));
                state.inspect(|&&state| director.restore(flag, state));
            }
        }
        self.flag_keys = flag_keys.into_iter().map(|(key, _)| key).collect();
    }

    /// The `last` record of a run leaves nothing out.
    pub(super) fn record(&mut self, engine: &mut Engine, age: Duration, last: bool) -> Result<()> {
        self.progress.stage = engine.world.stage;
        self.progress.seconds = age.as_secs_f64();
        self.progress.harvests.clone_from(&engine.tally.harvests);
        self.progress.counters = engine.tally.counters;
        self.progress.counters.rounds = self.earlier_rounds + engine.world.rounds;
        self.progress.counters.inferences = self.state.inferences.load(Relaxed);
        let analysis = self.state.analysis.load(Relaxed);
        let is_refined = std::mem::replace(&mut self.progress.analysis, analysis) != analysis;
        if last || is_refined || age >= self.next_notes {
            let started = Instant::now();
            self.save_notes(engine)?;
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
        let (executions, board) = (counters.executions, self.state.board());
        let risk = board.ranking().map(|Ranking { probabilities, evidence, .. }| {
            let open = probabilities.iter().zip(evidence).filter(|&(_, it)| it != Some(true));
            open.map(|(probability, _)| probability).sum()
        });
        let (discoveries, reached, triggered) = (Some(counters.discoveries), 0, 0);
        let mut moment =
            Moment { seconds, stage, executions, reached, triggered, discoveries, risk };
        for site in board.progress().take(board.shape().sites) {
            moment.reached += usize::from(site.reached);
            moment.triggered += usize::from(site.triggered);
        }
        self.last_moment = Some(moment);
        self.folder.add_to_history(moment)
    }

    /// Each seed that they name gets a file first.
    fn save_notes(&mut self, engine: &mut Engine) -> Result<()> {
        let approaches =
            Vec::from_iter(engine.task::<Close>().iter().flat_map(|it| it.approaches()));
        let obstacles = engine.task::<Turn>().map_or(Vec::new(), |turn| turn.obstacles());
        let states =
            engine.task::<SastFuzz>().map_or(Vec::new(), |it| it.director.states().to_vec());
        let (corpus, targets) = (&engine.world.corpus, &engine.world.targets);
        let by_site: Vec<_> = targets.ids().map(|target| targets.fastest_seed(target)).collect();
        let by_function: Vec<_> = targets.function_seeds().collect();
        let mut needed: HashSet<_> =
            by_site.iter().chain(&by_function).flatten().copied().collect();
        needed.extend(approaches.iter().map(|approach| approach.seed));
        for (id, seed) in corpus.all() {
            if needed.contains(&id) {
                self.files.keep(id, &seed.bytes)?;
            }
        }
        self.files.prune(|seed| needed.contains(&seed));
        self.folder.save_notes(&Notes {
            analysis: self.progress.analysis,
            flags: self.flag_keys.iter().copied().zip(states).collect(),
            seeds: corpus.all().map(|(id, _)| self.files.name(id)).collect(),
            by_site,
            by_function,
        })?;

        // An earlier run's stand until this one has surveyed its seeds.
        if !obstacles.is_empty() {
            let obstacle = |(way, logged): (_, Option<Logged>)| {
                let compared = logged.and_then(|logged| logged.operands.written());
                Obstacle { way, line: logged.map_or(0, |logged| logged.line), compared }
            };
            self.site_work.obstacles = obstacles.into_iter().map(obstacle).collect();
        }
        self.note_closest(approaches);
        self.site_work.yields.clone_from(&engine.tally.by_task);
        self.site_work.save(&self.folder)
    }

    /// An earlier run's closest inputs stand for as long as they are kept, or until this run comes closer.
    fn note_closest(&mut self, approaches: Vec<Approach>) {
        let closest = |Approach { bound, headroom, seed, varies }| {
            let path = self.files.path(seed)?.strip_prefix(self.folder.path()).ok()?.into();
            Some(ClosestInput { bound, headroom, varies, path })
        };
        let mut all: BTreeMap<_, _> =
            approaches.into_iter().filter_map(closest).map(|each| (each.bound, each)).collect();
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
    }
}
