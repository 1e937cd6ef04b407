//! Asks the task whose turn it is for a batch, and passes on what came of it.

use super::{
    Agreement, Batch, Claim, Ending, Find, Mechanism, Origin, Outcome, Queue, Role, SeedId, Shares,
    SiteEvent, Survivor, Tally, Verdict, Watch, Work, World, YieldStats,
    draw::HEAD_START,
    repeats::Repeats,
    task::{Borrow, News, Task},
};
use crate::program::SiteId;
use std::{any::Any, time::Duration};

/// One mutant's blocks are read so often, to estimate how much each site runs.
const SAMPLING_PAUSE: Duration = Duration::from_millis(10);
const WEIGHING_PAUSE: Duration = Duration::from_millis(500);
const LEARNING_PAUSE: Duration = Duration::from_millis(100);
/// Each pause is longer for each target, so that a large program spends as little on these.
const SAMPLING_FOR_EACH: Duration = Duration::from_nanos(100);
const WEIGHING_FOR_EACH: Duration = Duration::from_micros(10);
/// While inference is catching up, it is asked again after this part of the pause.
const RETRIES: u32 = 25;

pub struct Engine {
    pub world: World,
    pub tally: Tally,
    tasks: Vec<Box<dyn Task>>,
    shares: Shares,
    /// Whose batch is out.
    giver: usize,
    /// The executions since the last sample.
    unsampled: u64,
    next_sample: Duration,
    next_weighing: Duration,
    next_telling: Duration,
    /// By seed, and by tactic.
    repeats: (Repeats<SeedId>, Repeats<usize>),
    next_learning: Duration,
    /// Since the last call of [`Self::take_finds`].
    finds: Vec<(Finder, Find)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finder {
    Task,
    /// Its queue lags behind the corpus, so most of its new entries are no finds.
    Afl,
}

impl Engine {
    pub fn new(world: World, tasks: Vec<Box<dyn Task>>) -> Self {
        Self {
            shares: Shares::new(tasks.len(), world.config.has(Mechanism::Yields)),
            unsampled: 0,
            world,
            tally: Tally::default(),
            tasks,
            giver: 0,
            next_sample: Duration::ZERO,
            next_weighing: Duration::ZERO,
            next_telling: Duration::ZERO,
            repeats: Default::default(),
            next_learning: Duration::ZERO,
            finds: Vec::new(),
        }
    }

    /// Says whether any task has filled the batch. Its outcome must be observed before the next.
    pub fn propose(&mut self, now: Duration, batch: &mut Batch) -> bool {
        self.world.now = now;
        self.keep_time();
        for (account, task) in self.tasks.iter().enumerate() {
            self.shares.set(account, task.worth(&self.world));
        }
        batch.truncate(0);
        while let Some(giver) = self.shares.richest() {
            batch.watch = Watch::Nothing;
            self.tasks[giver].propose(&mut self.world, batch);
            if !batch.is_empty() {
                batch.origins.iter_mut().for_each(|origin| _ = origin.task.get_or_insert(giver));
                self.giver = giver;
                self.take_sample(batch);
                return true;
            }
            self.shares.pass(giver);
        }
        self.spread_news();
        false
    }

    pub fn observe(&mut self, batch: &Batch, outcome: &mut Outcome) {
        for index in 0..outcome.runs.len() {
            let (origin, run) = (batch.origins[index], &outcome.runs[index]);
            self.charge(origin, run.cost, matches!(run.ending, Ending::Crashed(_)));
            if let Ending::Crashed(place) = run.ending {
                self.count_crash(place, origin);
            }
            if let Some((find, seed)) = self.world.sift(batch, outcome, index) {
                self.credit(origin, find);
                outcome.runs[index].seed = Some(seed);
            }
        }
        if batch.watch == Watch::Blocks {
            self.count_sample(batch, outcome);
        }
        self.tasks[self.giver].observe(&mut self.world, batch, outcome);
        // Where AFL++ runs the batch, its queueing is all that shows new coverage.
        let queued = outcome.runs.iter().filter(|run| run.is_queued).count() as u64;
        self.tally.counters.discoveries += queued;
        for find in self.world.sieve.afls_finds.drain(..) {
            self.tally.counters.discoveries += u64::from(find == Find::Edge);
            self.finds.push((Finder::Afl, find));
        }
        self.spend(self.giver, outcome.cost());
        self.spread_news();
    }

