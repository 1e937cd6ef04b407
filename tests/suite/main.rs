//! Tests with the real parts: an installation, clang, and `afl-fuzz`. They are one program, so
//! that they share one installation.

mod afl_options;
mod aiming;
mod analysers;
mod analysis;
mod bad_input;
mod beside_the_fuzzer;
mod builds;
mod campaigns;
mod clusters;
mod commits;
mod compatibility;
mod durability;
mod explaining;
mod faults;
mod finding_files;
mod gate;
mod headroom;
mod inference;
mod installation;
mod libraries;
mod mechanisms;
mod no_harm;
mod oss_fuzz;
mod placing;
mod reports;
mod sastfuzz;
mod scheduling;
mod sharing;
mod steering;
mod support;
mod svf;
mod triage;
mod walkthrough;
mod watching;
