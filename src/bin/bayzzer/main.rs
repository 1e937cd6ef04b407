//! The `bayzzer` command.

mod analyze;
mod doctor;
mod fuzz;
mod output;
mod rank;
mod status;

use bayzzer::error::notify;
use clap::Parser;
use std::process::ExitCode;

/// Steer stock AFL++ towards likely memory errors
#[derive(Parser)]
#[command(name = "bayzzer", version)]
enum Command {
    Analyze(analyze::Options),
    Rank(rank::Options),
    Fuzz(fuzz::Options),
    Status(status::Options),
    Doctor(doctor::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Analyze(options) => options.run(),
        Command::Rank(options) => options.run(),
        Command::Fuzz(options) => options.run(),
        Command::Status(options) => options.run(),
        Command::Doctor(options) => options.run(),
    };
    outcome.map_err(notify).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
