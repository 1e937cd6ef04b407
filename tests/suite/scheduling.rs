//! The scheduler in a simulated fuzzer, through simulated days.

use bayzzer::{
    analysis::Evidence,
    program::{CallGraph, ControlFlow, Coverage, FunctionId, SiteId},
    schedule::{
        Config, Execution, Find, Knowledge, Mechanism, Mechanisms, NegativeFeedback, ProgramView,
        Scheduler, SeedId, SiteEvent, Spender, Stage, StageLengths, policy::PolicyName,
    },
};
use std::time::Duration;

const SITES: u32 = 40;
const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);

/// Ranks site 0 first, and takes some polls to catch up with an update.
pub struct ByNumber {
    evidence: Vec<Evidence>,
    attempts: Vec<u32>,
    executions: Vec<u64>,
    /// What inference was last started on.
    inferred: Vec<Evidence>,
    delay: u32,
    polls_left: u32,
}

impl Default for ByNumber {
    fn default() -> Self {
        let (evidence, attempts) = (vec![None; SITES as usize], vec![0; SITES as usize]);
        Self {
            inferred: evidence.clone(),
            evidence,
            attempts,
            executions: vec![0; SITES as usize],
            delay: 0,
            polls_left: 0,
        }
    }
}

impl Knowledge for ByNumber {
    fn evidence(&self, site: SiteId) -> Evidence {
        self.evidence[site.index()]
    }

    fn attempts(&self, site: SiteId) -> u32 {
        self.attempts[site.index()]
    }

    fn learn(&mut self, site: SiteId, event: SiteEvent) {
        let evidence = &mut self.evidence[site.index()];
        match event {
            SiteEvent::Reached => {}
            SiteEvent::Ran { executions } => self.executions[site.index()] += executions,
            SiteEvent::Triggered => *evidence = Some(true),
            SiteEvent::Tried { failed, .. } => {
                self.attempts[site.index()] += 1;
                *evidence = evidence.or(failed.then_some(false));
            }
        }
    }

    fn clear_failures(&mut self) {
        self.evidence.iter_mut().for_each(|each| _ = each.take_if(|triggered| !*triggered));
    }

    fn update(&mut self) {
        if self.inferred != self.evidence {
            (self.inferred, self.polls_left) = (self.evidence.clone(), self.delay);
        }
    }

    fn probabilities(&mut self) -> Option<Vec<f64>> {
        self.polls_left = self.polls_left.saturating_sub(1);
        (self.polls_left == 0).then(|| (1..=SITES).map(|site| 1.0 / f64::from(site)).collect())
    }
}

/// Function 0 calls 1 at cost 5, and 1 calls 2 at cost 1.
struct Simulation {
    scheduler: Scheduler<ByNumber>,
    now: Duration,
    /// How long one execution takes.
    step: Duration,
    /// When each stage began.
    stages: Vec<(Duration, Stage)>,
    /// Substituted executions, by seed.
    mutants: Vec<u32>,
    /// All of this seed's mutants crash.
    crashing: Option<SeedId>,
}

impl Simulation {
    fn empty(config: Config, step: Duration, ranker: ByNumber) -> Self {
        let [main, near, far] = [0, 1, 2].map(FunctionId);
        let calls = CallGraph::new(3, vec![(main, near, 5), (near, far, 1)], [main, near, far]);
        let scheduler = Scheduler::new(
            config,
            ProgramView {
                site_count: SITES as usize,
                calls: &calls,
                flow: &ControlFlow::default(),
                flags: &[],
            },
            ranker,
            fastrand::Rng::with_seed(1),
            Duration::ZERO,
        );
        Self {
            stages: vec![(Duration::ZERO, scheduler.stage())],
            scheduler,
            now: Duration::ZERO,
            step,
            mutants: Vec::new(),
            crashing: None,
        }
    }

    /// Seed N reaches site N.
    fn new(config: Config, step: Duration) -> Self {
        let mut simulation = Self::empty(config, step, ByNumber::default());
        (0..SITES).for_each(|site| _ = simulation.seed(&[0], &[site], 100));
        simulation
    }

    fn seed(&mut self, functions: &[u32], sites: &[u32], micros: u64) -> SeedId {
        let seed = self.scheduler.add_seed();
        let coverage = Coverage {
            functions: functions.iter().copied().map(FunctionId).collect(),
            sites: sites.iter().copied().map(SiteId).collect(),
            blocks: Vec::new(),
        };
        self.scheduler.measured(seed, coverage, Duration::from_micros(micros), 10, self.now);
        self.mutants.push(0);
        seed
    }

