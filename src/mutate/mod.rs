//! Our own mutations: tactics that seek a program's limits; a solver that takes an access past
//! its bound; and, after WindRanger, changes to the bytes that move a comparison.

mod aim;
mod descent;
mod dial;
mod edits;
mod guesses;
mod influence;
mod search;
mod tactics;
mod tokens;

pub use aim::mutate;
pub(crate) use descent::Descent;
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
