//! What `report` and `replay` share: triage, its files, and the gate.

use crate::{gate::Gate, output::Output};
use bayzzer::{
    error::{IoContext, Result, printable},
    report::{Verdicts, sarif},
    triage::{Checkout, Crashes, Inputs, KnownFaults, Triage},
};
use serde::Serialize;
use std::{
    fmt, fs,
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(clap::Args)]
pub struct WriteUp {
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write the faults as SARIF 2.1.0, for code scanning
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// The root of the sources, for files that have moved since the build and for SARIF's paths
    #[arg(long, value_name = "DIR")]
    pub source: Option<PathBuf>,
    /// The time limit of each replay [default: 10, and for hangs the campaign's]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// Do not search for leaks and oversized allocations, unless --fail-on names them
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    pub gate: Gate,
    #[command(flatten)]
    output: Output,
    #[arg(skip)]
    pub verdicts: Verdicts,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    triage: &'a Triage,
    verdicts: &'a Verdicts,
    html: Option<String>,
    sarif: Option<String>,
}

impl WriteUp {
    pub fn run(
        &self,
        inputs: &Inputs,
        program: &Path,
        checkout: &Checkout,
        known: Option<&KnownFaults>,
        page: impl FnOnce(&Crashes) -> String,
    ) -> Result<()> {
        let mut request = self.gate.request(checkout, known);
        request.timeout = self.timeout.map(|seconds| Duration::from_secs(seconds.into()));
        request.checks_memory |= !self.quick;
        let triage = Triage::of(inputs, &request)?;

        let all = triage.together();
        let write = |path: &PathBuf, text: String| {
            fs::write(path, text).cannot("write", path).map(|()| path.display().to_string())
        };
        let html = self.html.as_ref().map(|path| write(path, page(&all)));
        let sarif =
            self.sarif.as_ref().map(|path| write(path, sarif::render(program, &all, checkout)));
        let (html, sarif) = (html.transpose()?, sarif.transpose()?);
        self.output.print(&Summary { triage: &triage, verdicts: &self.verdicts, html, sarif })?;
        self.gate.judge(&triage)
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.verdicts, self.triage)?;
        if self.html.is_some() || self.sarif.is_some() {
            writeln!(out)?;
        }
        let mut files = self.html.iter().chain(&self.sarif);
        files.try_for_each(|file| writeln!(out, "wrote {}", printable(file)))
    }
}
