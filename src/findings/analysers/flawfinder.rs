//! Flawfinder, which matches names of risky functions.

use super::{
    job::{Analyser, Attempt, Job},
    merged_sarif,
};
use crate::parallel;
use serde_json::Value;
use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

pub const ANALYSER: Analyser = Analyser {
    name: "flawfinder",
    file: "flawfinder.sarif",
    find: || which::which("flawfinder").ok(),
    install: "apt-get install flawfinder",
    run,
};

/// A copy of `/a/b.c` is `copies/a/b.c` in the scratch folder.
const COPIES: &str = "copies";

fn run(job: &Job) -> Attempt {
    let parts = parallel::map(&job.batches(), job.threads, |number, files| {
        let part = job.scratch(format!("{number}.sarif"));
        let mut command = job.command()?;
        command.arg("--sarif").env("PYTHONUTF8", "1").stdout(File::create(&part)?);
        for file in *files {
            command.args(as_utf8(job, file)?);
        }
        job.run(&mut command).map(|()| part)
    })?;
    merged_sarif::write(job, &parts.into_iter().collect::<Attempt<Vec<_>>>()?, name_originals)
}

/// Flawfinder gives up at the first byte that is not UTF-8, so it gets a copy of such a file.
fn as_utf8(job: &Job, file: &Path) -> Attempt<Option<PathBuf>> {
    let Ok(content) = fs::read(file) else {
        job.skip(file);
        return Ok(None);
    };
    if str::from_utf8(&content).is_ok() {
        return Ok(Some(file.to_owned()));
    }
    let copy = PathBuf::from(format!("{COPIES}{}", file.display()));
    fs::create_dir_all(job.scratch(copy.with_file_name("")))?;
    fs::write(job.scratch(&copy), String::from_utf8_lossy(&content).as_bytes())?;
    Ok(Some(copy))
}

fn name_originals(run: &mut Value) {
    let results = run.get_mut("results").and_then(Value::as_array_mut).into_iter().flatten();
    let uri = "/locations/0/physicalLocation/artifactLocation/uri";
    for uri in results.filter_map(|result| result.pointer_mut(uri)) {
        if let Some(original) = uri.as_str().and_then(|path| path.strip_prefix(COPIES)) {
            *uri = original.into();
        }
    }
}