    fn execute(&mut self) -> Option<SeedId> {
        self.scheduler.accepts(SeedId(0));
        let chosen = self.scheduler.choose(self.now);
        if self.stages.last().unwrap().1 != self.scheduler.stage() {
            self.stages.push((self.now, self.scheduler.stage()));
        }
        self.now += self.step;
        let is_wasted = chosen.is_some() && chosen == self.crashing;
        self.scheduler.executed(Execution {
            steered: chosen,
            time: self.step,
            is_wasted,
            is_free: false,
        });
        chosen.inspect(|seed| self.mutants[seed.index()] += 1)
    }

    fn run_until(&mut self, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            assert!(self.now < 30 * DAY, "stuck in {:?}", self.stages.last());
            self.execute();
        }
    }

    fn run_for(&mut self, length: Duration) {
        let end = self.now + length;
        self.run_until(|simulation| simulation.now >= end);
    }

    fn run_to_exploitation(&mut self) {
        self.run_until(|simulation| simulation.scheduler.stage() != Stage::Exploit);
        self.run_until(|simulation| simulation.scheduler.stage() == Stage::Exploit);
        self.mutants.fill(0);
    }

    /// The seeds that one more round mutates.
    fn round(&mut self) -> Vec<u32> {
        let before = self.scheduler.rounds();
        self.mutants.fill(0);
        self.run_until(|simulation| simulation.scheduler.rounds() > before);
        (0..).zip(&self.mutants).filter(|(_, count)| **count > 0).map(|(seed, _)| seed).collect()
    }

    fn with_evidence(&self, value: bool) -> Vec<u32> {
        (0..)
            .zip(&self.scheduler.knowledge().evidence)
            .filter(|(_, each)| **each == Some(value))
            .map(|(site, _)| site)
            .collect()
    }
}

/// The paper's algorithm alone.
fn paper() -> Config {
    Config { mechanisms: Mechanisms::NONE, ..Config::default() }
}

fn quick() -> Simulation {
    Simulation::new(paper(), SECOND / 1000)
}

fn with_policy(policy: PolicyName) -> Simulation {
    Simulation::new(Config { policy, ..paper() }, SECOND / 1000)
}

fn span(range: std::ops::Range<u32>) -> Vec<u32> {
    range.collect()
}

#[test]
fn rounds_take_the_top_quarter_and_failures_are_cleared_after_exploration() {
    let mut simulation = quick();
    simulation.run_to_exploitation();
    assert_eq!(simulation.round(), span(0..10));
    assert_eq!(simulation.scheduler.knowledge().inferred[9], Some(false));
    assert_eq!(simulation.round(), span(10..20));
    assert_eq!(simulation.with_evidence(false), span(0..20));

    simulation.scheduler.triggered(SiteId(3), simulation.now);
    simulation.run_to_exploitation();
    assert_eq!(
        (simulation.with_evidence(false), simulation.with_evidence(true)),
        (vec![], vec![3])
    );
    assert_eq!(
        simulation.scheduler.knowledge().inferred,
        simulation.scheduler.knowledge().evidence
    );
    assert_eq!(simulation.round(), [0, 1, 2, 4, 5, 6, 7, 8, 9, 10]);
}

#[test]
fn the_ablation_tries_each_site_once_and_then_explores() {
    let mut simulation = Simulation::new(
        Config { negative_feedback: NegativeFeedback::Keep, ..paper() },
        SECOND / 10,
    );
    simulation.run_for(HOUR);
    assert!(simulation.scheduler.knowledge().attempts.iter().all(|&attempts| attempts == 1));
    simulation.mutants.fill(0);
    simulation.run_for(DAY);
    assert_eq!(simulation.mutants.iter().sum::<u32>(), 0);
}

#[test]
fn no_negative_evidence_comes_before_the_budget_is_spent() {
    // A round of 3 s over 10 seeds; and for a slow program, the floor of 16 mutants.
    for (step, mutants) in [(SECOND / 1000, 300), (SECOND / 10, 16)] {
        let mut simulation = Simulation::new(paper(), step);
        simulation.run_to_exploitation();
        simulation.run_until(|simulation| !simulation.with_evidence(false).is_empty());
        assert_eq!((simulation.with_evidence(false), simulation.mutants[0]), (vec![0], mutants));
    }
    // Here the stage's time is up first.
    let mut simulation = Simulation::new(paper(), 2 * SECOND);
    simulation.run_to_exploitation();
    simulation.run_until(|simulation| simulation.scheduler.stage() != Stage::Exploit);
    assert!(simulation.mutants[0] > 0 && simulation.with_evidence(false).is_empty());
}

#[test]
fn the_fastest_seed_is_used_and_unreached_sites_get_no_evidence() {
    let mut simulation = Simulation::empty(paper(), SECOND / 1000, ByNumber::default());
    simulation.seed(&[0], &span(20..28), 500);
    let fastest = simulation.seed(&[0], &[20, 21], 100);
    simulation.seed(&[0], &[20], 300);
    simulation.run_to_exploitation();
    assert_eq!(simulation.round(), [fastest.0]);
    assert_eq!(simulation.with_evidence(false), [20, 21]);
}

