//! The options that say which lines to aim at, and what to do if they are missed.

use bayzzer::{
    analysis::stored_libraries,
    error::{Result, notify},
    findings::{self, Findings},
    program::{Binary, Executable},
};
use std::{
    path::{Path, PathBuf},
    process,
};

const UNREACHED_STATUS: i32 = 3;

#[derive(clap::Args)]
pub struct Aims {
    /// A file or folder of analysers' findings, a crash's report, or a list of FILE:LINE; may
    /// be repeated. They replace earlier findings
    #[arg(long, value_name = "PATH")]
    findings: Vec<PathBuf>,
    /// Also flag what has changed since the merge base with this git revision, or in A...B, in the
    /// repository of the current folder, or else of the program
    #[arg(long, value_name = "REV")]
    since: Option<String>,
}

impl Aims {
    pub fn is_given(&self) -> bool {
        !self.findings.is_empty() || self.since.is_some()
    }

    pub fn read(&self, binary: &Path, libraries: &[PathBuf]) -> Result<Option<Findings>> {
        let mut findings = findings::read(&self.findings)?;
        let Some(revision) = &self.since else {
            return Ok(self.is_given().then_some(findings));
        };
        let libraries = [libraries, &stored_libraries(binary)].concat();
        let units = Binary::read(&Executable::at(binary)?, &libraries)?;
        let changes_in = |folder| findings::affected_since(revision, folder, &units);
        let beside = |error| {
            let folder = binary.parent().filter(|folder| *folder != Path::new(""));
            folder.and_then(|folder| changes_in(folder).ok()).ok_or(error)
        };
        findings.merge(changes_in(Path::new(".")).or_else(beside)?);
        Ok(Some(findings))
    }
}

#[derive(clap::Args)]
pub struct ReachGate {
    /// Exit with status 3 if a flagged line was not reached, and nothing else fails
    #[arg(long)]
    fail_on_unreached: bool,
}

impl ReachGate {
    /// Ends the process if any line is unreached.
    pub fn judge(&self, unreached: usize) {
        if self.fail_on_unreached && unreached > 0 {
            notify(format!("{unreached} flagged line(s) were not reached"));
            process::exit(UNREACHED_STATUS);
        }
    }
}
