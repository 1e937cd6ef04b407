//! Tests with the real parts: an installation, clang, and `afl-fuzz`. They are one program, so
//! that they share one installation.

mod afl_options;
mod analysis;
mod bad_input;
mod builds;
mod campaigns;
mod faults;
mod inference;
mod installation;
mod libraries;
mod oss_fuzz;
mod scheduling;
mod steering;
mod support;
mod svf;
