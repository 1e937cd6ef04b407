use bayzzer::{
    analysis::Evidence,
    findings::Flag,
    papers,
    program::{Block, BlockId, CallGraph, Callee, ControlFlow, FileId, FunctionId, SiteId},
    steer::*,
};
use std::{cell::RefCell, collections::HashMap, ops::Range, rc::Rc, time::Duration};

pub const SITES: usize = 40;
pub const MILLISECOND: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);
pub const HOUR: Duration = Duration::from_secs(3600);

pub fn span(numbers: Range<u32>) -> Vec<u32> {
    numbers.collect()
}

/// What a ranking would know. Lower numbers are likelier, and a failure puts a site last.
pub struct Known {
    pub evidence: [Evidence; SITES + 1],
    pub attempts: [u32; SITES + 1],
    pub executions: [u64; SITES + 1],
    pub is_inferring: bool,
}

struct ByNumber(Rc<RefCell<Known>>);

impl Knowledge for ByNumber {
    fn evidence(&self, site: SiteId) -> Evidence {
        self.0.borrow().evidence[site.index()]
    }

    fn attempts(&self, site: SiteId) -> u32 {
        self.0.borrow().attempts[site.index()]
    }

    fn learn(&mut self, site: SiteId, event: SiteEvent) {
        let (known, site) = (&mut *self.0.borrow_mut(), site.index());
        match event {
            SiteEvent::Reached => {}
            SiteEvent::Triggered => known.evidence[site] = Some(true),
            SiteEvent::Ran { executions } => known.executions[site] += executions,
            SiteEvent::Tried { failed, .. } => {
                known.attempts[site] += 1;
                known.evidence[site] = known.evidence[site].or(failed.then_some(false));
            }
        }
    }

    fn clear_failures(&mut self) {
        self.0.borrow_mut().evidence.iter_mut().for_each(|each| _ = each.take_if(|it| !*it));
    }

    fn update(&mut self) {}

    fn probabilities(&mut self) -> Option<Vec<f64>> {
        let known = self.0.borrow();
        let of = |site: usize| if known.evidence[site].is_some() { 1e-4 } else { 1.0 } / (1 + site) as f64;
        (!known.is_inferring).then(|| (0..SITES).map(of).collect())
    }
}

/// How an input ends, and its features.
pub type Behaviour = fn(&[u8]) -> (Ending, Vec<Feature>);

/// Block `n` holds site `n`, and ten blocks make a function, which calls the next. A mutant runs
/// the blocks of the seed that it descends from, and takes as long.
pub struct Simulation {
    pub engine: Engine,
    pub known: Rc<RefCell<Known>>,
    pub now: Duration,
    pub behaviour: Behaviour,
    /// By seed that was given: the time of its mutants for each kind of work.
    pub time: HashMap<(SeedId, Work), Duration>,
    pub stages: Vec<(Duration, Stage)>,
    /// Of every input that has run.
    pub digest: xxhash_rust::xxh64::Xxh64,
    flow: ControlFlow,
    routes: HashMap<SeedId, (Vec<u32>, Duration)>,
}

impl Simulation {
    /// With a seed for each site, whose runs take `step`.
    pub fn new(config: Config, step: Duration) -> Self {
        let mut simulation = Self::empty(config, &[], 1);
        (0..SITES as u32).for_each(|site| _ = simulation.seed(&[site], step));
        simulation
    }

    pub fn empty(config: Config, flagged: &[u32], random_seed: u64) -> Self {
        let block = |number: u32| Block {
            function: FunctionId(number / 10),
            next: Vec::new(),
            calls: Vec::new(),
            sites: vec![SiteId(number)],
            branch: None,
        };
        let blocks = (0..SITES as u32).map(block).collect();
        let flow = ControlFlow { blocks, callees: vec![Callee::default(); 4], roots: Vec::new() };
        let calls = (0..3).map(|caller| (FunctionId(caller), FunctionId(caller + 1), 1)).collect();
        let calls = CallGraph::new(4, calls, (0..4).map(FunctionId));
        let flag = |&number: &u32| Flag {
            file: FileId(0),
            line: number,
            blocks: vec![BlockId(number)],
            sites: vec![SiteId(number)],
            score: 1.0,
        };
        let flags: Vec<_> = flagged.iter().map(flag).collect();
        let view = ProgramView { site_count: SITES, calls: &calls, flow: &flow, flags: &flags };
        let known = Rc::new(RefCell::new(Known {
            evidence: [None; SITES + 1],
            attempts: [0; SITES + 1],
            executions: [0; SITES + 1],
            is_inferring: false,
        }));
        let (now, random) = (Duration::ZERO, fastrand::Rng::with_seed(random_seed));
        let world = World::new(config, &view, Box::new(ByNumber(Rc::clone(&known))), random, now);
        Self {
            engine: Engine::new(world, papers::tasks(&config, &view, now)),
            known,
            now,
            behaviour: |_| (Ending::Finished, Vec::new()),
            time: HashMap::new(),
            stages: Vec::new(),
            digest: Default::default(),
            flow,
            routes: HashMap::new(),
        }
    }

