//! Runs the static analysers that are installed.
