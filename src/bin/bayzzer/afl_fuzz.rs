use bayzzer::{error::Result, launch::become_afl_fuzz};
use std::ffi::OsString;

/// Run afl-fuzz with the plugin, as the afl-fuzz in an OSS-Fuzz $OUT does
#[derive(clap::Args)]
pub struct Options {
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl Options {
    pub fn run(self) -> Result<()> {
        become_afl_fuzz(&self.arguments)
    }
}
