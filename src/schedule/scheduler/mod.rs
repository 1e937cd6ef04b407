//! The scheduler as the fuzzer sees it: what it is told, and what it is asked.

mod planning;

use super::{
    Config, Find, Knowledge, Lesson, Mechanism, NegativeFeedback, SeedId, Spender, Stage, Targets,
    draw::Draw,
    plan::{Plan, Turn},
    policy::{Policy, PolicyName, sastfuzz::Director},
    round::Round,
    seeds::Seeds,
    shares::Shares,
    stage::Timeline,
};
use crate::{
    findings::Flag,
    program::{BranchId, CallGraph, ControlFlow, Coverage, SiteId},
};
use std::time::Duration;

/// AFL++ draws again after a refusal, and some releases would draw the same entry for ever.
const MOST_REFUSALS: u32 = 64;
/// A seed is charged this many times the time of a crash or time-out, as those come in crowds.
const WASTE_FACTOR: u32 = 4;

/// What the scheduler needs to know of the program.
pub struct Terrain<'a> {
    pub site_count: usize,
    pub calls: &'a CallGraph,
    pub flow: &'a ControlFlow,
    pub flags: &'a [Flag],
}

enum Course {
    /// FishFuzz's stages, with a policy for the rounds.
    Staged(Box<dyn Policy>),
    Directed(Box<Director>),
}

/// One run of the target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Execution {
    /// The seed that [`Scheduler::choose`] gave for it.
    pub steered: Option<SeedId>,
    pub time: Duration,
    /// It crashed, or AFL++ ran it again because it timed out.
    pub is_wasted: bool,
    /// It is no new mutant, and takes nothing from the seed's turn.
    pub is_free: bool,
}

/// Every `now` is the time since the campaign began.
pub struct Scheduler<K> {
    config: Config,
    course: Course,
    knowledge: K,
    random: fastrand::Rng,
    calls: CallGraph,
    seeds: Seeds,
    targets: Targets,
    timeline: Timeline,
    plan: Plan,
    draw: Draw,
    round: Option<Round>,
    next_planning: Duration,
    shares: Shares,
    refusals: u32,
    /// The entry that AFL++ is fuzzing. AFL++ takes its unfuzzed favourites first, so it has none
    /// left once it offers an entry again.
    entry: Option<SeedId>,
    entry_is_repeat: bool,
    rounds: u64,
}

impl<K: Knowledge> Scheduler<K> {
    pub fn new(
        config: Config,
        Terrain { site_count, calls, flow, flags }: Terrain,
        knowledge: K,
        random: fastrand::Rng,
        now: Duration,
    ) -> Self {
        let directed = || Course::Directed(Box::new(Director::new(config, flow, flags, now)));
        let has = |mechanism| config.mechanisms.has(mechanism);
        let retries =
            has(Mechanism::SoftFailure) && config.negative_feedback == NegativeFeedback::Clear;
        Self {
            config,
            course: config.policy.build().map_or_else(directed, Course::Staged),
            knowledge,
            random,
            calls: calls.clone(),
            seeds: Seeds::new(calls.function_count()),
            targets: Targets::new(
                site_count,
                flow,
                flags,
                config.policy == PolicyName::Bayes,
                retries,
            ),
            timeline: Timeline::new(now, config.lengths.at(now, 1.0)),
            plan: Plan::default(),
            draw: Draw::new(site_count + flags.len()),
            round: None,
            next_planning: now,
            shares: Shares::new(has(Mechanism::Yields)),
            refusals: 0,
            entry: None,
            entry_is_repeat: false,
            rounds: 0,
        }
    }

    pub fn stage(&self) -> Stage {
        self.timeline.stage
    }

