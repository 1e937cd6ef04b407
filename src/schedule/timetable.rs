//! Divides the plugin's time between the strategies: first by stage, as in the paper's
//! Algorithm 2, and then between those of a stage by what each has found lately.

use super::{
    Find, NegativeFeedback, SeedId, Stage, Yields,
    context::Context,
    job::{Job, Outcome},
    stage::{Timeline, Work},
    strategy::{ALL, Event, MeasuredSeed, Offer, Strategy},
};
use std::{any::Any, time::Duration};

/// Yields move a strategy's share by at most this factor.
const MOST_TILT: f64 = 4.0;

struct Entry {
    strategy: Box<dyn Strategy>,
    share: f64,
    /// The time of its jobs since its stage began, divided by its share.
    spent: Duration,
}

pub(super) struct ActiveJob {
    pub job: Job,
    /// So far.
    pub outcome: Outcome,
    /// Its next mutant does not end it, as a search is under way.
    pub is_prolonged: bool,
    giver: usize,
}

pub(super) struct Timetable {
    entries: Vec<Entry>,
    yields: Yields<{ ALL.len() }>,
    /// Whose job ran last. A find is known only after its run, which may have ended the job.
    last_giver: usize,
    pub timeline: Timeline,
    pub active: Option<ActiveJob>,
    /// Some strategy does not follow FishFuzz's stages.
    pub is_on_demand: bool,
}

impl Timetable {
    pub fn new(strategies: impl Iterator<Item = Box<dyn Strategy>>, now: Duration) -> Self {
        let entries =
            strategies.map(|strategy| Entry { strategy, share: 1.0, spent: Duration::ZERO });
        let timeline = Timeline::new(now);
        Self {
            entries: entries.collect(),
            yields: Yields::default(),
            last_giver: 0,
            timeline,
            active: None,
            is_on_demand: false,
        }
    }

    pub fn strategies(&self) -> impl Iterator<Item = &dyn Strategy> {
        self.entries.iter().map(|entry| &*entry.strategy)
    }

    pub fn find<Wanted: Strategy>(&mut self) -> Option<&mut Wanted> {
        self.entries
            .iter_mut()
            .find_map(|entry| (&mut *entry.strategy as &mut dyn Any).downcast_mut())
    }

    pub fn on_seed(&mut self, seed: &MeasuredSeed, context: &mut Context) {
        self.entries.iter_mut().for_each(|entry| entry.strategy.on_seed(seed, context));
    }

    pub fn on_event(&mut self, event: Event, context: &mut Context) {
        self.entries.iter_mut().for_each(|entry| entry.strategy.on_event(event, context));
    }

    /// Whether a job for the seed is under way or planned.
    pub fn favours(&self, seed: SeedId) -> bool {
        self.active.as_ref().is_some_and(|active| active.job.seed == seed)
            || self.strategies().any(|strategy| strategy.favours(seed))
    }

    /// Sees to it that there is a job, if any strategy of the stage has one. Says whether another
    /// stage has begun; `tilt` then scales its lengths.
    pub fn advance(&mut self, tilt: impl FnOnce() -> f64, context: &mut Context) -> bool {
        let news =
            self.entries.iter_mut().filter_map(|entry| entry.strategy.has_new_plans(context));
        let news = news.reduce(|one, other| one || other);
        self.is_on_demand = news.is_some();
        match news {
            Some(has_news) => self.follow_demand(has_news, tilt, context),
            None => self.follow_timeline(tilt, context),
        }
    }

    /// The job under way has cost so much more.
    pub fn spend(&mut self, time: Duration, follows_yields: bool) {
        let Some(ActiveJob { giver, .. }) = self.active else { return };
        self.last_giver = giver;
        let entry = &mut self.entries[giver];
        entry.spent += time.div_f64(entry.share * entry.strategy.urgency());
        if let Some(merits) = self.yields.spend(giver, time).filter(|_| follows_yields) {
            for (entry, merit) in self.entries.iter_mut().zip(merits) {
                entry.share = merit.powi(2).clamp(1.0 / MOST_TILT, MOST_TILT);
            }
        }
    }

