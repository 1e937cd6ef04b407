//! CodeQL, with the security queries of its bundle, and without a build.

use super::job::{Analyser, Attempt, Job};

pub const ANALYSER: Analyser = Analyser {
    name: "codeql",
    file: "codeql.sarif",
    find: || which::which("codeql").ok(),
    install: "put the CodeQL bundle on PATH",
    run,
};

const QUERIES: &str = "codeql/cpp-queries:codeql-suites/cpp-security-extended.qls";

fn run(job: &Job) -> Attempt {
    let (database, threads) = (job.scratch("database"), format!("--threads={}", job.threads));
    let mut create = job.command()?;
    create.args(["database", "create", "--language=cpp", "--build-mode=none", &threads]);
    job.run(create.arg("--source-root").arg(&job.project.root).arg("--").arg(&database))?;

    let mut analyze = job.command()?;
    analyze.args(["database", "analyze", "--format=sarifv2.1.0", "--no-download", &threads]);
    job.run(analyze.arg("--output").arg(job.output()).arg("--").arg(&database).arg(QUERIES))
}
