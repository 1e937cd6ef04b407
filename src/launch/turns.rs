//! Gives a project's harnesses their turns on the cores. After its turn, an instance pauses if it is
//! among the few most promising, and else stops.

use super::{
    Project,
    campaign::Launcher,
    instance_folder,
    novelty::Novelty,
    rota::{self, Claim, Standing},
    supervisor::Supervisor,
};
use crate::{
    campaign::{Outlook, Word},
    error::{Error, Result, notify, printable},
    files,
    store::{InstanceFolder, Roster},
};
use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

/// A turn that is over goes on for so long, if no other harness has a better claim.
const EXTENSION: Duration = Duration::from_secs(1);
/// The harnesses that have an instance are looked at so often, or as takes this part of the time.
const LOOKING_PAUSE: Duration = Duration::from_millis(250);
const PAUSE_FACTOR: u32 = 200;
/// For the analysis, and for AFL++ to run a whole queue.
const TIME_TO_START: Duration = Duration::from_secs(1800);
/// AFL++ may be in a long stage of its own.
const TIME_TO_PAUSE: Duration = Duration::from_secs(10);
/// The instances of a launcher that was killed take a moment to end.
const TIME_TO_END: Duration = Duration::from_secs(15);

/// A harness, and one of its instances.
type Key = (usize, u32);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// With the instance's mutants before that.
    Starting {
        since: Instant,
        mutants: u64,
    },
    Fuzzing {
        until: Instant,
    },
    Pausing {
        since: Instant,
    },
    /// In all other phases, it has a core.
    Paused,
    Stopping,
}

#[derive(Clone, Copy)]
struct Turn {
    key: Key,
    /// Of its harness, in this run.
    is_first: bool,
    phase: Phase,
}

pub(super) struct Turns<'a> {
    project: &'a Project,
    pub roster: Roster,
    /// These two are by harness.
    standings: Vec<Standing>,
    launchers: Vec<Option<Launcher>>,
    /// One for each instance.
    all: Vec<Turn>,
    pub supervisor: Supervisor<Key>,
    first_turn: Duration,
    novelty: Novelty,
    next_look: Instant,
}

impl<'a> Turns<'a> {
    pub fn new(project: &'a Project, time: Option<Duration>) -> Result<Self> {
        let (out, count) = (&project.whole.out, project.harnesses.len());
        let mut roster = Roster::load(out)?.unwrap_or_default();
        // The faults of one that has gone still stand, until its folder is removed.
        roster.harnesses.retain(|name, _| InstanceFolder::find_all(&out.join(name)).is_ok());
        project
            .harnesses
            .iter()
            .for_each(|it| _ = roster.harnesses.entry(it.name.clone()).or_default());
        roster.started = files::milliseconds_now();
        let even_share =
            time.map(|time| (time / count as u32).saturating_mul(project.whole.instances));
        let instances = Vec::from_iter((0..count).map(|harness| project.instances_of(harness)));
        let mut turns = Self {
            novelty: Novelty::new(&instances),
            next_look: Instant::now(),
            project,
            roster,
            standings: vec![Standing::default(); count],
            launchers: project.harnesses.iter().map(|_| None).collect(),
            all: Vec::new(),
            supervisor: Supervisor::new()?,
            first_turn: rota::first_turn(even_share),
        };
        (0..count).for_each(|harness| turns.look_at(harness));
        Ok(turns)
    }

    /// Once the time `is_over`, only first turns go on.
    pub fn review(&mut self, is_over: bool) {
        let now = Instant::now();
        let is_look_due = now >= self.next_look;
        if is_look_due {
            for harness in BTreeSet::from_iter(self.all.iter().map(|turn| turn.key.0)) {
                self.look_at(harness);
            }
            self.next_look = now + LOOKING_PAUSE.max(PAUSE_FACTOR * now.elapsed());
        }
        let paused = self.paused().count();
        for place in 0..self.all.len() {
            let phase = self.next_phase(self.all[place], now, is_over);
            self.enter(place, phase);
        }
        // One that has paused may yet grow, as SVF goes on.
        if is_look_due || self.paused().count() > paused {
            self.stop_those_not_worth_keeping();
        }
        self.fill_cores(is_over);
    }

    pub fn end(&mut self, key @ (harness, _): Key, outcome: Result<()>) {
        let Some(place) = self.all.iter().position(|turn| turn.key == key) else { return };
        self.standings[harness].is_out |= self.all.remove(place).phase != Phase::Stopping;
        self.look_at(harness);
        outcome.unwrap_or_else(|error| self.fail(harness, error));
    }

    fn look_at(&mut self, harness: usize) {
        let (instances, standing) =
            (self.project.instances_of(harness), &mut self.standings[harness]);
        standing.outlook = Outlook::of(&instances);
        standing.novelty = self.novelty.lately(harness, &instances, standing.outlook.seconds);
    }

    fn mutants_of(&self, (harness, instance): Key) -> u64 {
        let folder = self.launchers[harness].as_ref().map(|launcher| launcher.folder(instance));
        let progress = folder.and_then(|it| InstanceFolder::find_all(&it).ok()?[0].progress().ok());
        progress.map_or(0, |progress| progress.counters.steered_executions)
    }

