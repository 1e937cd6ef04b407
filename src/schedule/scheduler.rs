//! The front of the strategies: what the fuzzing loop tells them, and what it asks.

use super::{
    Approach, Config, Event, Find, Job, Knowledge, Mechanism, NegativeFeedback, Objective,
    ProgramView, SeedId, SiteEvent, Spender, Stage, Targets,
    attention::Attention,
    context::{Context, State},
    job::{Target, USUAL_MUTANTS},
    policy::{PolicyName, sastfuzz::Director},
    seeds::Seeds,
    shares::Shares,
    strategy::{
        self, MeasuredSeed, Strategy, closing::Closing, reaching::Reaching, sastfuzz::SastFuzz,
    },
    timetable::Timetable,
    trimming::Trimming,
};
use crate::program::{BranchId, Coverage, Gauged, SiteId, Way};
use std::time::Duration;

/// AFL++ draws again after a refusal, and some releases would draw the same entry for ever.
const MOST_REFUSALS: u32 = 64;
/// A seed is charged this many times the time of a crash or time-out, as those come in crowds.
const WASTE_FACTOR: u32 = 4;

/// One run of the program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Execution {
    /// The seed that [`Scheduler::choose`] gave for it.
    pub steered: Option<SeedId>,
    pub time: Duration,
    /// It crashed, or AFL++ ran it again because it timed out.
    pub is_wasted: bool,
    /// It is no new mutant, and takes nothing from the job's budget.
    pub is_free: bool,
}

/// Every `now` is the time since the campaign began.
pub struct Scheduler<K> {
    state: State<K>,
    timetable: Timetable,
    shares: Shares,
    trimming: Trimming,
    refusals: u32,
}

impl<K: Knowledge> Scheduler<K> {
    pub fn new(
        config: Config,
        program: ProgramView,
        knowledge: K,
        random: fastrand::Rng,
        now: Duration,
    ) -> Self {
        let strategies = strategy::ALL.iter().filter_map(|build| build(config, &program, now));
        let timetable = Timetable::new(strategies, now);
        let has = |mechanism| config.mechanisms.has(mechanism);
        let retries =
            has(Mechanism::SoftFailure) && config.negative_feedback == NegativeFeedback::Clear;
        let state = State {
            config,
            seeds: Seeds::new(program.calls.function_count()),
            targets: Targets::new(&program, config.policy == PolicyName::Bayes, retries),
            random,
            now,
            run_time: Duration::ZERO,
            lengths: config.lengths.at(now, 1.0),
            rounds: 0,
            attention: Attention::default(),
            knowledge,
        };
        let (shares, trimming) = (Shares::new(has(Mechanism::Yields)), Trimming::default());
        Self { state, timetable, shares, trimming, refusals: 0 }
    }

    pub fn stage(&self) -> Stage {
        self.timetable.timeline.stage
    }

    /// Completed rounds of exploitation and feedback, or SASTFuzz's intervals.
    pub fn rounds(&self) -> u64 {
        self.state.rounds
    }

    pub fn targets(&self) -> &Targets {
        &self.state.targets
    }

    pub fn knowledge(&self) -> &K {
        &self.state.knowledge
    }

    /// There is one under the policy `sastfuzz`.
    pub fn director(&mut self) -> Option<&mut Director> {
        self.timetable.find::<SastFuzz>().map(|strategy| &mut strategy.director)
    }

    /// The fastest seed through each function.
    pub fn function_seeds(&self) -> impl Iterator<Item = Option<SeedId>> {
        self.state.seeds.by_function()
    }

    /// The branches that mutants of the chosen seed should try to turn.
    pub fn obstacles(&self) -> &[BranchId] {
        match self.job().map(|job| &job.objective) {
            Some(Objective::Turn(branches)) => branches,
            _ => &[],
        }
    }

    /// The most that the chosen seed's job still holds. One that only time ends is taken to go on
    /// for as long as a usual one.
    pub fn mutants_left(&self) -> u32 {
        self.timetable.active.as_ref().map_or(0, |active| {
            active.job.budget.most_mutants.saturating_sub(active.outcome.mutants).min(USUAL_MUTANTS)
        })
    }

