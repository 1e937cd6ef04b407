//! cppcheck. Older releases write no SARIF, so it is asked for XML.

use super::{
    database,
    job::{Analyser, Attempt, Failure, Job},
    unit::Unit,
};
use crate::findings::read::read_file;
use std::fs;

pub const ANALYSER: Analyser = Analyser {
    name: "cppcheck",
    file: "cppcheck.xml",
    find: || which::which("cppcheck").ok(),
    install: "apt-get install cppcheck",
    run,
};

fn run(job: &Job) -> Attempt {
    let units = &job.project.units;
    // Its options are relative to the scratch folder, in which it runs.
    database::write(&job.scratch("compile_commands.json"), units, options)?;
    job.run(job.command()?.args([
        "--project=compile_commands.json",
        "--enable=warning,portability",
        "--inline-suppr",
        "--xml",
        "--output-file=cppcheck.xml",
        &format!("-j{}", job.threads),
    ]))?;
    job.adopt(&job.scratch("cppcheck.xml"))?;

    let report = read_file(&job.output())?;
    if !report.unparsed.is_empty() {
        // Its reasons are in the XML, and users are sent to the log.
        job.note(&String::from_utf8_lossy(&fs::read(job.output())?))?;
    }
    let is_unparsed = |unit: &Unit| report.unparsed.contains(&*unit.file.to_string_lossy());
    if report.findings.list.is_empty() && units.iter().all(is_unparsed) {
        return Err(Failure("it can parse no unit".to_owned()));
    }
    Ok(())
}

/// It knows only `-I`, and does better without the system's headers.
fn options(unit: &Unit) -> Vec<String> {
    let own = unit.includes.iter().filter(|(option, _)| ["-I", "-iquote"].contains(option));
    own.map(|(_, folder)| format!("-I{}", folder.display())).chain(unit.options.clone()).collect()
}
