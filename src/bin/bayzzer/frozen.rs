use bayzzer::{error::Result, frozen};
use std::{ffi::OsString, path::PathBuf, time::Duration};

/// For the benchmark: count the crashes of each seed and tactic on a corpus that does not grow
#[derive(clap::Args)]
pub struct Options {
    #[arg(short = 'i', value_name = "IN")]
    corpus: PathBuf,
    #[arg(short = 'o', value_name = "OUT")]
    out: PathBuf,
    #[arg(short = 'V', value_name = "SECONDS")]
    seconds: u32,
    #[arg(value_name = "BINARY [ARGS]", required = true, last = true)]
    target: Vec<OsString>,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let time = Duration::from_secs(self.seconds.into());
        frozen::measure(self.target, &self.corpus, time, &self.out)
    }
}