    pub fn add_seed(&mut self) -> SeedId {
        self.state.seeds.add()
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
        let (context, timeline): (&mut Context, _) =
            (&mut self.state, &mut self.timetable.timeline);
        let cost = (run_time.as_nanos() as u64).saturating_mul(length as u64);
        context.seeds.set_size(seed, length, run_time);
        let pace = context.config.mechanisms.has(Mechanism::Brevity).then_some(run_time);
        if context.seeds.measure(seed, cost, pace, &coverage.functions) {
            (timeline.function_is_new, timeline.last_function) = (true, now);
        }
        let targets = context.targets.all_in(&coverage);
        let mut is_first = false;
        for &target in &targets {
            if context.targets.reach(target, seed, cost) {
                context.learn(target, SiteEvent::Reached);
                (timeline.last_reached, is_first) = (now, true);
                context.attention.renew(context.targets.part_of_findings(target));
                if context.is_fresh_finding(target) {
                    context.set_lengths(1.0);
                }
            }
        }
        let measured = MeasuredSeed { id: seed, cost, targets: &targets, blocks: &coverage.blocks };
        self.timetable.on_seed(&measured, context);
        is_first
    }

    /// Gives up the stage's work, as when the campaign ends.
    pub fn stop(&mut self) {
        self.timetable.end_stage(&mut self.state);
    }

    /// The seed's input is gone. Its targets get no evidence from that.
    pub fn lost(&mut self, seed: SeedId) {
        if self.state.seeds.forget(seed) {
            self.state.targets.forget_seed(seed);
        }
        if self.job().is_some_and(|job| job.seed == seed) {
            self.timetable.end_job(&mut self.state);
        }
        self.tell(Event::Lost(seed));
    }

    /// One execution, which stands for so many, ran these sites.
    pub fn sampled(&mut self, sites: &[SiteId], executions: u64) {
        sites.iter().for_each(|&site| self.state.targets.count(site, executions));
    }

    /// A mutant of `parent`, or one of the fuzzer's own, has found something.
    pub fn found(&mut self, spender: Spender, parent: Option<SeedId>, find: Find) {
        self.shares.credit(spender, find);
        parent.inspect(|_| self.timetable.credit(find));
        let Some(parent) = parent.filter(|_| find != Find::Entry) else { return };
        self.state.seeds.credit(parent);
        if let Some(active) =
            self.timetable.active.as_mut().filter(|active| active.job.seed == parent)
        {
            active.outcome.finds += 1;
        }
    }

    /// Positive feedback counts at once, in any stage and whether or not the site was a target.
    pub fn triggered(&mut self, site: SiteId, now: Duration) {
        if self.state.knowledge.evidence(site) != Some(true) {
            self.timetable.timeline.last_triggered = now;
            self.state.attention.renew(self.state.targets.score(Target::Site(site)));
        }
        self.state.knowledge.learn(site, SiteEvent::Triggered);
        self.state.knowledge.update();
        self.tell(Event::Triggered(site));
    }

    /// May the fuzzer work on this entry of its own?
    pub fn accepts(&mut self, seed: SeedId) -> bool {
        // Refusing costs AFL++ its order of favourites, so it waits until the trimming and
        // deterministic stages of other entries have taken twice AFL++'s share.
        let is_refused = self.has_work()
            && !self.state.seeds.is_host(seed)
            && self.refusals < MOST_REFUSALS
            && (self.is_slow_to_trim(seed)
                || (self.shares.is_own_far_ahead() && !self.timetable.favours(seed)));
        if is_refused {
            self.state.seeds.offer(seed);
            self.refusals += 1;
        } else {
            self.accept(seed);
        }
        !is_refused
    }

    /// The fuzzer works on this entry.
    pub fn accept(&mut self, seed: SeedId) {
        self.state.seeds.offer(seed);
        self.state.seeds.entry = Some(seed);
        self.trimming.begin_entry(self.state.seeds.size(seed).0);
    }

    /// The fuzzer has done all that comes before havoc for its entry, and need not again.
    pub fn began_havoc(&mut self) {
        if let Some(entry) = self.entry().filter(|_| self.has_fresh_seeds()) {
            self.state.seeds.mark_host(entry);
        }
    }

    /// For a fuzzer that lets us pick its next entry; `None` lets it draw one.
    pub fn pick(&mut self, now: Duration) -> Option<SeedId> {
        self.shares.keep_lead();
        self.choose(now)
    }

