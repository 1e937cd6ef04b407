//! Clang's static analyser, which takes one unit at a time.

use super::{
    job::{Analyser, Attempt, Failure, Job},
    merged_sarif,
};
use crate::parallel;
use std::{
    fs::{self, File},
    ops::RangeInclusive,
    path::PathBuf,
};

pub const ANALYSER: Analyser =
    Analyser { name: "clang", file: "clang.sarif", find, install: "apt-get install clang", run };

/// Debian's packages have the release in the program's name.
const RELEASES: RangeInclusive<u32> = 11..=40;
/// The checks of bounds are off by default, and their names differ between releases.
const BOUNDS_CHECKERS: [&str; 3] =
    ["security.ArrayBound", "alpha.security.ArrayBoundV2", "alpha.unix.cstring.OutOfBounds"];

fn find() -> Option<PathBuf> {
    let numbered = RELEASES.rev().map(|release| format!("clang-{release}"));
    ["clang".to_owned()].into_iter().chain(numbered).find_map(|name| which::which(name).ok())
}

fn run(job: &Job) -> Attempt {
    let checkers = checker_options(job)?;
    let parts = parallel::map(&job.project.units, job.threads, |number, unit| -> Attempt<_> {
        let part = job.scratch(format!("{number}.sarif"));
        let mut command = job.command()?;
        command.args(["--analyze", "--analyzer-output", "sarif", "-fno-crash-diagnostics", "-o"]);
        command.arg(&part).args(&checkers).args(unit.clang_options()).arg(&unit.file);
        let has_compiled = job.status(command.current_dir(&unit.directory))?.success();
        if !has_compiled {
            job.skip(&unit.file);
        }
        Ok(has_compiled.then_some(part))
    })?;
    let parts: Vec<_> = parts.into_iter().filter_map(Result::transpose).collect::<Attempt<_>>()?;
    if parts.is_empty() {
        return Err(Failure("no unit compiles".to_owned()));
    }
    merged_sarif::write(job, &parts, |_| {})
}

fn checker_options(job: &Job) -> Attempt<Vec<String>> {
    let listing = job.scratch("checkers");
    let help = ["-cc1", "-analyzer-checker-help", "-analyzer-checker-help-alpha"];
    job.run(job.command()?.args(help).stdout(File::create(&listing)?))?;
    let listing = fs::read_to_string(listing)?;
    let known =
        BOUNDS_CHECKERS.iter().filter(|&name| listing.split_whitespace().any(|word| word == *name));
    let options = known.map(|name| format!("-analyzer-checker={name}"));
    // A value that is never read crashes nothing.
    let options = options.chain(["-analyzer-disable-checker=deadcode".to_owned()]);
    Ok(options.flat_map(|option| ["-Xclang".to_owned(), option]).collect())
}
