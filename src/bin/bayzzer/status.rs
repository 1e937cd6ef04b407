use crate::output::Output;
use bayzzer::{error::Result, report::Status};
use std::path::PathBuf;

/// Show a campaign's progress and the source lines that it triggered
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to afl-fuzz -o
    out: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self) -> Result<()> {
        self.output.print(&Status::of(&self.out)?)
    }
}