    /// The seed of the next mutant, or `None` to leave the fuzzer its own entry.
    pub fn choose(&mut self, now: Duration) -> Option<SeedId> {
        self.state.now = now;
        if self.timetable.advance(|| self.shares.stage_tilt(), &mut self.state) {
            self.shares.begin_stage();
        }
        let chosen = self.job().map(|job| job.seed);
        if chosen.is_none() || self.stage() == Stage::ExploreWithinFunctions {
            self.state.seeds.mark_entry_fuzzed();
        }
        chosen.filter(|_| !self.shares.is_own_due())
    }

    pub fn executed(&mut self, Execution { steered, time, is_wasted, is_free }: Execution) {
        self.refusals = 0;
        self.state.run_time += time;
        self.trimming.count(time, is_wasted);
        let stage = self.stage();
        self.shares.spend(steered.map_or(Spender::Afl, |_| stage.into()), time);
        if self.has_work() {
            self.shares.divide(stage, self.own_share(), steered.is_some(), time);
        }
        let Some(seed) = steered else { return };
        self.attend(time);
        let charge = match (is_wasted, self.state.config.mechanisms.has(Mechanism::Charges)) {
            (false, _) => time,
            (true, true) => time * WASTE_FACTOR,
            (true, false) => Duration::ZERO,
        };
        self.state.seeds.charge(seed, charge);
        self.timetable.spend(time.max(charge), self.state.config.mechanisms.has(Mechanism::Yields));
        let active = self.timetable.active.as_mut();
        let Some(active) = active.filter(|active| !is_free && active.job.seed == seed) else {
            return;
        };
        active.outcome.mutants += 1;
        active.outcome.time += time;
        active.outcome.cost += time.max(charge);
        let is_prolonged = std::mem::take(&mut active.is_prolonged);
        active.outcome.is_complete = !is_prolonged && active.job.budget.is_spent(active.outcome);
        if active.outcome.is_complete {
            if !matches!(active.job.objective, Objective::Survey | Objective::Scout(_)) {
                self.state.seeds.mark_fuzzed(seed);
            }
            self.timetable.end_job(&mut self.state);
        }
    }

    /// The one under way, whose seed [`Self::choose`] gives.
    pub(crate) fn job(&self) -> Option<&Job> {
        self.timetable.active.as_ref().map(|active| &active.job)
    }

    /// The one that the fuzzer is working on.
    pub(crate) fn entry(&self) -> Option<SeedId> {
        self.state.seeds.entry
    }

    pub(crate) fn needs_blocks(&self) -> bool {
        self.timetable.strategies().any(Strategy::needs_blocks)
    }

    pub(crate) fn tell(&mut self, event: Event) {
        self.timetable.on_event(event, &mut self.state);
    }

    /// Whether a run reached a target that no seed does. For each target, it says so once.
    pub(crate) fn wants_seed_for(&mut self, coverage: &Coverage) -> bool {
        let targets = &mut self.state.targets;
        let wanted =
            targets.all_in(coverage).into_iter().filter(|&each: &Target| targets.want(each));
        wanted.count() > 0
    }

    /// The fuzzer has run an input in a stage of its own, before havoc.
    pub(crate) fn ran_own_stage(&mut self, length: usize, time: Duration) {
        self.trimming.ran(length, time);
    }

    /// The execution that is told next does not end the job.
    pub(crate) fn prolong_job(&mut self) {
        self.timetable.active.iter_mut().for_each(|active| active.is_prolonged = true);
    }

    /// The execution that is told next ends the job, which has done what it was for.
    pub(crate) fn shorten_job(&mut self) {
        self.timetable.active.iter_mut().for_each(|active| active.job.budget.most_mutants = 0);
    }

    /// As [`Self::sampled`], for flagged blocks too.
    pub(crate) fn count_sample(&mut self, coverage: &Coverage, executions: u64) {
        let targets = &mut self.state.targets;
        for target in targets.all_in(coverage) {
            targets.count(targets.slot(target), executions);
        }
    }

    /// The untaken ways that lead most directly to flagged blocks.
    pub(crate) fn ways_to_flags(&mut self) -> Vec<Way> {
        self.timetable.find::<Reaching>().map_or(Vec::new(), |reaching| reaching.ways_to_flags())
    }