    /// Takes in an entry of AFL++'s queue, or an input that an earlier run kept.
    pub fn adopt(&mut self, bytes: &[u8], role: Role, origin: Origin, is_given: bool) -> SeedId {
        let seed = self.world.corpus.add(bytes, role, origin, Duration::ZERO);
        self.world.corpus[seed].is_given = is_given;
        self.tell(News::Adopted(seed));
        seed
    }

    /// Positive feedback counts at once, whether or not the site was a target.
    pub fn triggered(&mut self, site: SiteId, input: Option<&[u8]>) {
        let world = &mut self.world;
        let is_new = world.knowledge.evidence(site) != Some(true);
        if let Some(&score) = world.targets.scores().get(&site).filter(|_| is_new) {
            world.attention.renew(score);
        }
        world.knowledge.learn(site, SiteEvent::Triggered);
        world.knowledge.update();
        let add = |input| world.corpus.add(input, Role::Private, Origin::default(), Duration::ZERO);
        let seed = input.filter(|input| !input.is_empty()).map(add);
        self.tell(News::Triggered { site, seed, is_new });
    }

    /// Counts one run.
    pub fn charge(&mut self, origin: Origin, cost: Duration, has_crashed: bool) {
        let (seconds, crashes) = (cost.as_secs_f64(), has_crashed.into());
        let stats = YieldStats { seconds, executions: 1, crashes, ..YieldStats::default() };
        self.tally.add(origin, self.world.stage, stats);
        self.unsampled += 1;
        if let Some((tactic, parent)) = origin.tactic.zip(origin.parent) {
            self.world.editor.spend(tactic, cost);
            let seed = &mut self.world.corpus[parent];
            (seed.spent, seed.mutants) = (seed.spent + cost, seed.mutants.saturating_add(1));
        }
    }

    pub fn credit(&mut self, origin: Origin, find: Find) {
        let triggers = u64::from(find == Find::Trigger);
        let stats = YieldStats { entries: 1 - triggers, triggers, ..YieldStats::default() };
        self.tally.add(origin, self.world.stage, stats);
        // An edge that another harness's input takes is no news to the project.
        let is_own_edge = find == Find::Edge && origin.work != Some(Work::Importing);
        self.tally.counters.discoveries += u64::from(is_own_edge || find == Find::Trigger);
        self.reward(origin, find);
    }

    /// What has been found since the last call.
    pub fn take_finds(&mut self) -> impl Iterator<Item = (Finder, Find)> {
        self.finds.drain(..)
    }

    /// It must then be settled.
    pub fn take_survivor(&mut self, queue: Queue) -> Option<Survivor> {
        self.world.sieve.survivors.take(queue)
    }

    pub fn settle(&mut self, survivor: &Survivor, verdict: Verdict) {
        self.world.settle(survivor, verdict);
    }

    pub fn agreement(&self) -> Agreement {
        self.world.sieve.agreement
    }

    /// Inputs run in another way from now on, so what was held against the last one is dropped.
    pub fn change_executor(&mut self) {
        self.world.sieve.agreement = Agreement::default();
        self.tell(News::ExecutorChanged);
    }

    /// Ends all work. Returns the survivors that AFL++ has not had, the most useful first, each on
    /// the understanding that the earlier ones are kept.
    pub fn stop(&mut self) -> Vec<Survivor> {
        self.tell(News::Stopping);
        self.world.targets.tell_effort(&mut *self.world.knowledge);
        let mut left = Vec::new();
        for queue in [Queue::FirstCrashes, Queue::Edges, Queue::Rest, Queue::Slow] {
            while let Some(survivor) = self.take_survivor(queue) {
                if let Claim::Features { lacking, .. } = &survivor.claim {
                    self.world.sieve.survivors.note_queued(lacking);
                }
                left.push(survivor);
            }
        }
        left
    }

    pub fn task<Wanted: Task>(&mut self) -> Option<&mut Wanted> {
        self.tasks.iter_mut().find_map(|task| (&mut **task as &mut dyn Any).downcast_mut())
    }

    /// AFL++ took so long to make the mutants that it has lent.
    pub fn charge_for_loans(&mut self, time: Duration) {
        let is_borrow = |task: &dyn Task| (task as &dyn Any).is::<Borrow>();
        if let Some(account) = self.tasks.iter().position(|task| is_borrow(&**task)) {
            self.spend(account, time);
        }
    }

    /// A trigger's mutants crash whatever is done to them.
    fn count_crash(&mut self, place: u64, origin: Origin) {
        if let Some((seed, tactic)) = origin.parent.zip(origin.tactic)
            && self.world.corpus[seed].role != Role::Private
            && self.world.config.has(Mechanism::Yields)
        {
            self.repeats.0.count(place, seed);
            self.repeats.1.count(place, tactic as usize);
        }
    }

