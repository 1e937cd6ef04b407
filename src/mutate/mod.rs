//! Which bytes of a seed move a comparison, and mutation aimed at them, after WindRanger.

mod aim;
mod influence;

pub use aim::mutate;
pub use influence::{Influence, Lever};

/// What one branch compared in one execution.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Comparison {
    /// How often it ran.
    pub count: u64,
    /// Changes if any of the differences between its operands does.
    pub digest: u64,
    /// The last of them.
    pub difference: u64,
}
