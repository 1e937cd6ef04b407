//! Our own mutations: tactics that seek a program's limits, and, after WindRanger, changes to the
//! bytes that move a comparison.

mod aim;
mod edits;
mod influence;
mod tactics;
mod tokens;

pub use aim::mutate;
pub use edits::replace;
pub use influence::{Influence, Lever};
pub use tactics::{Tactic, Tactics, difference};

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