    fn learn_from_repeats(&mut self) {
        let (world, (by_seed, by_tactic)) = (&mut self.world, &self.repeats);
        let seconds = |seed| f64::from(world.corpus[seed].spent.as_secs_f32() + HEAD_START);
        for (seed, points) in by_seed.points(seconds) {
            world.corpus[seed].crash_points = points as f32;
        }
        world.editor.learn_from(by_tactic);
        self.next_learning = world.now + LEARNING_PAUSE + WEIGHING_FOR_EACH * by_seed.size() as u32;
    }

    fn reward(&mut self, origin: Origin, find: Find) {
        let Some(task) = origin.task else { return };
        self.shares.credit(task, find);
        self.finds.push((Finder::Task, find));
        origin.tactic.inspect(|&tactic| self.world.editor.credit(tactic, find));
    }

    fn spend(&mut self, account: usize, time: Duration) {
        self.shares.spend(account, time);
        let (was_aiming, turn) = (self.world.is_aiming(), self.world.round_length());
        self.world.attention.spend(time, turn);
        if self.world.is_aiming() != was_aiming && !self.world.targets.scores().is_empty() {
            self.next_weighing = self.world.now;
        }
    }

    fn keep_time(&mut self) {
        if self.world.now >= self.next_learning {
            self.learn_from_repeats();
        }
        let world = &mut self.world;
        if world.now >= self.next_telling {
            world.targets.tell_effort(&mut *world.knowledge);
            self.next_telling = world.now + world.round_length();
        }
        let pause = WEIGHING_PAUSE + WEIGHING_FOR_EACH * world.targets.site_count() as u32;
        let wait = if world.are_weights_current { pause } else { pause / RETRIES };
        if world.now >= self.next_weighing || world.now + pause >= self.next_weighing + wait {
            self.next_weighing = world.now + pause;
            let has_weights = world.config.policy.has_targets() && world.reweigh();
            self.tell(News::Tick { has_new_weights: has_weights });
        }
    }

    fn take_sample(&mut self, batch: &mut Batch) {
        let is_spare = matches!(batch.watch, Watch::Nothing | Watch::Through(_));
        let is_blind = is_spare && batch.origins[0].tactic.is_some();
        if is_blind && self.world.now >= self.next_sample {
            let targets = self.world.targets.site_count() as u32;
            self.next_sample = self.world.now + SAMPLING_PAUSE + SAMPLING_FOR_EACH * targets;
            batch.truncate(1);
            batch.watch = Watch::Blocks;
        }
    }

    fn count_sample(&mut self, batch: &Batch, outcome: &Outcome) {
        let (world, run) = (&mut self.world, &outcome.runs[0]);
        let executions = std::mem::take(&mut self.unsampled);
        let targets = world.targets.all_in(&outcome.readings.coverage);
        let unreached = targets.iter().filter(|&&target| world.targets.count(target, executions));
        let is_sound = run.ending == Ending::Finished && run.seed.is_none();
        // Until then, what its seed reaches is not known.
        let is_early = batch.origins[0].parent.is_some_and(|seed| world.corpus[seed].awaits_survey);
        if unreached.count() > 0 && is_sound && !is_early && !world.is_slow(run) {
            world.keep(batch.input(0), batch.origins[0], run.time);
        }
        world.news.push(News::Sampled { targets, executions });
    }

    fn tell(&mut self, news: News) {
        self.world.news.push(news);
        self.spread_news();
    }

    fn spread_news(&mut self) {
        while !self.world.news.is_empty() {
            for news in std::mem::take(&mut self.world.news) {
                if let News::Surveyed(survey) = &news
                    && survey.is_first
                {
                    self.credit_first(survey.seed);
                }
                self.tasks.iter_mut().for_each(|task| task.hear(&mut self.world, &news));
            }
        }
    }

    /// The seed is the first to reach some site.
    fn credit_first(&mut self, id: SeedId) {
        let origin = self.world.corpus[id].origin;
        if origin.work.is_some() {
            let stats = YieldStats { firsts: 1, ..YieldStats::default() };
            self.tally.add(origin, self.world.stage, stats);
            self.reward(origin, Find::Edge);
        }
        if self.world.targets.scores().keys().any(|&each| self.world.is_fresh_finding(each)) {
            self.world.are_weights_current &= self.world.has_fresh_finding;
        }
    }
}