#[test]
fn a_lost_seed_costs_its_targets_nothing() {
    let mut simulation = quick();
    simulation.run_to_exploitation();
    simulation.run_until(|simulation| simulation.mutants[0] > 0);
    simulation.scheduler.lost(SeedId(0));
    assert_eq!(simulation.round(), span(1..10));
    assert_eq!(simulation.with_evidence(false), span(1..10));
}

#[test]
fn fuzzing_goes_on_while_inference_runs() {
    let mut simulation =
        Simulation::empty(paper(), SECOND / 1000, ByNumber { delay: 10, ..ByNumber::default() });
    (0..SITES).for_each(|site| _ = simulation.seed(&[0], &[site], 100));
    simulation.run_to_exploitation();
    simulation.round();
    assert!((0..100).all(|_| simulation.execute().is_none()));
    assert_eq!(simulation.round(), span(10..20));
}

#[test]
fn exploration_starts_with_the_seed_nearest_to_an_unreached_function() {
    let mut simulation = Simulation::empty(paper(), SECOND / 10_000, ByNumber::default());
    simulation.seed(&[0], &[0], 1);
    let far = simulation.seed(&[0], &[0], 2);
    let near = simulation.seed(&[0, 1], &[0], 900);
    let mut order: Vec<_> = (0..2000).filter_map(|_| simulation.execute()).collect();
    order.dedup();
    assert_eq!(order[0], near);
    assert!(order.contains(&far));
}

#[test]
fn fishfuzz_takes_the_least_executed_fifth_and_random_varies() {
    let mut fishfuzz = with_policy(PolicyName::FishFuzz);
    for most in 1..SITES {
        fishfuzz.scheduler.sampled(&(0..most).map(SiteId).collect::<Vec<_>>(), 1);
    }
    fishfuzz.run_to_exploitation();
    assert_eq!(fishfuzz.round(), span(32..40));

    let mut random = with_policy(PolicyName::Random);
    random.run_to_exploitation();
    let (first, second) = (random.round(), random.round());
    assert!(first.len() == 10 && second.len() == 10 && first != second && first != span(0..10));
    assert!(fishfuzz.with_evidence(false).is_empty() && random.with_evidence(false).is_empty());
}

#[test]
fn afl_keeps_a_share_and_is_never_refused_for_ever() {
    let mut simulation = quick();
    simulation.run_to_exploitation();
    let own = (0..800).filter(|_| simulation.execute().is_none()).count();
    assert!((95..=105).contains(&own), "{own}");
    let other = SeedId(SITES - 1);
    assert!(simulation.scheduler.accepts(other));

    // As a long deterministic stage does.
    (0..1000).for_each(|_| {
        simulation.scheduler.executed(Execution { time: simulation.step, ..Execution::default() })
    });
    assert!(simulation.scheduler.accepts(SeedId(5)));
    assert_eq!((0..1000).take_while(|_| !simulation.scheduler.accepts(other)).count(), 64);
}

#[test]
fn a_seed_whose_turn_was_taken_gets_it_back() {
    let mut simulation = quick();
    simulation.seed(&[0, 1, 2], &[], 100);
    simulation.run_to_exploitation();
    let displaced = simulation.seed(&[0], &[], 100);
    simulation.scheduler.accepts(displaced);
    simulation.run_until(|simulation| simulation.scheduler.stage() != Stage::Exploit);
    assert_eq!(simulation.mutants[displaced.index()], 0);
    simulation.run_for(2 * SECOND);
    assert!(simulation.mutants[displaced.index()] > 200);
}

#[test]
fn the_first_minute_has_several_rounds_even_with_constant_progress() {
    let mut simulation = Simulation::empty(paper(), SECOND / 1000, ByNumber::default());
    for site in 0..SITES {
        simulation.seed(&[0], &[site], 100);
        for _ in 0..15 {
            simulation.seed(&[0], &[], 100);
            simulation.run_for(SECOND / 10);
        }
    }
    assert_eq!(simulation.now, MINUTE);
    assert!(simulation.scheduler.rounds() >= 4, "{:?}", simulation.stages);
}

#[test]
fn a_week_does_not_thrash() {
    let mut simulation = Simulation::new(paper(), SECOND);
    simulation.run_for(DAY);
    let (first_day, rounds) = (simulation.stages.len(), simulation.scheduler.rounds());
    simulation.run_for(6 * DAY);
    let later = &simulation.stages[first_day..];
    let lengths = later.windows(2).map(|pair| (pair[0].1, pair[1].0 - pair[0].0));
    assert!(lengths.clone().all(|(_, length)| (40 * MINUTE..=2 * HOUR).contains(&length)));
    let exploiting: Duration =
        lengths.filter(|(stage, _)| *stage == Stage::Exploit).map(|(_, length)| length).sum();
    assert!((3 * DAY..4 * DAY + DAY / 2).contains(&exploiting), "{exploiting:?}");
    assert!(simulation.scheduler.rounds() - rounds > 100);
}

