//! The scheduler in a simulated fuzzer, whose clock can run through days.

use bayzzer::{
    analysis::Evidence,
    findings::Flag,
    program::{CallGraph, ControlFlow, Coverage, FunctionId, SiteId},
    schedule::{Config, Execution, Knowledge, ProgramView, Scheduler, SeedId, SiteEvent, Stage},
};
use std::time::Duration;

pub const SITES: u32 = 40;
pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(24 * 3600);

/// Ranks site 0 first, and takes some polls to catch up with an update.
pub struct ByNumber {
    pub evidence: Vec<Evidence>,
    pub attempts: Vec<u32>,
    pub executions: Vec<u64>,
    /// What inference was last started on.
    pub inferred: Vec<Evidence>,
    pub delay: u32,
    pub polls_left: u32,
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
pub struct Simulation {
    pub scheduler: Scheduler<ByNumber>,
    pub now: Duration,
    /// How long one execution takes.
    pub step: Duration,
    /// When each stage began.
    pub stages: Vec<(Duration, Stage)>,
    /// Substituted executions, by seed.
    pub mutants: Vec<u32>,
    /// All of this seed's mutants crash.
    pub crashing: Option<SeedId>,
}

impl Simulation {
    pub fn empty(config: Config, step: Duration, ranker: ByNumber) -> Self {
        Self::with_flags(config, step, ranker, &ControlFlow::default(), &[])
    }

    pub fn with_flags(
        config: Config,
        step: Duration,
        ranker: ByNumber,
        flow: &ControlFlow,
        flags: &[Flag],
    ) -> Self {
        let [main, near, far] = [0, 1, 2].map(FunctionId);
        let calls = CallGraph::new(3, vec![(main, near, 5), (near, far, 1)], [main, near, far]);
        let scheduler = Scheduler::new(
            config,
            ProgramView { site_count: SITES as usize, calls: &calls, flow, flags },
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
    pub fn new(config: Config, step: Duration) -> Self {
        let mut simulation = Self::empty(config, step, ByNumber::default());
        (0..SITES).for_each(|site| _ = simulation.seed(&[0], &[site], 100));
        simulation
    }

    pub fn seed(&mut self, functions: &[u32], sites: &[u32], micros: u64) -> SeedId {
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

    pub fn execute(&mut self) -> Option<SeedId> {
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

    pub fn run_until(&mut self, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            assert!(self.now < 30 * DAY, "stuck in {:?}", self.stages.last());
            self.execute();
        }
    }

    pub fn run_for(&mut self, length: Duration) {
        let end = self.now + length;
        self.run_until(|simulation| simulation.now >= end);
    }

    pub fn run_to_exploitation(&mut self) {
        self.run_until(|simulation| simulation.scheduler.stage() != Stage::Exploit);
        self.run_until(|simulation| simulation.scheduler.stage() == Stage::Exploit);
        self.mutants.fill(0);
    }

    /// The seeds that one more round mutates.
    pub fn round(&mut self) -> Vec<u32> {
        let before = self.scheduler.rounds();
        self.mutants.fill(0);
        self.run_until(|simulation| simulation.scheduler.rounds() > before);
        (0..).zip(&self.mutants).filter(|(_, count)| **count > 0).map(|(seed, _)| seed).collect()
    }

    pub fn with_evidence(&self, value: bool) -> Vec<u32> {
        (0..)
            .zip(&self.scheduler.knowledge().evidence)
            .filter(|(_, each)| **each == Some(value))
            .map(|(site, _)| site)
            .collect()
    }
}

pub fn span(range: std::ops::Range<u32>) -> Vec<u32> {
    range.collect()
}
