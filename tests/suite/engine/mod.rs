//! The engine and the papers' algorithms, on a made-up program and executor.

mod default;
mod paper;
mod simulation;
mod survivors;