#[test]
fn the_papers_lengths_follow_fishfuzz() {
    use Stage::*;
    let mut simulation =
        Simulation::new(Config { lengths: StageLengths::Paper, ..paper() }, SECOND);
    let next_stage = |simulation: &mut Simulation, busy: bool| {
        let (count, began) = (simulation.stages.len(), simulation.stages.last().unwrap().0);
        while simulation.stages.len() == count {
            if busy {
                // Unfuzzed seeds keep the stage from running dry.
                simulation.seed(&[0], &[], 100);
            }
            simulation.run_for(SECOND);
        }
        let (ended, stage) = simulation.stages[count];
        ((ended - began).as_secs() / 60, stage)
    };
    assert_eq!(next_stage(&mut simulation, true), (30, Exploit));
    // Two rounds of 30 minutes, and AFL++'s eighth on top.
    assert_eq!(next_stage(&mut simulation, false), (68, ExploreWithinFunctions));
    assert_eq!(next_stage(&mut simulation, false), (10, Exploit));

    simulation.run_for(HOUR);
    simulation.scheduler.triggered(SiteId(39), simulation.now);
    assert!(next_stage(&mut simulation, false).0 > 120);

    simulation.seed(&[0, 1], &[], 100);
    assert_eq!(next_stage(&mut simulation, false), (0, ExploreBetweenFunctions));
}

fn drawing(policy: PolicyName) -> Simulation {
    Simulation::new(Config { policy, ..Config::default() }, SECOND / 10_000)
}

#[test]
fn time_follows_the_probabilities_and_a_triggered_site_gets_no_more() {
    let mut simulation = drawing(PolicyName::Bayes);
    simulation.run_to_exploitation();
    assert_eq!(simulation.round(), span(0..10));
    assert!(simulation.mutants[..10].is_sorted_by(|left, right| left > right));
    assert_eq!(simulation.with_evidence(false), span(0..10));

    simulation.execute();
    simulation.scheduler.triggered(SiteId(1), simulation.now);
    simulation.run_for(SECOND / 100);
    let again = simulation.round();
    assert!(again.contains(&0) && !again.contains(&1), "a failure rules nothing out: {again:?}");
}

#[test]
fn a_new_seed_through_a_target_is_used_in_the_same_round() {
    let mut simulation = drawing(PolicyName::Bayes);
    simulation.run_to_exploitation();
    simulation.run_for(SECOND);
    let [useful, useless] = [5, 39].map(|site| simulation.seed(&[0], &[site], 900));
    simulation.run_for(SECOND / 50);
    assert!(simulation.mutants[useful.index()] > 64 && simulation.mutants[useless.index()] == 0);
}

#[test]
fn the_control_treats_all_seeds_alike_except_for_their_crashes() {
    let mut simulation = drawing(PolicyName::Newest);
    simulation.crashing = Some(SeedId(7));
    simulation.run_for(MINUTE);
    let crashing = simulation.mutants.remove(7);
    let (least, most) =
        (simulation.mutants.iter().min().unwrap(), simulation.mutants.iter().max().unwrap());
    assert!(
        most - least <= 128 && (least / 5..least / 3).contains(&crashing),
        "{least} {most} {crashing}"
    );
    assert_eq!(simulation.scheduler.rounds(), 0);
}

#[test]
fn afl_gets_most_of_the_time_while_all_finds_are_its_own() {
    let own_share = |mechanisms| {
        let mut simulation =
            Simulation::new(Config { mechanisms, ..Config::default() }, SECOND / 1000);
        let mut own = 0;
        for _ in 0..120_000 {
            if simulation.execute().is_none() {
                own += 1;
                if own % 20 == 0 {
                    simulation.scheduler.found(Spender::Afl, None, Find::Site);
                }
            }
        }
        f64::from(own) / 120_000.0
    };
    assert!(own_share(Mechanisms::default()) > 0.8);
    assert!(own_share(Mechanisms::default().without(Mechanism::Yields)) < 0.25);
}

#[test]
fn samples_become_effort_only_for_sites_that_a_seed_reaches() {
    let mut simulation = Simulation::empty(Config::default(), SECOND / 1000, ByNumber::default());
    simulation.seed(&[0], &[0, 1], 100);
    simulation.scheduler.sampled(&[0, 1, 2].map(SiteId), 100);
    simulation.scheduler.sampled(&[SiteId(1)], 30);
    simulation.run_for(MINUTE);
    assert_eq!(simulation.scheduler.knowledge().executions[..3], [100, 130, 0]);
}
