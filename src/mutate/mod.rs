//! Edits of bytes, with no state but their own: havoc, and tactics that seek a program's limits;
//! solvers that take an access past its bound, and a branch another way; cuts that shrink an input;
//! and, after WindRanger, changes to the bytes that move a comparison.

mod aim;
mod bits;
mod cutter;
mod descent;
mod dial;
mod edits;
mod frames;
mod guesses;
mod havoc;
mod influence;
mod literals;
mod materials;
mod patches;
mod search;
mod tactics;
mod tokens;
mod turn;

pub(crate) use aim::mutate;
pub(crate) use cutter::Cutter;
pub(crate) use descent::Descent;
pub use edits::replace;
pub(crate) use frames::{FrameSearch, Frames};
pub(crate) use influence::{Influence, Lever};
pub(crate) use literals::Literals;
pub(crate) use materials::Materials;
pub(crate) use patches::Patch;
pub use tactics::edit;
pub(crate) use tactics::{Tactic, difference, edit_field};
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
