//! Fuzzes the harnesses of a folder in turns. Only those whose turn it is have a process.

use super::{
    Campaign, Harness, Wish,
    campaign::Launcher,
    harnesses_in, instance_folder,
    member::Member,
    novelty::Novelty,
    rota::{self, Claim},
    supervisor::Supervisor,
};
use crate::{
    campaign::Outlook,
    error::{Error, IoContext, Result, notify, printable},
    files,
    store::{InstanceFolder, Roster},
    toolchain::Installation,
};
use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    path::Path,
    time::{Duration, Instant},
};

/// A turn that is over goes on for so long, if no other harness has a better claim.
const EXTENSION: Duration = Duration::from_secs(1);
/// The running harnesses are looked at so often, or as takes this part of the time.
const LOOKING_PAUSE: Duration = Duration::from_millis(250);
const PAUSE_FACTOR: u32 = 200;
const SAVING_PAUSE: Duration = Duration::from_secs(2);
/// For the analysis, and for AFL++ to run a whole queue.
const TIME_TO_START: Duration = Duration::from_secs(1800);
/// The instances of a launcher that was killed take a moment to end.
const TIME_TO_END: Duration = Duration::from_secs(15);

pub struct Project {
    /// Its target is the folder.
    whole: Campaign,
    pub harnesses: Vec<Harness>,
}

/// A harness, and one of its instances.
type Key = (usize, u32);

struct Turn {
    key: Key,
    is_first: bool,
    launched: Instant,
    /// Of its instance, before this turn.
    mutants: u64,
    /// None until it has begun to fuzz.
    ends: Option<Instant>,
    is_stopping: bool,
}

struct Run<'a> {
    project: &'a Project,
    roster: Roster,
    /// These two are by harness.
    claims: Vec<Claim>,
    launchers: Vec<Option<Launcher>>,
    turns: Vec<Turn>,
    supervisor: Supervisor<Key>,
    first_turn: Duration,
    novelty: Novelty,
    next_look: Instant,
}

impl Project {
    /// It refuses all that it can before anything has been touched.
    pub fn of(whole: Campaign) -> Result<Self> {
        Installation::find()?;
        let member = Member::from_environment()?;
        member.instance_names(whole.instances)?;
        if member.has_other_tasks() {
            return Err(Error::new(
                "the tasks of a Slurm job cannot share a folder of harnesses",
                "run one task with -j, or give each task a harness",
            ));
        }
        whole.check_shares_no_file()?;
        whole.seeds.iter().try_for_each(|seeds| files::entries(seeds).map(drop))?;
        if Roster::load(&whole.out)?.is_none() && InstanceFolder::find_all(&whole.out).is_ok() {
            return Err(Error::new(
                format!("{} holds the campaign of one program", whole.out.display()),
                "give the folder of harnesses another -o",
            ));
        }
        let harnesses = harnesses_in(whole.target.as_ref(), !whole.arguments.is_empty())?;
        Ok(Self { whole, harnesses })
    }

    pub fn campaign_of(&self, harness: &Harness) -> Campaign {
        let (out, target) = (self.whole.out.join(&harness.name), harness.path.clone().into());
        Campaign { out, target, seconds: None, is_in_project: true, ..self.whole.clone() }
    }

    fn instances_of(&self, harness: usize) -> Vec<InstanceFolder> {
        let out = self.whole.out.join(&self.harnesses[harness].name);
        InstanceFolder::find_all(&out).unwrap_or_default()
    }

    /// A harness that fails is noted in the roster, and the others go on. Unless the `wish` is to
    /// stop, each has one turn, however short the time.
    pub fn run(&self, mut wish: impl FnMut() -> Wish) -> Result<()> {
        let (out, began) = (&self.whole.out, Instant::now());
        let _lock = lock(out)?;
        let time = self.whole.seconds.map(Duration::from_secs);
        let (mut run, mut next_saving) = (Run::new(self, time)?, began);
        let earlier = run.roster.seconds;
        run.roster.save(out)?;
        loop {
            let wish = if run.supervisor.is_interrupted { Wish::Stop } else { wish() };
            let is_over = wish != Wish::GoOn || time.is_some_and(|time| began.elapsed() >= time);
            if wish == Wish::Stop {
                run.supervisor.stop(|_| true);
            } else {
                run.look_at_the_running();
                run.review_turns(is_over);
                run.fill_cores(is_over);
            }
            run.roster.seconds = earlier + began.elapsed().as_secs_f64();
            if run.supervisor.is_empty() {
                return run.roster.save(out);
            }
            if Instant::now() >= next_saving {
                // A full disk must not end the fuzzing.
                let _ = run.roster.save(out);
                next_saving = Instant::now() + SAVING_PAUSE;
            }
            for (key, outcome) in run.supervisor.wait() {
                run.end_turn(key, outcome);
            }
        }
    }
}

