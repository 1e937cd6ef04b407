//! Tasks. Each owns its whole job: which seed, which edit, what to watch, and what it learns. To
//! add one, write a file with a type that implements [`Task`], and name it in [`for_config`].

mod borrow;
mod close;
mod exploit;
mod explore;
mod framing;
mod harness;
mod keywords;
mod measure;
mod relatives;
mod rerun;
mod shrink;
mod survey;
mod turn;

pub use borrow::Borrow;
pub use close::{Approach, Close};
pub use exploit::Exploit;
pub use explore::Explore;
pub use harness::{Harness, Mutator};
pub use turn::Turn;

use super::{
    Batch, Config, Feature, Mechanism, Origin, Outcome, ProgramView, SeedId, World, Worth,
};
use crate::program::{Coverage, Gauged, Logged, SiteId};
use std::{any::Any, rc::Rc};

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

/// What every task is told.
#[derive(Debug)]
pub enum News {
    /// A seed has come from outside, and has not run here.
    Adopted(SeedId),
    /// A run has become a seed, which may still be shrunk.
    Found(Discovery),
    /// The seed may be used. It `is_important` unless only its counts are new.
    Ready {
        seed: SeedId,
        is_important: bool,
    },
    Surveyed(Survey),
    /// One run, which stands for so many, ran these targets.
    Sampled {
        targets: Vec<SiteId>,
        executions: u64,
    },
    /// A run was cut. It `is_new` if no earlier such run took some edge of it.
    Cut {
        bytes: Rc<[u8]>,
        origin: Origin,
        is_new: bool,
    },
    /// With its trigger, if that is fit to be mutated.
    Triggered {
        site: SiteId,
        seed: Option<SeedId>,
        is_new: bool,
    },
    /// Comes about twice a second.
    Tick {
        has_new_weights: bool,
    },
    ExecutorChanged,
    Stopping,
}

#[derive(Clone, Debug)]
pub struct Discovery {
    pub seed: SeedId,
    /// These two are sorted.
    pub features: Vec<Feature>,
    pub new: Vec<Feature>,
    pub has_new_edge: bool,
}

/// All that one run of a seed shows.
#[derive(Debug)]
pub struct Survey {
    pub seed: SeedId,
    pub coverage: Coverage,
    pub targets: Vec<SiteId>,
    pub gauged: Vec<Gauged>,
    /// Each pair of strings that it compared.
    pub logged: Vec<Logged>,
    /// It is the first seed to reach some target; or some function.
    pub is_first: bool,
    pub has_new_function: bool,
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
    if has(Mechanism::Relatives) {
        tasks.push(Box::new(relatives::Relatives::default()));
    }
    tasks
}

fn if_busy(is_busy: bool, worth: Worth) -> Worth {
    if is_busy { worth } else { Worth::Idle }
}
