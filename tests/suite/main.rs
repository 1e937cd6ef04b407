//! Tests with the real parts: an installation, clang, and `afl-fuzz`. They are one program, so
//! that they share one installation.

mod analysis;
mod bad_input;
mod campaigns;
mod faults;
mod inference;
mod installation;
mod scheduling;
mod steering;
mod support;
