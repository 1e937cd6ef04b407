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
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self) -> Result<()> {
        self.output.print(&Explanation::of(&self.out, &self.place)?)
    }
}
