use crate::output::Output;
use bayzzer::{
    error::{IoContext, Result, printable},
    launch::{BuiltTarget, OssFuzzBuild},
    plugin::Settings,
};
use std::{env, fmt, path::PathBuf};

/// Run an OSS-Fuzz build.sh from the current folder, and leave $OUT ready to fuzz
#[derive(clap::Args)]
pub struct Options {
    /// The script, unmodified
    #[arg(value_name = "BUILD_SH")]
    script: PathBuf,
    /// The script's $SRC [default: the script's folder]
    #[arg(long, value_name = "DIR", env = "SRC")]
    src: Option<PathBuf>,
    /// The script's $OUT
    #[arg(long, value_name = "DIR", env = "OUT", default_value = "out")]
    out: PathBuf,
    /// The script's $WORK [default: a temporary folder]
    #[arg(long, value_name = "DIR", env = "WORK")]
    work: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(serde::Serialize)]
struct Summary {
    targets: Vec<BuiltTarget>,
}

impl Options {
    pub fn run(self) -> Result<()> {
        let scratch = tempfile::tempdir().cannot("make a folder in", &env::temp_dir())?;
        let build = OssFuzzBuild {
            source: self.src.unwrap_or_else(|| self.script.with_file_name(".")),
            script: self.script,
            out: self.out,
            work: self.work.unwrap_or(scratch.path().to_owned()),
            analysis: Settings::from_environment()?.analysis,
        };
        self.output.print(&Summary { targets: build.run()? })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for target in &self.targets {
            writeln!(out, "{}: {} sites", printable(&target.path), target.sites)?;
        }
        writeln!(out, "To fuzz one, run the bayzzer beside it: bayzzer fuzz -o CAMPAIGN -- HARNESS")
    }
}
