//! Tasks. Each owns its whole job: which seed, which edit, what to watch, and what it learns. To
//! add one, write a file with a type that implements [`Task`], and name it in [`for_config`].

mod borrow;
mod close;
mod exploit;
mod explore;
mod framing;
mod harness;
mod import;
mod keywords;
mod measure;
mod relatives;
mod rerun;
mod shrink;
mod survey;
mod turn;
mod vary;

pub(crate) use super::news::{Discovery, News, Survey};
pub(crate) use borrow::Borrow;
pub(crate) use close::{Approach, Close};
pub use exploit::Exploit;
pub(crate) use explore::Explore;
pub(crate) use harness::{Harness, Mutator};
pub(crate) use import::{Import, Inputs};
pub(crate) use turn::Turn;

use super::{Batch, Config, Mechanism, Outcome, ProgramView, World, Worth};
use std::any::Any;

/// A longer seed is only mutated blindly.
const LONGEST_SOLVED: usize = 128 << 10;

pub trait Task: Any {
    fn worth(&self, world: &World) -> Worth;

    /// Leaves the batch empty if it has nothing to run after all.
    fn propose(&mut self, world: &mut World, batch: &mut Batch);

    /// Of its own batch, after the engine has made seeds of what is new.
    fn observe(&mut self, _world: &mut World, _batch: &Batch, _outcome: &Outcome) {}

    fn hear(&mut self, _world: &mut World, _news: &News) {}
}

/// All but those that choose seeds for blind mutants, of which the papers have their own.
pub fn for_config(config: &Config, program: &ProgramView) -> Vec<Box<dyn Task>> {
    let mut tasks: Vec<Box<dyn Task>> = vec![
        Box::new(measure::Measure::default()),
        Box::new(shrink::Shrink::default()),
        Box::new(survey::Surveying::default()),
        Box::new(rerun::Rerun::default()),
        Box::new(Borrow::default()),
    ];
    if config.has(Mechanism::Tactics) {
        tasks.push(Box::new(framing::Framing::default()));
    }
    let has = |mechanism| config.policy.has_targets() && config.has(mechanism);
    if has(Mechanism::Reaching) {
        tasks.push(Box::new(Turn::new(config, program)));
        tasks.push(Box::new(keywords::Keywords::default()));
    }
    if has(Mechanism::Headroom) {
        tasks.push(Box::new(Close::default()));
    }
    if has(Mechanism::Paths) {
        tasks.push(Box::new(vary::Vary::new(vary::Kind::Flagged)));
        tasks.push(Box::new(vary::Vary::new(vary::Kind::Stale)));
    }
    if has(Mechanism::Relatives) {
        tasks.push(Box::new(relatives::Relatives::default()));
    }
    tasks
}

fn if_busy(is_busy: bool, worth: Worth) -> Worth {
    if is_busy { worth } else { Worth::Idle }
}
