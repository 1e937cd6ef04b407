//! The `bayzzer` command.

mod afl_fuzz;
mod aims;
mod analyze;
mod corpus;
mod coverage;
mod doctor;
mod explain;
mod fit;
mod frozen;
mod fuzz;
mod gate;
mod manuals;
mod minimize;
mod oss_fuzz;
mod output;
mod rank;
mod replay;
mod report;
mod sast;
mod status;
mod write_up;

use bayzzer::error::notify;
use clap::Parser;
use std::process::ExitCode;

/// Steer stock AFL++ towards likely memory errors
///
/// Build a program with CC=bayzzer-cc CXX=bayzzer-c++, then run afl-fuzz as usual with
/// AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so. `bayzzer status` names the source lines that were
/// triggered.
#[derive(Parser)]
#[command(name = "bayzzer", version, args_override_self = true)]
enum Command {
    Analyze(analyze::Options),
    Sast(sast::Options),
    Rank(rank::Options),
    Fuzz(fuzz::Options),
    Status(status::Options),
    Explain(explain::Options),
    Report(report::Options),
    Replay(replay::Options),
    Minimize(minimize::Options),
    Corpus(corpus::Options),
    Coverage(coverage::Options),
    Fit(fit::Options),
    OssFuzz(oss_fuzz::Options),
    Doctor(doctor::Options),
    #[command(hide = true)]
    Manuals(manuals::Options),
    #[command(hide = true)]
    AflFuzz(afl_fuzz::Options),
    #[command(hide = true)]
    Frozen(frozen::Options),
}

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        // Clap's own status for a mistake is 2, which here means a new fault.
        Err(message) => {
            let _ = message.print();
            return ExitCode::from(u8::from(message.use_stderr()));
        }
    };
    let outcome = match command {
        Command::Analyze(options) => options.run(),
        Command::Sast(options) => options.run(),
        Command::Explain(options) => options.run(),
        Command::Report(options) => options.run(),
        Command::Replay(options) => options.run(),
        Command::Minimize(options) => options.run(),
        Command::Corpus(options) => options.run(),
        Command::Coverage(options) => options.run(),
        Command::Frozen(options) => options.run(),
        Command::Fit(options) => options.run(),
        Command::Rank(options) => options.run(),
        Command::Fuzz(options) => options.run(),
        Command::Status(options) => options.run(),
        Command::OssFuzz(options) => options.run(),
        Command::Doctor(options) => options.run(),
        Command::Manuals(options) => options.run(),
        Command::AflFuzz(options) => options.run(),
    };
    outcome.map_err(notify).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
