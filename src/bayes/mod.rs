//! A noisy-OR Bayesian network, and inference on it. Nothing here knows of programs or fuzzing.

mod engine;
mod inference;
mod network;
mod node_set;

pub use engine::{Engine, Likelihood};
pub use inference::{Inference, MAX_SWEEPS, infer, infer_until};
pub use network::{Link, Network, NodeId};
