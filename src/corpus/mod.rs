//! Runs the inputs that campaigns have kept, to tell which lines they cover and which of them are
//! worth keeping.

mod cover;
mod coverage;
mod minimal;
mod tracer;

pub use coverage::LineCoverage;
pub use minimal::{Keeper, Kept};
