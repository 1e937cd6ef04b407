//! Our own mutations: tactics that seek a program's limits; solvers that take an access past
//! its bound, and a branch another way; and, after WindRanger, changes to the bytes that move a comparison.

mod aim;
mod bits;
mod bytes;
mod descent;
mod dial;
mod edits;
mod guesses;
mod influence;
mod patches;
mod search;
mod tactics;
mod tokens;
mod turn;

pub use aim::mutate;
pub(crate) use descent::Descent;
pub use edits::replace;
pub use influence::{Influence, Lever};
pub(crate) use patches::Patch;
pub use tactics::{Tactic, Tactics, difference};
pub(crate) use turn::Turn;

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
