//! Joins the SARIF files of a tool that is run several times.

use super::job::{Attempt, Failure, Job};
use serde::Deserialize;
use serde_json::Value;
use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::PathBuf,
};

#[derive(Deserialize)]
struct Part {
    runs: Vec<Value>,
}

/// Writes the runs of all `parts` to the job's output, each after `amend` has seen it.
pub fn write(job: &Job, parts: &[PathBuf], amend: impl Fn(&mut Value)) -> Attempt {
    let mut output = BufWriter::new(File::create(job.output())?);
    write!(output, r#"{{"version":"2.1.0","runs":["#)?;
    let mut separator = "";
    for part in parts {
        let text = fs::read(part).map_err(|_| Failure("it wrote no output".to_owned()))?;
        let part: Part = serde_json::from_str(&String::from_utf8_lossy(&text))
            .map_err(|failure| Failure(format!("its output is not SARIF: {failure}")))?;
        for mut run in part.runs {
            amend(&mut run);
            write!(output, "{separator}\n{run}")?;
            separator = ",";
        }
    }
    writeln!(output, "\n]}}")?;
    Ok(output.flush()?)
}