    fn next_phase(&mut self, turn: Turn, now: Instant, is_over: bool) -> Phase {
        let Turn { key, is_first, phase } = turn;
        match phase {
            _ if is_over && !is_first => Phase::Stopping,
            Phase::Starting { since, mutants } if self.mutants_of(key) > mutants => {
                let later = rota::later_turn(&self.standings[key.0], self.first_turn, now - since);
                if is_first {
                    self.roster.harnesses.insert(self.project.harnesses[key.0].name.clone(), None);
                }
                Phase::Fuzzing { until: now + if is_first { self.first_turn } else { later } }
            }
            Phase::Starting { since, .. } if now - since > TIME_TO_START => {
                self.fail(key.0, Error::new("it did not begin to fuzz in time", "see its log"));
                Phase::Stopping
            }
            Phase::Starting { .. } | Phase::Stopping => phase,
            Phase::Fuzzing { until } if now < until => phase,
            _ if is_over => Phase::Stopping,
            Phase::Fuzzing { .. } if self.must_yield(key) => Phase::Pausing { since: now },
            Phase::Fuzzing { .. } => Phase::Fuzzing { until: now + EXTENSION },
            Phase::Pausing { since } => match self.supervisor.answer_of(key) {
                Word::Passed => Phase::Paused,
                Word::NotYet if now - since < TIME_TO_PAUSE => phase,
                _ => Phase::Stopping,
            },
            Phase::Paused => phase,
        }
    }

    /// Tells the instance, if that is news to it.
    fn enter(&mut self, place: usize, phase: Phase) {
        let key = self.all[place].key;
        match (std::mem::replace(&mut self.all[place].phase, phase), phase) {
            (_, Phase::Stopping) => self.supervisor.stop(|each| each == key),
            (Phase::Fuzzing { .. }, Phase::Pausing { .. })
            | (Phase::Paused, Phase::Fuzzing { .. }) => self.supervisor.pass_baton(key),
            _ => {}
        }
    }

    fn claims(&self) -> Vec<Claim<'_>> {
        let claim = |(harness, standing)| Claim {
            standing,
            breadth: self.novelty.breadth_of(harness),
            running: self.on_cores().filter(|turn| turn.key.0 == harness).count() as u32,
            has_paused: self.paused().any(|turn| turn.key.0 == harness),
        };
        self.standings.iter().enumerate().map(claim).collect()
    }

    fn on_cores(&self) -> impl Iterator<Item = &Turn> {
        self.all.iter().filter(|turn| turn.phase != Phase::Paused)
    }

    fn paused(&self) -> impl Iterator<Item = &Turn> {
        self.all.iter().filter(|turn| turn.phase == Phase::Paused)
    }

    /// One turn ends at a time, and a harness's main instance is its last to.
    fn must_yield(&mut self, (harness, instance): Key) -> bool {
        let is_waiting = self.standings.iter().any(|standing| !standing.has_had_a_turn);
        let goes_first = |turn: &Turn| {
            let is_ending = matches!(turn.phase, Phase::Pausing { .. } | Phase::Stopping);
            (is_ending && !is_waiting) || (turn.key.0 == harness && turn.key.1 > instance)
        };
        if self.on_cores().any(goes_first) {
            return false;
        }
        self.look_at(harness);
        rota::best(&self.claims(), Some(harness)) != Some(harness)
    }

    fn stop_those_not_worth_keeping(&mut self) {
        let weighed = |&Turn { key, .. }: &Turn| (key, key.0, self.supervisor.memory_of(key));
        let kept = rota::worth_keeping(&self.claims(), self.paused().map(weighed).collect());
        for place in 0..self.all.len() {
            if self.all[place].phase == Phase::Paused && !kept.contains(&self.all[place].key) {
                self.enter(place, Phase::Stopping);
            }
        }
    }

    fn fill_cores(&mut self, is_over: bool) {
        while self.on_cores().count() < self.project.whole.instances as usize
            && let Some(harness) = rota::best(&self.claims(), None)
            && !(is_over && self.standings[harness].has_had_a_turn)
        {
            let is_first = !std::mem::replace(&mut self.standings[harness].has_had_a_turn, true);
            let is_free = |&number: &u32| self.on_cores().all(|turn| turn.key != (harness, number));
            let (key, now) = ((harness, (0..).find(is_free).unwrap_or_default()), Instant::now());
            if let Some(place) = self.all.iter().position(|turn| turn.key == key) {
                let length =
                    rota::later_turn(&self.standings[harness], self.first_turn, Duration::ZERO);
                self.all[place].is_first = false;
                self.enter(place, Phase::Fuzzing { until: now + length });
                continue;
            }
            match self.launch(key) {
                Ok(mutants) => {
                    let phase = Phase::Starting { since: Instant::now(), mutants };
                    self.all.push(Turn { key, is_first, phase });
                }
                Err(error) => self.fail(harness, error),
            }
        }
    }

    /// Returns the instance's mutants so far.
    fn launch(&mut self, key @ (harness, number): Key) -> Result<u64> {
        let launcher = match &mut self.launchers[harness] {
            Some(launcher) => launcher,
            none => {
                let campaign = self.project.campaign_of(&self.project.harnesses[harness]);
                instance_folder::wait_until_free(&campaign.out, TIME_TO_END);
                campaign.check()?;
                none.insert(Launcher::new(campaign)?)
            }
        };
        let (instance, mutants) = (launcher.instance(number)?, self.mutants_of(key));
        self.supervisor.start(key, instance).map(|()| mutants)
    }

    fn fail(&mut self, harness: usize, error: Error) {
        let name = &self.project.harnesses[harness].name;
        notify(format!("going on without {}: {error}", printable(name)));
        self.roster.harnesses.insert(name.clone(), Some(error.cause));
        self.standings[harness].is_out = true;
    }
}
