//! From value flow to facts, to derivations, to a Bayesian network; and the file that keeps them.

mod cache;
mod derivation;
mod evidence;
mod facts;
mod file;
mod model;
mod value_flow;

pub use cache::{Request, analysis_for, analyze};
pub use derivation::DerivationGraph;
pub use evidence::read_evidence;
pub use facts::{Facts, Variable};
pub use model::{Evidence, Model, Ranking, SiteNetwork};
pub use value_flow::{BackEnd, ValueFlow};

use crate::program::Program;
use serde::{Deserialize, Serialize};

/// All that the plugin needs to know of a binary.
#[derive(Debug, Serialize, Deserialize)]
pub struct Analysis {
    /// The binary's, when it was analysed.
    pub fingerprint: u64,
    pub back_end: BackEnd,
    pub program: Program,
    pub derivations: DerivationGraph,
}