    pub fn credit(&mut self, find: Find) {
        self.yields.credit(self.last_giver, find);
    }

    /// The job under way comes back to its strategy.
    pub fn end_job(&mut self, context: &mut Context) {
        if let Some(ActiveJob { job, outcome, giver, .. }) = self.active.take() {
            self.entries[giver].strategy.on_outcome(&job, &outcome, context);
        }
    }

    pub fn end_stage(&mut self, context: &mut Context) {
        self.end_job(context);
        self.tell_stage(Event::StageEnded, context);
        context.targets.tell_effort(&mut context.knowledge);
    }

    fn follow_timeline(&mut self, tilt: impl FnOnce() -> f64, context: &mut Context) -> bool {
        let is_busy = self.active.is_some() || self.strategies().any(Strategy::is_in_round);
        let work = if is_busy { Work::Ongoing } else { Work::BetweenRounds };
        let mut next = self.timeline.next(context.now, &context.lengths, work);
        if next.is_none() && self.active.is_none() {
            match self.ask(self.timeline.stage, context) {
                Ok(job) => self.active = Some(job),
                Err(Work::Dry) => {
                    next = self.timeline.next(context.now, &context.lengths, Work::Dry)
                }
                Err(_) => {}
            }
        }
        let Some(stage) = next else { return false };
        self.enter(stage, tilt(), context);
        if stage == Stage::Exploit && context.config.negative_feedback == NegativeFeedback::Clear {
            context.knowledge.clear_failures();
        }
        context.knowledge.update();
        true
    }

    /// Exploits while there is a job for that, and explores otherwise.
    fn follow_demand(
        &mut self,
        has_news: bool,
        tilt: impl FnOnce() -> f64,
        context: &mut Context,
    ) -> bool {
        let before = self.timeline.stage;
        let is_exploiting = before == Stage::Exploit;
        if has_news || (is_exploiting && self.active.is_none()) {
            if is_exploiting {
                self.end_job(context);
            }
            let job = self.ask(Stage::Exploit, context).ok();
            let stage = if job.is_some() { Stage::Exploit } else { Stage::ExploreWithinFunctions };
            if stage != before {
                self.enter(stage, tilt(), context);
            }
            self.active = job.or(self.active.take());
        }
        if self.active.is_none() {
            self.active = self.ask(self.timeline.stage, context).ok();
        }
        self.timeline.stage != before
    }

    /// The strategy that has had the least time is asked first. A guest does not keep a stage going.
    fn ask(&mut self, stage: Stage, context: &mut Context) -> Result<ActiveJob, Work> {
        let strategy = |at: usize| &self.entries[at].strategy;
        let mut order: Vec<_> = (0..self.entries.len())
            .filter(|&at| strategy(at).stage() == stage || strategy(at).is_guest_in(stage))
            .collect();
        order.sort_by_key(|&at| self.entries[at].spent);
        let hosts_end = order.iter().rposition(|&at| strategy(at).stage() == stage);
        let mut work = Work::Dry;
        for (place, giver) in order.into_iter().enumerate() {
            if Some(place) > hosts_end && work == Work::Dry {
                break;
            }
            match self.entries[giver].strategy.next(context) {
                Offer::Job(job) => {
                    return Ok(ActiveJob {
                        job,
                        outcome: Outcome::default(),
                        is_prolonged: false,
                        giver,
                    });
                }
                Offer::Wait => work = Work::Ongoing,
                Offer::Dry => {}
            }
        }
        Err(work)
    }

    fn enter(&mut self, stage: Stage, tilt: f64, context: &mut Context) {
        self.end_stage(context);
        if self.timeline.enter(stage, context.now) {
            context.set_lengths(tilt);
        }
        self.entries.iter_mut().for_each(|entry| entry.spent = Duration::ZERO);
        self.tell_stage(Event::StageBegan, context);
    }

    fn tell_stage(&mut self, event: Event, context: &mut Context) {
        let stage = self.timeline.stage;
        let own = self.entries.iter_mut().filter(|entry| entry.strategy.stage() == stage);
        own.for_each(|entry| entry.strategy.on_event(event, context));
    }
}