    /// Whether some strategy wants the input with these readings kept.
    pub(crate) fn wants_closer(&self, readings: &[Gauged], length: usize) -> bool {
        self.timetable.strategies().any(|strategy| strategy.wants(readings, length))
    }

    pub(crate) fn needs(&self, seed: SeedId) -> bool {
        self.timetable.strategies().any(|strategy| strategy.needs(seed))
    }

    /// The closest input to each bound that has one.
    pub(crate) fn approaches(&mut self) -> impl Iterator<Item = Approach> {
        self.timetable.find::<Closing>().into_iter().flat_map(|closing| closing.approaches())
    }

    fn attend(&mut self, time: Duration) {
        let context: &mut Context = &mut self.state;
        let was_aiming = context.is_aiming();
        context.attention.spend(time, context.lengths.round);
        if context.is_aiming() != was_aiming {
            self.tell(Event::TurnChanged);
        }
    }

    /// A strategy has a job, or is between two of one round.
    fn has_work(&self) -> bool {
        self.job().is_some() || self.timetable.strategies().any(Strategy::is_in_round)
    }

    /// The limit grows with the campaign, so the entry's turn may still come.
    fn is_slow_to_trim(&self, seed: SeedId) -> bool {
        let (length, run_time) = self.state.seeds.size(seed);
        self.state.config.mechanisms.has(Mechanism::Charges)
            && self.trimming.expected(length, run_time) > self.state.lengths.longest_trimming
    }

    fn has_fresh_seeds(&self) -> bool {
        self.state.config.mechanisms.has(Mechanism::FreshSeeds)
    }

    /// With equal yields, the fuzzer keeps one part of the time in this many.
    fn own_share(&self) -> u32 {
        let parts = match self.stage() {
            Stage::ExploreBetweenFunctions => 4,
            Stage::ExploreWithinFunctions => 2,
            // This may go on for hours, and code that is no target must not starve.
            Stage::Exploit if self.timetable.is_on_demand => return 4,
            Stage::Exploit => 8,
        };
        // Drawn seeds are the whole queue, so the fuzzer need not cover it for us.
        if self.has_fresh_seeds() { 2 * parts } else { parts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        analysis::Evidence,
        findings::Flag,
        program::{Block, BlockId, CallGraph, Callee, ControlFlow, FileId, FunctionId},
    };

    struct Nothing;

    impl Knowledge for Nothing {
        fn evidence(&self, _: SiteId) -> Evidence {
            None
        }

        fn attempts(&self, _: SiteId) -> u32 {
            0
        }

        fn learn(&mut self, _: SiteId, _: SiteEvent) {}

        fn clear_failures(&mut self) {}

        fn update(&mut self) {}

        fn probabilities(&mut self) -> Option<Vec<f64>> {
            None
        }
    }

    #[test]
    fn an_unreached_flag_has_a_share_of_exploiting_in_each_of_the_findings_turns() {
        let function = FunctionId(0);
        let block = Block { function, next: vec![], calls: vec![], sites: vec![], branch: None };
        let flow =
            ControlFlow { blocks: vec![block], callees: vec![Callee::default()], roots: vec![] };
        let blocks = vec![BlockId(0)];
        let flags = [Flag { file: FileId(0), line: 1, blocks, sites: vec![], score: 1.0 }];
        let calls = CallGraph::new(1, vec![], [function]);
        let program = ProgramView { site_count: 0, calls: &calls, flow: &flow, flags: &flags };
        let random = fastrand::Rng::with_seed(1);
        let mut scheduler =
            Scheduler::new(Config::default(), program, Nothing, random, Duration::ZERO);
        let (steered, time) = (Some(scheduler.add_seed()), Duration::from_secs(1));

        let mut turns = Vec::new();
        for _ in 0..60 {
            scheduler.executed(Execution { steered, time, ..Execution::default() });
            let is_aiming = scheduler.state.attention.is_aiming();
            let reaching = scheduler.timetable.find::<Reaching>().unwrap();
            assert_eq!(reaching.is_guest_in(Stage::Exploit), is_aiming);
            turns.push(is_aiming);
        }
        turns.dedup();
        assert_eq!(turns[..3], [true, false, true]);
    }
}
