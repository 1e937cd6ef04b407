//! Starts and stops `afl-fuzz` instances.

mod campaign;

pub use campaign::Campaign;
