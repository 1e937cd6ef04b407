//! The user's choices for the scheduler.

use super::{Mechanisms, StageLengths, policy::PolicyName};
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum NegativeFeedback {
    /// Cleared after each exploration
    #[default]
    Clear,
    /// Kept for good: the paper's ablation
    Keep,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Config {
    pub policy: PolicyName,
    pub lengths: StageLengths,
    pub negative_feedback: NegativeFeedback,
    pub mechanisms: Mechanisms,
    /// SASTFuzz's initial interval.
    pub first_interval: Option<Duration>,
}
