//! What `report` and `replay` share: triage, its files, and the gate.

use crate::{gate::Gate, output::Output};
use bayzzer::{
    error::{IoContext, Result, notify, printable},
    files,
    report::{Verdicts, sarif},
    triage::{Checkout, Crashes, Inputs, KnownFaults, Triage},
};
use serde::Serialize;
use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(clap::Args)]
pub struct Files {
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write the faults as SARIF 2.1.0, for code scanning
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct WriteUp {
    #[command(flatten)]
    pub files: Files,
    /// The root of the sources, for files that have moved since the build and for SARIF's paths
    #[arg(long, value_name = "DIR")]
    pub source: Option<PathBuf>,
    /// The time limit of each replay [default: 10, and for hangs the campaign's]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// Do not search for leaks and oversized allocations, unless --fail-on names them
    #[arg(long)]
    quick: bool,
    /// How many replays run at once [default: one, or as many as the campaign had instances]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Copy the input of each fault, and of each crash in doubt, here; the report names the copies
    #[arg(long, value_name = "DIR")]
    save_inputs: Option<PathBuf>,
    #[command(flatten)]
    pub gate: Gate,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    triage: &'a Triage,
    verdicts: &'a Verdicts,
    html: Option<String>,
    sarif: Option<String>,
}

impl Files {
    pub fn is_any(&self) -> bool {
        self.html.is_some() || self.sarif.is_some()
    }

    /// That each has a folder to go to, or will have once `out` is made.
    pub fn check(&self, out: &Path) -> Result<()> {
        let folders = self.html.iter().chain(&self.sarif).filter_map(|file| file.parent());
        let mut folders = folders.filter(|folder| !out.starts_with(folder));
        folders.try_for_each(|folder| folder.read_dir().map(drop).cannot("write to", folder))
    }
}

impl WriteUp {
    /// Without files to write, it does no more than the gate needs.
    pub fn after_fuzzing(files: Files, gate: Gate) -> Self {
        let (source, timeout, jobs, save_inputs, output) = Default::default();
        Self { quick: !files.is_any(), files, source, timeout, jobs, save_inputs, gate, output }
    }

    pub fn triage(
        &self,
        inputs: &Inputs,
        checkout: &Checkout,
        known: Option<&KnownFaults>,
    ) -> Result<Triage> {
        let mut request = self.gate.request(checkout, known);
        request.timeout = self.timeout.map(|seconds| Duration::from_secs(seconds.into()));
        request.checks_memory |= !self.quick;
        (request.jobs, request.inputs_folder) =
            (self.jobs.map(usize::from), self.save_inputs.as_deref());
        Triage::of(inputs, &request)
    }

    /// The faults are printed even if a file cannot be written.
    pub fn finish(
        &self,
        (triage, verdicts): (&Triage, &Verdicts),
        (program, checkout): (&Path, &Checkout),
        page: impl FnOnce(&Crashes) -> String,
    ) -> Result<()> {
        let (all, mut failure) = (triage.together(), Ok(()));
        let mut write = |path: &PathBuf, text: String| {
            let outcome = files::write_whole(path, text.as_bytes());
            outcome.map(|()| path.display().to_string()).map_err(|error| failure = Err(error)).ok()
        };
        let html = self.files.html.as_ref().and_then(|path| write(path, page(&all)));
        let sarif = self.files.sarif.as_ref().and_then(|path| {
            if self.gate.would_accept_in(path, triage) {
                notify(printable(&format!(
                    "{} holds the known faults, and is left as it is",
                    path.display()
                )));
                return None;
            }
            write(path, sarif::render(program, &all, checkout))
        });
        self.output.print(&Summary { triage, verdicts, html, sarif })?;
        failure.and_then(|()| self.gate.judge(triage))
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
