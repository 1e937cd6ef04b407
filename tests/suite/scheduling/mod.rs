//! The scheduler, without a fuzzer.

mod as_shipped;
mod paper;
mod simulation;

pub use simulation::ByNumber;
