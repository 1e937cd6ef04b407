use crate::output::Output;
use bayzzer::{error::Result, report::Explanation};
use std::path::PathBuf;

/// Say why the sites on a source line stand where they do in a campaign's ranking
#[derive(clap::Args)]
pub struct Options {
    /// The folder given to afl-fuzz -o
    out: PathBuf,
    /// The end of a source file's path and a line, or a site's ID
    #[arg(value_name = "FILE:LINE")]
    place: String,
    /// Show each site on the line, with the path from the input and all that moved it
    #[arg(short = 'v', long, visible_alias = "verbose")]
    details: bool,
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self) -> Result<()> {
        self.output.print_with(&Explanation::of(&self.out, &self.place)?, self.details)
    }
}
