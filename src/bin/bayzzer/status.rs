use crate::output::Output;
use bayzzer::{
    error::Result,
    report::{Overview, watch},
};
use std::path::PathBuf;

/// Show a campaign's faults and its progress
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to afl-fuzz -o
    out: PathBuf,
    /// Keep a live view on the terminal, until q is pressed
    #[arg(long, conflicts_with = "json")]
    watch: bool,
    /// Also show the near misses, and where the time went
    #[arg(short = 'v', long, visible_alias = "verbose", conflicts_with = "watch")]
    details: bool,
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self) -> Result<()> {
        if self.watch {
            return watch::run(&self.out);
        }
        self.output.print_with(&Overview::of(&self.out)?, self.details)
    }
}
