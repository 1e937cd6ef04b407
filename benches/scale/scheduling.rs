//! Drives the scheduler through a simulated campaign with a long queue.

use bayzzer::{
    analysis::{Analysis, Evidence},
    program::{BlockId, Coverage, SiteId},
    schedule::{Config, Execution, Knowledge, ProgramView, Scheduler, SiteEvent},
};
use std::time::{Duration, Instant};

const EXECUTION_TIME: Duration = Duration::from_micros(100);
/// An hour's, at that speed.
const EXECUTIONS: u32 = 36_000_000;
/// Each seed runs the first so many blocks, and as many in stretches elsewhere.
const COMMON_BLOCKS: u32 = 500;
const STRETCH: u32 = 50;

/// Inference has a thread of its own, and is measured apart.
struct Fixed(Vec<f64>);

impl Knowledge for Fixed {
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
        Some(self.0.clone())
    }
}

fn coverage(analysis: &Analysis, random: &mut fastrand::Rng) -> Coverage {
    let flow = &analysis.program.flow;
    let mut blocks: Vec<_> = (0..COMMON_BLOCKS).map(BlockId).collect();
    for _ in 0..COMMON_BLOCKS / STRETCH {
        let start = random.u32(..flow.blocks.len() as u32 - STRETCH);
        blocks.extend((start..start + STRETCH).map(BlockId));
    }
    flow.coverage(blocks)
}

/// The scheduler's share of an hour in which the queue grows to `entries`.
pub fn share_of_an_hour(analysis: &Analysis, probabilities: Vec<f64>, entries: u32) -> f64 {
    let program = &analysis.program;
    let (calls, flow) = (&program.calls, &program.flow);
    let view = ProgramView { site_count: program.site_count(), calls, flow, flags: &[] };
    let (mut random, mut now) = (fastrand::Rng::with_seed(1), Duration::ZERO);
    let mut scheduler =
        Scheduler::new(Config::default(), view, Fixed(probabilities), random.fork(), now);
    let started = Instant::now();
    for execution in 0..EXECUTIONS {
        if execution % (EXECUTIONS / entries) == 0 {
            let seed = scheduler.add_seed();
            scheduler.measured(seed, coverage(analysis, &mut random), EXECUTION_TIME, 100, now);
        }
        let steered = scheduler.choose(now);
        scheduler.executed(Execution { steered, time: EXECUTION_TIME, ..Execution::default() });
        now += EXECUTION_TIME;
    }
    started.elapsed().div_duration_f64(now)
}
