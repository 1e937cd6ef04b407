//! The loop. It runs the engine's batches in the worker until AFL++ has something to do: run a
//! survivor, take its own turn, or, where there is no worker, run a batch's next input.

use super::{
    pauses::Pauses,
    turns::{Account, Turns},
};
use crate::{
    error::{Error, notify},
    execute::{Probes, Worker},
    journal::Journal,
    shared::Crash,
    steer::{
        Batch, Claim, Ending, Engine, Find, Origin, Outcome, Role, Run, Survivor, Verdict,
        task::Borrow,
    },
    store::{AflFolder, is_given},
};
use std::{
    env,
    path::{Path, PathBuf},
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

const SAVE_INTERVAL: Duration = Duration::from_millis(500);
/// AFL++ looks at its limits and signals only after a run. So it gets one at least this often; or,
/// on a slow program, after so many times a run's length.
const PULSE: Duration = Duration::from_millis(50);
const SLOWEST_PULSE: Duration = Duration::from_millis(400);
const RUNS_IN_A_PULSE: u32 = 100;

/// What AFL++ is to do next.
pub(super) enum Step<'a> {
    Run(&'a [u8]),
    /// Run anything harmless.
    Pulse,
    /// Go on to its own stages.
    Leave,
}

/// An input of ours that AFL++ has, with what has come of it so far.
struct Errand {
    /// None for an input of the batch.
    survivor: Option<Survivor>,
    began: Instant,
    /// Of its first run.
    time: Option<Duration>,
    has_crashed: bool,
    is_at_a_site: bool,
    entry: Option<PathBuf>,
}

pub(super) struct Steering {
    pub engine: Engine,
    pub journal: Journal,
    pub turns: Turns,
    /// Those of AFL++'s own processes.
    probes: Probes,
    worker: Option<Worker>,
    batch: Batch,
    outcome: Outcome,
    /// While AFL++ runs the batch: the entries that it has made of its runs.
    relayed: Option<Vec<Option<PathBuf>>>,
    errand: Option<Errand>,
    pauses: Pauses,
    /// AFL++'s `-E`, towards which it counts only its own runs.
    most_runs: Option<u64>,
    /// When this run began, not counting its pauses; and the time of all earlier ones.
    birth: (Instant, Duration),
    next_save: Instant,
    next_pulse: Instant,
}

impl Steering {
    /// The error says why there is no worker.
    pub fn new(
        engine: Engine,
        journal: Journal,
        probes: Probes,
        worker: Result<Worker, String>,
        turns: Turns,
        most_runs: Option<u64>,
    ) -> Self {
        let (now, batch) = (Instant::now(), Batch::new(engine.world.config.input_lengths));
        let mut steering = Self {
            birth: (now, engine.world.now),
            engine,
            journal,
            turns,
            probes,
            worker: None,
            batch,
            outcome: Outcome::default(),
            relayed: None,
            errand: None,
            pauses: Pauses::new(),
            most_runs,
            next_save: now,
            next_pulse: now,
        };
        match worker {
            Ok(worker) => steering.worker = Some(worker),
            Err(reason) => steering.give_up_worker(reason),
        }
        steering
    }

    pub fn age(&self) -> Duration {
        self.birth.1 + self.birth.0.elapsed()
    }

    /// AFL++ has started its processes, and no longer changes the environment.
    pub fn began_fuzzing(&mut self, is_post_processed: bool) {
        self.journal.lends_triggers = !is_post_processed;
        self.turns.can_lend = !is_post_processed;
        if is_post_processed {
            self.give_up_worker("another mutator post-processes each input".into());
        }
        self.journal.state.is_fuzzing.store(true, Relaxed);
        self.engine.world.has_gauges = self.probes.map.gauges().are_in_use();
    }

    pub fn next(&mut self) -> Step<'_> {
        self.settle();
        loop {
            let now = self.turns.begin(Account::Engine, &mut self.engine);
            if now >= self.next_save {
                self.save(false);
            }
            if self.pauses.is_due(now) {
                self.pause();
                return Step::Pulse;
            }
            if self.relayed.is_some() {
                self.probes.switch_on(&self.batch.watch);
                return self.send(None, now);
            }
            if let Some(survivor) = self.turns.take_survivor(&mut self.engine) {
                return self.send(Some(survivor), now);
            }
            if self.most_runs.is_some_and(|most| self.engine.tally.counters.executions >= most) {
                // Only a signal can end AFL++ from here.
                let _ = signal_hook::low_level::raise(libc::SIGINT);
                return Step::Pulse;
            }
            if self.turns.is_afls(self.engine.task().is_some_and(Borrow::take_hunger)) {
                return Step::Leave;
            }
            if now >= self.next_pulse {
                return Step::Pulse;
            }
            if !self.engine.propose(self.age(), &mut self.batch) {
                return Step::Leave;
            }
            self.run_batch(now);
        }
    }

    pub fn announce_run(&self, is_repeat: bool) {
        self.probes.map.announce_run(is_repeat);
    }

    /// AFL++ has run that input, and `is_counted` unless it is another instance's. Says whether
    /// it crashed.
    pub fn ran(&mut self, input: &[u8], time: Duration, mut is_counted: bool) -> bool {
        if self.probes.map.was_run_spared() {
            return false;
        }
        let (now, crash) = (Instant::now(), self.probes.map.take_crash(&self.probes.program));
        self.next_pulse = now + (time * RUNS_IN_A_PULSE).clamp(PULSE, SLOWEST_PULSE);
        let mut finder = Origin::default();
        if let Some(errand) = &mut self.errand {
            let index = self.outcome.runs.len();
            errand.has_crashed |= crash.is_some();
            errand.is_at_a_site |= crash.as_ref().is_some_and(|crash| crash.site.is_some());
            finder =
                errand.survivor.as_ref().map_or_else(|| self.batch.origins[index], |it| it.origin);
            if errand.time.is_none() && errand.survivor.is_none() {
                self.probes.read(&self.batch.watch, |_, _| index, &mut self.outcome.readings);
                // The engine counts it with its batch.
                is_counted = false;
            }
            errand.time.get_or_insert(time);
        }
        let has_crashed = crash.is_some();
        if is_counted {
            self.engine.charge(Origin::default(), time, has_crashed);
        }
        if let Some(Crash { site, kind }) = crash {
            self.engine.tally.counters.unattributed_crashes += u64::from(site.is_none());
            let age = self.age();
            if site.is_some_and(|site| self.journal.crashed(site, kind, input, age)) {
                self.engine.credit(finder, Find::Trigger);
                self.turns.credit_afl(Find::Trigger);
                self.next_save = now;
            }
        }
        if now >= self.next_save {
            self.save(false);
        }
        has_crashed
    }

    /// Says whether the entry is what our errand has become.
    pub fn take_entry(&mut self, file: &Path) -> bool {
        let errand = self.errand.as_mut().filter(|errand| errand.entry.is_none());
        errand.map(|errand| errand.entry = Some(file.to_owned())).is_some()
    }

    /// Takes in an entry that AFL++ has from elsewhere, or `is_its_find`.
    pub fn adopt(&mut self, file: &Path, bytes: &[u8], is_its_find: bool) {
        let origin = if is_its_find { Origin::FOUND_BY_AFL } else { Origin::default() };
        if is_its_find {
            self.engine.credit(Origin::default(), Find::Entry);
            self.turns.note_afls_entry();
        }
        let seed = self.engine.adopt(bytes, Role::Queued, origin, is_given(file));
        self.journal.recorder.files.note_entry(seed, file);
    }

    /// AFL++ is done with our last input.
    pub fn settle(&mut self) {
        let Some(Errand { survivor, began, time, has_crashed, is_at_a_site, entry }) =
            self.errand.take()
        else {
            return;
        };
        let is_queued = entry.is_some();
        if let Some(survivor) = survivor {
            self.engine.settle(&survivor, Verdict { has_crashed, is_queued });
            match (survivor.claim, entry) {
                (Claim::Features { seed, .. }, Some(file)) => {
                    self.journal.recorder.files.note_entry(seed, &file);
                }
                (_, Some(file)) => self.adopt(&file, &survivor.bytes, false),
                (Claim::Crash { is_first: true, .. }, _) if has_crashed && !is_at_a_site => {
                    self.journal.crashed_elsewhere(&survivor.bytes, self.age());
                }
                _ => {}
            }
            return;
        }
        let ending = if has_crashed { Ending::Crashed(0) } else { Ending::Finished };
        let (time, cost) = (time.unwrap_or_default(), began.elapsed());
        self.outcome.runs.push(Run { ending, time, cost, is_queued, ..Run::default() });
        self.relayed.iter_mut().for_each(|entries| entries.push(entry.clone()));
        if self.outcome.runs.len() == self.batch.len() || self.outcome.cost() > PULSE {
            self.engine.observe(&self.batch, &mut self.outcome);
            for (run, entry) in
                self.outcome.runs.iter().zip(self.relayed.take().unwrap_or_default())
            {
                if let Some((seed, file)) = run.seed.zip(entry) {
                    self.journal.recorder.files.note_entry(seed, &file);
                }
            }
        }
    }

    /// AFL++ runs nothing more, so the survivors that it has not had are put where the next run, or
    /// a replay, finds them. Says whether its queue has grown.
    pub fn stop(&mut self, afl_folder: AflFolder) -> bool {
        self.settle();
        self.worker = None;
        let (age, first) = (self.age(), afl_folder.next_entry());
        let mut number = first;
        for Survivor { bytes, claim, .. } in self.engine.stop() {
            let files = &mut self.journal.recorder.files;
            let saved = match claim {
                Claim::Features { seed, has_new_edge: true, .. } => {
                    number += 1;
                    let entry = afl_folder.add_entry(number - 1, &bytes, age);
                    entry.map(|file| files.note_entry(seed, &file))
                }
                Claim::Features { seed, .. } => files.keep(seed, &bytes),
                Claim::Crash { is_first: true, .. }
                | Claim::Crash { place: 0, .. }
                | Claim::Slow => afl_folder.add_unchecked(&bytes, age),
                Claim::Crash { .. } | Claim::Lavish => Ok(()),
            };
            saved.unwrap_or_else(|error| self.report(error));
        }
        self.save(true);
        number > first
    }

    pub fn report(&mut self, error: Error) {
        self.journal.recorder.report(error);
    }

    fn run_batch(&mut self, began: Instant) {
        if self.engine.agreement().is_broken()
            && let Some(worker) = &mut self.worker
        {
            let is_loop = env::var_os("__AFL_PERSISTENT").is_some();
            worker.take_more_care(is_loop).unwrap_or_else(|reason| self.give_up_worker(reason));
            self.engine.change_executor();
        }
        let (batch, agreement) = ((&self.batch, began), self.engine.agreement());
        let run =
            |worker: &mut Worker| worker.run(batch, agreement, &self.probes, &mut self.outcome);
        match self.worker.as_mut().map(run) {
            Some(Ok(())) => {
                self.engine.tally.counters.worker_executions += self.outcome.runs.len() as u64;
                return self.engine.observe(&self.batch, &mut self.outcome);
            }
            Some(Err(reason)) => {
                self.give_up_worker(reason);
                self.engine.change_executor();
            }
            None => {}
        }
        self.outcome.clear();
        self.relayed = Some(Vec::new());
    }

    /// Until its next turn, or a signal.
    fn pause(&mut self) {
        self.journal.recorder.progress.is_paused = true;
        self.save(false);
        let began = self.turns.begin(Account::Free, &mut self.engine);
        self.journal.recorder.progress.is_paused = !self.pauses.wait(&self.journal.state);
        self.birth.0 += began.elapsed();
    }

    fn give_up_worker(&mut self, reason: String) {
        notify(format!("inputs run through AFL++, and not in the faster worker, as {reason}"));
        self.journal.recorder.progress.without_worker = Some(reason);
        self.worker = None;
        self.turns.has_worker = false;
    }

    fn send(&mut self, survivor: Option<Survivor>, began: Instant) -> Step<'_> {
        let (time, has_crashed, is_at_a_site, entry) = Default::default();
        let errand = Errand { survivor, began, time, has_crashed, is_at_a_site, entry };
        Step::Run(match &self.errand.insert(errand).survivor {
            Some(survivor) => &survivor.bytes,
            None => self.batch.input(self.outcome.runs.len()),
        })
    }

    fn save(&mut self, is_last: bool) {
        let age = self.age();
        self.journal.save(&mut self.engine, age, is_last);
        self.next_save = Instant::now() + SAVE_INTERVAL;
    }
}
