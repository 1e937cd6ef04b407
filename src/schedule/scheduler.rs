//! Algorithm 2: the loop of exploration, exploitation and feedback.

use super::{
    Knowledge, Lesson, SeedId, Stage, StageLengths, Targets,
    plan::{Plan, Turn},
    policy::{Policy, PolicyName, quarter, sastfuzz::Director},
    seeds::Seeds,
    stage::{Timeline, Work},
};
use crate::{
    findings::Flag,
    program::{BranchId, CallGraph, ControlFlow, Coverage, SiteId},
};
use std::time::Duration;

/// AFL++ draws again after a refusal, and some releases would draw the same entry for ever.
const MOST_REFUSALS: u32 = 64;
/// A policy that is not ready is asked again after this long.
const RETRY_DELAY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum NegativeFeedback {
    /// Cleared after each exploration
    #[default]
    Clear,
    /// Kept for good: the paper's ablation
    Keep,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Config {
    pub policy: PolicyName,
    pub lengths: StageLengths,
    pub negative_feedback: NegativeFeedback,
    /// SASTFuzz's initial interval.
    pub first_interval: Option<Duration>,
}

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

/// The executions since the current stage began steering.
#[derive(Default)]
struct Shares {
    total: u64,
    unsteered: u64,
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
        Self {
            config,
            course: config.policy.build().map_or_else(directed, Course::Staged),
            knowledge,
            random,
            calls: calls.clone(),
            seeds: Seeds::new(calls.function_count()),
            targets: Targets::new(site_count, flow, flags, config.policy == PolicyName::Bayes),
            timeline: Timeline::new(now, config.lengths.at(now)),
            plan: Plan::default(),
            next_planning: now,
            shares: Shares::default(),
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

    /// A seed can be chosen once it is known what it runs, and how fast.
    pub fn measured(
        &mut self,
        seed: SeedId,
        coverage: Coverage,
        run_time: Duration,
        length: usize,
        now: Duration,
    ) {
        let cost = (run_time.as_nanos() as u64).saturating_mul(length as u64);
        if self.seeds.measure(seed, cost, coverage.functions) {
            self.timeline.function_is_new = true;
            self.timeline.last_function = now;
        }
        let flags = self.targets.flags_in(&coverage.blocks);
        let numbers: Vec<_> = flags.iter().map(|&flag| self.targets.number_of(flag)).collect();
        for site in coverage.sites.into_iter().chain(numbers) {
            if self.targets.reach(site, seed, cost) {
                self.knowledge.learn(site, Lesson::Reached);
                self.timeline.last_reached = now;
            }
        }
        if let Some(director) = self.director() {
            director.measured(seed, cost, coverage.blocks, flags);
        }
    }

    /// The seed's file cannot be read. Its targets get no evidence from that.
    pub fn lost(&mut self, seed: SeedId) {
        self.seeds.forget(seed);
        self.targets.forget_seed(seed);
        self.plan.remove(seed, &mut self.knowledge);
        if let Some(director) = self.director() {
            director.forget(seed);
        }
    }

    /// One execution, drawn at random from all, ran these sites.
    pub fn sampled(&mut self, sites: &[SiteId]) {
        for site in sites {
            self.targets.states[site.index()].sampled_hits += 1;
        }
    }

    /// Positive feedback counts at once, in any stage and whether or not the site was a target.
    pub fn triggered(&mut self, site: SiteId, now: Duration) {
        if self.knowledge.evidence(site) != Some(true) {
            self.timeline.last_triggered = now;
        }
        self.knowledge.learn(site, Lesson::Triggered);
        self.knowledge.update();
        if let Some(director) = self.director() {
            director.triggered(site);
        }
    }

    /// The queue-selection hook: may AFL++ work on this entry?
    pub fn accepts(&mut self, seed: SeedId) -> bool {
        self.entry_is_repeat = !self.seeds.offer(seed);
        // Refusing costs AFL++ its order of favourites, so it waits until the trimming and
        // deterministic stages of other entries have taken twice AFL++'s share.
        let is_refused = self.plan.current().is_some()
            && !self.plan.favours(seed)
            && self.shares.unsteered * self.own_share() > 2 * self.shares.total
            && self.refusals < MOST_REFUSALS;
        if is_refused {
            self.refusals += 1;
        } else {
            self.entry = Some(seed);
        }
        !is_refused
    }

    /// The havoc hook: the seed of the next mutant, or `None` to leave AFL++ its own entry.
    pub fn choose(&mut self, now: Duration) -> Option<SeedId> {
        match self.course {
            Course::Staged(_) => self.advance(now),
            Course::Directed(_) => self.direct(now),
        }
        let was_planned = self.plan.current().is_some();
        self.plan.claim(&mut self.knowledge);
        let chosen = self.plan.current().map(|turn| turn.seed);
        if was_planned && chosen.is_none() {
            self.end_round();
        }
        if (chosen.is_none() || self.stage() == Stage::ExploreWithinFunctions)
            && let Some(entry) = self.entry.take()
        {
            self.seeds.mark_fuzzed(entry);
        }
        chosen.filter(|_| self.shares.unsteered * self.own_share() >= self.shares.total)
    }

    /// Any execution has ended. `steered` is the seed that [`Self::choose`] gave for it.
    pub fn executed(&mut self, steered: Option<SeedId>, elapsed: Duration) {
        self.refusals = 0;
        if self.plan.current().is_none() {
            return;
        }
        self.shares.total += 1;
        self.shares.unsteered += u64::from(steered.is_none());
        if let Some(turn) = steered.and_then(|seed| self.plan.charge(seed, elapsed)) {
            self.finish(turn);
        }
    }

    /// AFL++ keeps one execution in this many, so that its own culling and splicing go on.
    fn own_share(&self) -> u64 {
        match self.stage() {
            Stage::ExploreBetweenFunctions => 4,
            Stage::ExploreWithinFunctions => 2,
            // SASTFuzz may exploit for hours on end, and unflagged code must not starve.
            Stage::Exploit if self.config.policy == PolicyName::SastFuzz => 4,
            Stage::Exploit => 8,
        }
    }

    /// Algorithm 4, for the targets whose budget this turn has spent.
    fn finish(&mut self, turn: Turn) {
        self.seeds.mark_fuzzed(turn.seed);
        let failed = match &mut self.course {
            Course::Staged(policy) => policy.learns_from_failure(),
            Course::Directed(director) => return director.had_turn(turn.seed),
        };
        for site in turn.targets {
            self.knowledge.learn(site, Lesson::Tried { mutants: turn.mutants, failed });
            self.knowledge.release(site);
        }
        if self.stage() == Stage::Exploit && self.plan.current().is_none() {
            self.end_round();
        }
    }

    fn end_round(&mut self) {
        self.rounds += 1;
        self.knowledge.update();
    }

    fn enter(&mut self, stage: Stage, now: Duration) {
        self.timeline.enter(stage, now, self.config.lengths.at(now));
        self.plan.release(&mut self.knowledge);
        self.plan = Plan::default();
        self.shares = Shares::default();
    }

    /// SASTFuzz exploits while a seed leads towards an active target, and explores otherwise.
    fn direct(&mut self, now: Duration) {
        let Course::Directed(director) = &mut self.course else { return };
        self.rounds += u64::from(director.tick(now));
        let is_done = self.plan.current().is_none() && self.timeline.stage == Stage::Exploit;
        if director.take_staleness() || is_done {
            let plan = director.plan(now);
            let stage = plan.current().map_or(Stage::ExploreWithinFunctions, |_| Stage::Exploit);
            if stage != self.stage() {
                self.enter(stage, now);
            }
            self.plan = plan;
        }
        if self.plan.current().is_none() && self.stage() == Stage::ExploreWithinFunctions {
            self.make_plan(now);
        }
    }

    fn advance(&mut self, now: Duration) {
        let is_idle = self.plan.current().is_none();
        let work = if is_idle { Work::BetweenRounds } else { Work::Ongoing };
        let mut next = self.timeline.next(now, work);
        if next.is_none()
            && is_idle
            && now >= self.next_planning
            && self.make_plan(now) == Work::Dry
        {
            next = self.timeline.next(now, Work::Dry);
        }
        let Some(stage) = next else { return };
        self.enter(stage, now);
        if stage == Stage::Exploit && self.config.negative_feedback == NegativeFeedback::Clear {
            self.knowledge.clear_failures();
        }
        self.knowledge.update();
    }

    fn make_plan(&mut self, now: Duration) -> Work {
        let lengths = self.timeline.lengths;
        self.plan = match self.stage() {
            Stage::ExploreBetweenFunctions => {
                let nearest = self.seeds.nearest_unfuzzed(&self.calls);
                Plan::exploring(nearest, lengths.exploring_turn)
            }
            Stage::ExploreWithinFunctions => {
                // AFL++'s present entry is about to get its own turn.
                if let Some(entry) = self.entry.take() {
                    self.seeds.mark_fuzzed(entry);
                }
                match self.seeds.take_owed() {
                    None if !self.entry_is_repeat => return Work::Ongoing,
                    owed => Plan::exploring(owed, lengths.exploring_turn),
                }
            }
            Stage::Exploit => {
                let Some(mut chosen) = self.choose_targets() else {
                    self.next_planning = now + RETRY_DELAY;
                    return Work::Ongoing;
                };
                if self.knowledge.team().is_spread {
                    // Every machine has much the same list, so each starts at another place.
                    let start = self.random.usize(..=chosen.len());
                    chosen.rotate_left(start);
                }
                Plan::exploiting(&chosen, &self.targets, lengths.round, &self.knowledge)
            }
        };
        if self.plan.current().is_some() { Work::Ongoing } else { Work::Dry }
    }

    fn choose_targets(&mut self) -> Option<Vec<SiteId>> {
        let Course::Staged(policy) = &mut self.course else { return None };
        self.knowledge.update();
        let mut candidates = self.targets.candidates(&self.knowledge);
        self.random.shuffle(&mut candidates);
        let mut chosen = policy.prioritize(candidates, &self.targets, &mut self.knowledge)?;
        let bare = self.targets.bare_candidates(&self.knowledge);
        chosen.extend(bare.into_iter().take(quarter(&self.targets)));
        Some(chosen)
    }
}