impl<'a> Run<'a> {
    fn new(project: &'a Project, time: Option<Duration>) -> Result<Self> {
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
        let mut run = Self {
            novelty: Novelty::new(&instances),
            next_look: Instant::now(),
            project,
            roster,
            claims: vec![Claim::default(); count],
            launchers: project.harnesses.iter().map(|_| None).collect(),
            turns: Vec::new(),
            supervisor: Supervisor::new()?,
            first_turn: rota::first_turn(even_share),
        };
        (0..count).for_each(|harness| run.look_at(harness));
        Ok(run)
    }

    fn look_at(&mut self, harness: usize) {
        let (instances, claim) = (self.project.instances_of(harness), &mut self.claims[harness]);
        claim.outlook = Outlook::of(&instances);
        claim.novelty = self.novelty.lately(harness, &instances, claim.outlook.seconds);
    }

    fn look_at_the_running(&mut self) {
        let now = Instant::now();
        if now >= self.next_look {
            for harness in BTreeSet::from_iter(self.turns.iter().map(|turn| turn.key.0)) {
                self.look_at(harness);
            }
            self.next_look = now + LOOKING_PAUSE.max(PAUSE_FACTOR * now.elapsed());
        }
    }

    fn mutants_of(&self, (harness, instance): Key) -> u64 {
        let folder = self.launchers[harness].as_ref().map(|launcher| launcher.folder(instance));
        let progress = folder.and_then(|it| InstanceFolder::find_all(&it).ok()?[0].progress().ok());
        progress.map_or(0, |progress| progress.counters.steered_executions)
    }

    fn review_turns(&mut self, is_over: bool) {
        let now = Instant::now();
        for place in 0..self.turns.len() {
            let Turn { key, is_first, launched, mutants, ends, is_stopping } = self.turns[place];
            let is_due = ends.is_some_and(|ends| now >= ends);
            if is_stopping {
                continue;
            }
            if (is_over && (is_due || !is_first)) || (is_due && self.must_yield(key)) {
                self.supervisor.stop(|each| each == key);
                self.turns[place].is_stopping = true;
            } else if is_due {
                self.turns[place].ends = Some(now + EXTENSION);
            } else if ends.is_none() && self.mutants_of(key) > mutants {
                let later = rota::later_turn(&self.claims[key.0], self.first_turn, now - launched);
                self.turns[place].ends = Some(now + if is_first { self.first_turn } else { later });
                if is_first {
                    self.roster.harnesses.insert(self.project.harnesses[key.0].name.clone(), None);
                }
            } else if ends.is_none() && now - launched > TIME_TO_START {
                self.supervisor.stop(|each| each == key);
                self.fail(key.0, Error::new("it did not begin to fuzz in time", "see its log"));
                self.turns[place].is_stopping = true;
            }
        }
    }

    /// One turn ends at a time, and a harness's main instance is its last to.
    fn must_yield(&mut self, (harness, instance): Key) -> bool {
        let is_waiting = self.claims.iter().any(|claim| !claim.has_had_a_turn);
        let goes_first = |turn: &Turn| {
            (turn.is_stopping && !is_waiting) || (turn.key.0 == harness && turn.key.1 > instance)
        };
        if self.turns.iter().any(goes_first) {
            return false;
        }
        self.look_at(harness);
        rota::best(&self.claims, Some(harness)) != Some(harness)
    }

    fn fill_cores(&mut self, is_over: bool) {
        while self.turns.len() < self.project.whole.instances as usize
            && let Some(harness) = rota::best(&self.claims, None)
            && !(is_over && self.claims[harness].has_had_a_turn)
        {
            let is_first = !std::mem::replace(&mut self.claims[harness].has_had_a_turn, true);
            let is_free =
                |&number: &u32| self.turns.iter().all(|turn| turn.key != (harness, number));
            let key = (harness, (0..).find(is_free).unwrap_or_default());
            match self.launch(key) {
                Ok(mutants) => {
                    let (launched, ends, is_stopping) = (Instant::now(), None, false);
                    self.turns.push(Turn { key, is_first, launched, mutants, ends, is_stopping });
                    self.claims[harness].running += 1;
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

    fn end_turn(&mut self, key @ (harness, _): Key, outcome: Result<()>) {
        let Some(place) = self.turns.iter().position(|turn| turn.key == key) else { return };
        let turn = self.turns.remove(place);
        self.claims[harness].running -= 1;
        self.claims[harness].is_out |= !turn.is_stopping;
        self.look_at(harness);
        outcome.unwrap_or_else(|error| self.fail(harness, error));
    }

    fn fail(&mut self, harness: usize, error: Error) {
        let name = &self.project.harnesses[harness].name;
        notify(format!("going on without {}: {error}", printable(name)));
        self.roster.harnesses.insert(name.clone(), Some(error.cause));
        self.claims[harness].is_out = true;
    }
}

fn lock(out: &Path) -> Result<File> {
    let folder = fs::create_dir_all(out).and_then(|()| File::open(out)).cannot("create", out)?;
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::new(
            format!("{} is in use by a running campaign", out.display()),
            "stop that first",
        )),
        _ => Ok(folder),
    }
}
