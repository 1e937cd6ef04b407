//! The two papers' own algorithms, each as one task that reads as its paper does. The default
//! algorithm knows nothing of them.

mod bayzzer;
pub mod sastfuzz;
mod stage;

pub(crate) use bayzzer::Bayzzer;

use crate::steer::{
    Config, Mechanism, Policy, ProgramView, StageLengths,
    task::{self, Exploit, Explore, Task},
};
use std::time::Duration;

/// All tasks of a campaign with those settings, but for a harness's own mutator.
pub fn tasks(config: &Config, program: &ProgramView, now: Duration) -> Vec<Box<dyn Task>> {
    let mut tasks = task::for_config(config, program);
    let draws_seeds = config.has(Mechanism::FreshSeeds);
    if config.policy == Policy::SastFuzz {
        tasks.push(Box::new(sastfuzz::SastFuzz::new(*config, program, now)));
    } else if !draws_seeds || config.lengths == StageLengths::Paper {
        tasks.push(Box::new(Bayzzer::new(config.lengths, program.calls.clone(), now)));
        return tasks;
    }
    if draws_seeds {
        tasks.push(Box::new(Explore::default()));
    }
    if config.policy.has_targets() {
        tasks.push(Box::new(Exploit::default()));
    }
    tasks
}
