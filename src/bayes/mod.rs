//! A noisy-OR Bayesian network, inference on it, and fitting. Nothing here knows of programs or fuzzing.

mod engine;
mod fitting;
mod inference;
mod network;
mod node_set;

pub use engine::Engine;
pub(crate) use engine::Likelihood;
pub use fitting::fit;
pub(crate) use fitting::{Group, logistic};
pub use inference::{Inference, MAX_SWEEPS, infer, infer_until};
pub use network::{Link, Network, NodeId};
