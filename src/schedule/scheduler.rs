//! Algorithm 2: the loop of exploration, exploitation and feedback.

use super::{
    Ranker, SeedId, Stage, StageLengths, Targets,
    plan::{Plan, Turn},
    policy::{Policy, PolicyName},
    seeds::Seeds,
    stage::{Timeline, Work},
};
use crate::program::{CallGraph, Coverage, SiteId};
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
}

/// The executions since the current stage began steering.
#[derive(Default)]
struct Shares {
    total: u64,
    unsteered: u64,
}

/// Every `now` is the time since the campaign began.
pub struct Scheduler<R> {
    config: Config,
    policy: Box<dyn Policy>,
    ranker: R,
    random: fastrand::Rng,
    calls: CallGraph,
    reached_functions: Vec<bool>,
    seeds: Seeds,
    targets: Targets,
    timeline: Timeline,
    plan: Plan,
    next_planning: Duration,
    /// The ranker has not been told of the latest evidence.
    evidence_changed: bool,
    shares: Shares,
    refusals: u32,
    /// The entry that AFL++ is fuzzing. AFL++ takes its unfuzzed favourites first, so it has none
    /// left once it offers an entry again.
    entry: Option<SeedId>,
    entry_is_repeat: bool,
    rounds: u64,
}

impl<R: Ranker> Scheduler<R> {
    pub fn new(
        config: Config,
        site_count: usize,
        calls: CallGraph,
        ranker: R,
        random: fastrand::Rng,
        now: Duration,
    ) -> Self {
        Self {
            config,
            policy: config.policy.build(),
            ranker,
            random,
            reached_functions: vec![false; calls.function_count()],
            calls,
            seeds: Seeds::default(),
            targets: Targets::new(site_count),
            timeline: Timeline::new(now, config.lengths.at(now)),
            plan: Plan::default(),
            next_planning: now,
            evidence_changed: false,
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

    /// Completed rounds of exploitation and feedback.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    pub fn ranker(&self) -> &R {
        &self.ranker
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
        for function in &coverage.functions {
            if !std::mem::replace(&mut self.reached_functions[function.index()], true) {
                self.timeline.function_is_new = true;
                self.timeline.last_function = now;
            }
        }
        for &site in &coverage.sites {
            if self.targets.reach(site, seed, cost) {
                self.timeline.last_reached = now;
            }
        }
        self.seeds.measure(seed, cost, coverage.functions);
    }

    /// The seed's file cannot be read. Its targets get no evidence from that.
    pub fn lost(&mut self, seed: SeedId) {
        self.seeds.forget(seed);
        self.targets.forget_seed(seed);
        self.plan.remove(seed);
    }

    /// One execution, drawn at random from all, ran these sites.
    pub fn sampled(&mut self, sites: &[SiteId]) {
        for site in sites {
            self.targets.states[site.index()].sampled_hits += 1;
        }
    }

    /// Positive feedback counts at once, in any stage and whether or not the site was a target.
    pub fn triggered(&mut self, site: SiteId, now: Duration) {
        if self.targets.trigger(site) {
            self.timeline.last_triggered = now;
            self.evidence_changed = true;
            self.update_ranker();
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
        self.advance(now);
        let chosen = self.plan.current();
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
            Stage::Exploit => 8,
        }
    }

    /// Algorithm 4, for the targets whose budget this turn has spent.
    fn finish(&mut self, turn: Turn) {
        self.seeds.mark_fuzzed(turn.seed);
        for site in turn.targets {
            self.targets.states[site.index()].attempts += 1;
            let evidence = &mut self.targets.evidence[site.index()];
            if self.policy.learns_from_failure() && evidence.is_none() {
                *evidence = Some(false);
                self.evidence_changed = true;
            }
        }
        if self.stage() == Stage::Exploit && self.plan.current().is_none() {
            self.rounds += 1;
            self.update_ranker();
        }
    }

    fn update_ranker(&mut self) {
        if std::mem::take(&mut self.evidence_changed) {
            self.ranker.update(&self.targets.evidence);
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
        self.timeline.enter(stage, now, self.config.lengths.at(now));
        self.plan = Plan::default();
        self.shares = Shares::default();
        if stage == Stage::Exploit && self.config.negative_feedback == NegativeFeedback::Clear {
            self.evidence_changed |= self.targets.clear_negative_evidence();
        }
        self.update_ranker();
    }

    fn make_plan(&mut self, now: Duration) -> Work {
        let lengths = self.timeline.lengths;
        self.plan = match self.stage() {
            Stage::ExploreBetweenFunctions => {
                let nearest = self.seeds.nearest_unfuzzed(&self.calls, &self.reached_functions);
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
                self.update_ranker();
                let mut candidates = self.targets.candidates();
                self.random.shuffle(&mut candidates);
                let Some(chosen) =
                    self.policy.prioritize(candidates, &self.targets, &mut self.ranker)
                else {
                    self.next_planning = now + RETRY_DELAY;
                    return Work::Ongoing;
                };
                Plan::exploiting(&chosen, &self.targets, lengths.round)
            }
        };
        if self.plan.current().is_some() { Work::Ongoing } else { Work::Dry }
    }
}
