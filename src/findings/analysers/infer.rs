//! Infer, with its checkers of bounds and of lifetimes.

use super::{
    database,
    job::{Analyser, Attempt, Job},
    unit::Unit,
};

pub const ANALYSER: Analyser = Analyser {
    name: "infer",
    file: "infer.json",
    find: || which::which("infer").ok(),
    install: "put a release of Infer on PATH",
    run,
};

fn run(job: &Job) -> Attempt {
    let (commands, results) = (job.scratch("compile_commands.json"), job.scratch("infer-out"));
    database::write(&commands, &job.project.units, Unit::clang_options)?;
    let mut command = job.command()?;
    // It reads the .inferconfig of the folder that it runs in.
    command.current_dir(&job.project.root).args([
        "run",
        "--keep-going",
        "--bufferoverrun",
        "--pulse",
    ]);
    command.arg("--jobs").arg(job.threads.to_string());
    command.arg("--project-root").arg(&job.project.root).arg("--results-dir").arg(&results);
    job.run(command.arg("--compilation-database").arg(&commands))?;
    job.adopt(&results.join("report.json"))
}
