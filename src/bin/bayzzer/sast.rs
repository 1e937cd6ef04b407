use crate::output::Output;
use bayzzer::{
    error::{Error, Result},
    findings::analysers::{Request, Tool},
};
use std::{path::PathBuf, thread, time::Duration};

/// Run the static analysers that are installed, for `bayzzer analyze --findings`
#[derive(clap::Args)]
pub struct Options {
    /// A folder of sources, or a compile_commands.json
    #[arg(value_name = "SOURCES", default_value = ".")]
    sources: PathBuf,
    /// The folder for the findings, one file for each tool
    #[arg(short = 'o', value_name = "DIR", default_value = "bayzzer-findings")]
    out: PathBuf,
    /// Run only these, separated by commas [default: all that are installed]
    #[arg(long, value_name = "TOOL", value_delimiter = ',', ignore_case = true)]
    tools: Vec<Tool>,
    /// Each tool's time limit
    #[arg(long, value_name = "SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// How many tools run at once, and how many processes each may use [default: the cores]
    #[arg(short = 'j', value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let Self { sources, out, tools, timeout, jobs, output } = self;
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        let (time_limit, jobs) =
            (Duration::from_secs(timeout), jobs.map_or_else(cores, usize::from));
        let summary = Request { sources, out, tools, time_limit, jobs }.run()?;
        output.print(&summary)?;
        if !summary.has_results() {
            return Err(Error::new("every analyser failed", "see the causes and logs above"));
        }
        Ok(())
    }
}
