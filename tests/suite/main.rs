//! Tests with the real parts: an installation, clang, and `afl-fuzz`. They are one program, so
//! that they share one installation.

mod afl_options;
mod analysers;
mod analysis;
mod bad_input;
mod builds;
mod campaigns;
mod clusters;
mod durability;
mod explaining;
mod faults;
mod finding_files;
mod inference;
mod installation;
mod libraries;
mod mechanisms;
mod oss_fuzz;
mod placing;
mod reports;
mod sastfuzz;
mod scheduling;
mod sharing;
mod steering;
mod support;
mod svf;
mod watching;