    pub fn seed(&mut self, blocks: &[u32], step: Duration) -> SeedId {
        let seed = self.engine.adopt(b"f(one, 22) {three}", Role::Queued, Origin::default(), false);
        self.routes.insert(seed, (blocks.to_vec(), step));
        seed
    }

    pub fn run_until(&mut self, done: impl Fn(&Self) -> bool) {
        let mut batch = Batch::new(self.engine.world.config.input_lengths);
        while !done(self) {
            assert!(self.now < 1000 * HOUR);
            if self.engine.propose(self.now, &mut batch) {
                let mut outcome = self.execute(&batch);
                self.now += outcome.cost();
                self.engine.observe(&batch, &mut outcome);
            } else {
                // AFL++ has the time.
                self.now += self.routes.values().map(|&(_, step)| step).min().unwrap();
            }
            let stage = self.engine.world.stage;
            if self.stages.last().is_none_or(|&(_, last)| last != stage) {
                self.stages.push((self.now, stage));
            }
        }
    }

    pub fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        self.run_until(|simulation| simulation.now >= end);
    }

    /// Runs to the end of the present or next round, and returns the seeds that it exploited.
    pub fn round(&mut self) -> Vec<u32> {
        let rounds = self.engine.world.rounds;
        self.time.clear();
        self.run_until(|simulation| simulation.engine.world.rounds > rounds);
        let exploited = self.time.keys().filter(|(_, work)| *work == Work::Exploiting);
        let mut seeds: Vec<_> = exploited.map(|(seed, _)| seed.0).collect();
        seeds.sort_unstable();
        seeds
    }

    pub fn seconds(&self, seed: u32, work: Work) -> f64 {
        self.time.get(&(SeedId(seed), work)).map_or(0.0, Duration::as_secs_f64)
    }

    pub fn with_evidence(&self, wanted: bool) -> Vec<u32> {
        let evidence = self.known.borrow().evidence;
        (0..SITES as u32).filter(|&site| evidence[site as usize] == Some(wanted)).collect()
    }

    fn execute(&mut self, batch: &Batch) -> Outcome {
        let mut outcome = Outcome::default();
        for (index, origin) in batch.origins.iter().enumerate() {
            let parent = |&seed: &SeedId| self.engine.world.corpus[seed].origin.parent;
            let root = std::iter::successors(origin.parent, parent).last().unwrap();
            let (blocks, time) = self.routes.get(&root).cloned().unwrap_or((vec![], MILLISECOND));
            let (ending, features) = (self.behaviour)(batch.input(index));
            self.digest.update(batch.input(index));
            *self.time.entry((root, origin.work.unwrap())).or_default() += time;
            let start = outcome.features.len();
            outcome.features.extend(features);
            let features = start..outcome.features.len();
            outcome.runs.push(Run { ending, time, cost: time, features, ..Run::default() });
            if let Watch::Blocks | Watch::Everything = batch.watch {
                outcome.readings.coverage =
                    self.flow.coverage(blocks.into_iter().map(BlockId).collect());
            }
        }
        outcome
    }
}

/// Each kind of byte that an input has is an edge. Some inputs crash, and long ones are slow.
pub fn parser(input: &[u8]) -> (Ending, Vec<Feature>) {
    let class = |edge: u8| input.iter().filter(|&&byte| byte / 4 == edge).count().checked_ilog2();
    let feature = |edge: u8| Some(Feature::new(edge.into(), class(edge)?.min(7) as u8));
    let ending = match input {
        [first @ 0xf0..=0xff, ..] => Ending::Crashed((*first).into()),
        _ if input.len() > 2000 => Ending::Cut,
        _ => Ending::Finished,
    };
    (ending, (0..64).filter_map(feature).collect())
}
