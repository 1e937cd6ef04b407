//! A noisy-OR Bayesian network, inference on it, and fitting. Nothing here knows of programs or fuzzing.

mod engine;
mod fitting;
mod inference;
mod network;
mod node_set;

pub use engine::{Engine, Likelihood};
pub use fitting::{Group, fit, logistic};
pub use inference::{Inference, MAX_SWEEPS, infer, infer_until};
pub use network::{Link, Network, NodeId};
