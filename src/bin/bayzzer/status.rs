use crate::output::Output;
use bayzzer::{
    error::Result,
    report::{Status, watch},
};
use std::path::PathBuf;

/// Show a campaign's progress and the source lines that it triggered
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to afl-fuzz -o
    out: PathBuf,
    /// Keep a live view on the terminal, until q is pressed
    #[arg(long, conflicts_with = "json")]
    watch: bool,
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self) -> Result<()> {
        if self.watch {
            return watch::run(&self.out);
        }
        self.output.print(&Status::of(&self.out)?)
    }
}
