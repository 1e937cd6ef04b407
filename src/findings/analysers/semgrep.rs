//! Semgrep, with our own rules, so that it needs no network.

use super::{
    job::{Analyser, Attempt, Job},
    merged_sarif,
};
use std::fs;

pub const ANALYSER: Analyser = Analyser {
    name: "semgrep",
    file: "semgrep.sarif",
    find: || which::which("semgrep").ok(),
    install: "pipx install semgrep",
    run,
};

const RULES: &str = include_str!("semgrep-rules.yml");

/// Its own limits of size and time are off, as they would drop large files without failing.
#[rustfmt::skip]
const OPTIONS: [&str; 10] = [
    "scan", "--sarif", "--config=rules.yml", "--metrics=off", "--disable-version-check",
    "--oss-only", "--no-git-ignore", "--no-rewrite-rule-ids", "--max-target-bytes=0", "--timeout=0",
];

fn run(job: &Job) -> Attempt {
    fs::write(job.scratch("rules.yml"), RULES)?;
    let mut parts = Vec::new();
    for files in job.batches() {
        let part = job.scratch(format!("{}.sarif", parts.len()));
        let mut command = job.command()?;
        command.args(OPTIONS).arg(format!("--jobs={}", job.threads)).arg("--output").arg(&part);
        // A user's login must not make it call home.
        command.env("SEMGREP_SETTINGS_FILE", job.scratch("settings.yml"));
        command.env("SEMGREP_LOG_FILE", job.scratch("semgrep.log")).env_remove("SEMGREP_APP_TOKEN");
        job.run(command.args(files))?;
        parts.push(part);
    }
    merged_sarif::write(job, &parts, |_| {})
}