    /// Completed rounds of exploitation and feedback, or SASTFuzz's intervals.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    pub fn knowledge(&self) -> &K {
        &self.knowledge
    }

    /// There is one under the policy `sastfuzz`.
    pub fn director(&mut self) -> Option<&mut Director> {
        match &mut self.course {
            Course::Staged(_) => None,
            Course::Directed(director) => Some(director),
        }
    }

    /// The fastest seed through each function.
    pub fn function_seeds(&self) -> impl Iterator<Item = Option<SeedId>> {
        self.seeds.by_function()
    }

    /// The branches that mutants of the chosen seed should try to turn.
    pub fn obstacles(&self) -> &[BranchId] {
        self.plan.current().map_or(&[], |turn| &turn.obstacles)
    }

    pub fn add_seed(&mut self) -> SeedId {
        self.entry_is_repeat = false;
        self.seeds.add()
    }

    /// A seed can be chosen once it is known what it runs, and how fast. Says whether it is the
    /// first to reach some site.
    pub fn measured(
        &mut self,
        seed: SeedId,
        coverage: Coverage,
        run_time: Duration,
        length: usize,
        now: Duration,
    ) -> bool {
        let cost = (run_time.as_nanos() as u64).saturating_mul(length as u64);
        if self.seeds.measure(seed, cost, coverage.functions) {
            self.timeline.function_is_new = true;
            self.timeline.last_function = now;
        }
        let flags = self.targets.flags_in(&coverage.blocks);
        let mut sites = coverage.sites;
        sites.extend(flags.iter().map(|&flag| self.targets.number_of(flag)));
        let mut is_first = false;
        for &site in &sites {
            if self.targets.reach(site, seed, cost) {
                self.knowledge.learn(site, Lesson::Reached);
                (self.timeline.last_reached, is_first) = (now, true);
            }
        }
        let run_time = self.config.mechanisms.has(Mechanism::Brevity).then_some(run_time);
        self.draw.add(seed, if self.draws() { &sites } else { &[] }, run_time, &mut self.random);
        if let Some(director) = self.director() {
            director.measured(seed, cost, coverage.blocks, flags);
        }
        is_first
    }

    /// The most that the chosen seed's turn still holds.
    pub fn mutants_left(&self) -> u32 {
        self.plan.current().map_or(0, Turn::mutants_left)
    }

    /// Gives up the stage's work, as when the campaign ends.
    pub fn stop(&mut self) {
        std::mem::take(&mut self.plan).release(&mut self.knowledge);
        self.close_round();
        self.targets.tell_effort(&mut self.knowledge);
    }

    /// The seed's file cannot be read. Its targets get no evidence from that.
    pub fn lost(&mut self, seed: SeedId) {
        self.seeds.forget(seed);
        self.draw.forget(seed);
        self.targets.forget_seed(seed);
        self.plan.remove(seed, &mut self.knowledge);
        if self.round.is_some() && self.plan.current().is_none() {
            self.plan = Plan::drawn(self.draw.take());
        }
        if let Some(director) = self.director() {
            director.forget(seed);
        }
    }

    /// One execution, which stands for so many, ran these sites.
    pub fn sampled(&mut self, sites: &[SiteId], executions: u64) {
        sites.iter().for_each(|&site| self.targets.count(site, executions));
    }

    /// A mutant of `parent`, or one of AFL++'s own, has found something.
    pub fn found(&mut self, spender: Spender, parent: Option<SeedId>, find: Find) {
        self.shares.credit(spender, find);
        if let Some(parent) = parent.filter(|_| find != Find::Entry) {
            self.draw.credit(parent);
        }
    }

    /// Positive feedback counts at once, in any stage and whether or not the site was a target.
    pub fn triggered(&mut self, site: SiteId, now: Duration) {
        if self.knowledge.evidence(site) != Some(true) {
            self.timeline.last_triggered = now;
        }
        self.draw.retire(site);
        self.knowledge.learn(site, Lesson::Triggered);
        self.knowledge.update();
        if let Some(director) = self.director() {
            director.triggered(site);
        }
    }

    /// The queue-selection hook: may AFL++ work on this entry?
    pub fn accepts(&mut self, seed: SeedId) -> bool {
        // Refusing costs AFL++ its order of favourites, so it waits until the trimming and
        // deterministic stages of other entries have taken twice AFL++'s share.
        let is_refused = self.plan.current().is_some()
            && !self.plan.favours(seed)
            && !self.seeds.is_host(seed)
            && self.shares.is_own_far_ahead()
            && self.refusals < MOST_REFUSALS;
        if is_refused {
            self.entry_is_repeat = !self.seeds.offer(seed);
            self.refusals += 1;
        } else {
            self.accept(seed);
        }
        !is_refused
    }

    /// AFL++ works on this entry.
    pub fn accept(&mut self, seed: SeedId) {
        self.entry_is_repeat = !self.seeds.offer(seed);
        self.entry = Some(seed);
    }

    /// AFL++ has done all that comes before havoc for its entry, and need not again.
    pub fn began_havoc(&mut self) {
        if let Some(entry) = self.entry.filter(|_| self.draws()) {
            self.seeds.mark_host(entry);
        }
    }

    /// The patch's hook: AFL++'s next entry, or `None` to let it draw one.
    pub fn pick(&mut self, now: Duration) -> Option<SeedId> {
        self.shares.keep_lead();
        self.choose(now)
    }

    /// The havoc hook: the seed of the next mutant, or `None` to leave AFL++ its own entry.
    pub fn choose(&mut self, now: Duration) -> Option<SeedId> {
        match self.course {
            Course::Staged(_) => self.advance(now),
            Course::Directed(_) => self.direct(now),
        }
        let was_planned = self.plan.current().is_some();
        self.plan.claim(&self.targets, &mut self.knowledge);
        let chosen = self.plan.current().map(|turn| turn.seed);
        if was_planned && chosen.is_none() {
            self.end_round();
        }
        if (chosen.is_none() || self.stage() == Stage::ExploreWithinFunctions)
            && let Some(entry) = self.entry.take()
        {
            self.seeds.mark_fuzzed(entry);
        }
        chosen.filter(|_| !self.shares.is_own_due())
    }

    pub fn executed(&mut self, Execution { steered, time, is_wasted, is_free }: Execution) {
        self.refusals = 0;
        let stage = self.stage();
        self.shares.spend(steered.map_or(Spender::Afl, |_| stage.into()), time);
        if self.plan.current().is_some() {
            self.shares.divide(stage, self.own_share(), steered.is_some(), time);
        }
        if let Some(round) = &mut self.round {
            round.spend(time);
        }
        let Some(seed) = steered else { return };
        let charge = match (is_wasted, self.config.mechanisms.has(Mechanism::Charges)) {
            (false, _) => time,
            (true, true) => time * WASTE_FACTOR,
            (true, false) => Duration::ZERO,
        };
        self.draw.charge(seed, charge);
        if !is_free && let Some(turn) = self.plan.charge(seed, time) {
            self.finish(turn);
        }
    }

    fn draws(&self) -> bool {
        self.config.mechanisms.has(Mechanism::FreshSeeds)
            && matches!(self.course, Course::Staged(_))
    }

    /// With equal yields, AFL++ keeps one part of the time in this many.
    fn own_share(&self) -> u32 {
        let parts = match self.stage() {
            Stage::ExploreBetweenFunctions => 4,
            Stage::ExploreWithinFunctions => 2,
            // SASTFuzz may exploit for hours on end, and unflagged code must not starve.
            Stage::Exploit if self.config.policy == PolicyName::SastFuzz => 4,
            Stage::Exploit => 8,
        };
        // Drawn seeds are the whole queue, so AFL++ need not cover it for us.
        if self.draws() { 2 * parts } else { parts }
    }
}
