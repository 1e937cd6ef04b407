//! What every task is told.

use super::{Feature, Origin, SeedId};
use crate::program::{Coverage, Gauged, Logged, SiteId};
use std::rc::Rc;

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
