//! Runs the static analysers that are installed. Each has a file here.

mod clang;
mod codeql;
mod cppcheck;
mod database;
mod flawfinder;
mod guess;
mod infer;
mod job;
mod merged_sarif;
mod out_folder;
mod project;
mod semgrep;
mod summary;
mod tool;
mod unit;

pub(crate) use summary::ToolSummary;
pub use summary::{Outcome, Summary};

use super::read::read_file;
use crate::{
    error::{Error, IoContext, Result, printable},
    parallel,
    progress::Steps,
};
use job::{Analyser, Failure, Job};
use out_folder::OutFolder;
use parking_lot::Mutex;
use project::Project;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};
pub use tool::Tool;

#[derive(Debug)]
pub struct Request {
    /// A folder of sources, or a `compile_commands.json`.
    pub sources: PathBuf,
    pub out: PathBuf,
    /// If there are none, all that are installed.
    pub tools: Vec<Tool>,
    /// For each tool.
    pub time_limit: Duration,
    /// How many tools run at once, and how many processes each may start.
    pub jobs: usize,
}

impl Request {
    /// A tool that fails is no error: the summary tells of it. Takes over the stopping signals.
    pub fn run(&self) -> Result<Summary> {
        let project = Project::at(&self.sources)?;
        let (installed, missing) = self.find_tools()?;
        let out = OutFolder::claim(&self.out, installed.iter().map(|&(analyser, _)| analyser))?;
        // The tools have process groups of their own, which Ctrl-C does not reach.
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::flag::register(signal, interrupted.clone())
                .cannot("handle", Path::new("signals"))?;
        }

        let steps = Steps::start();
        let running = Mutex::new(BTreeSet::new());
        let show = |name, is_running| {
            let mut running = running.lock();
            running.retain(|&other| other != name);
            running.extend(Some(name).filter(|_| is_running));
            steps.begin(format!("running {}", Vec::from_iter(running.iter().copied()).join(", ")));
        };
        let summaries = parallel::map(&installed, self.jobs, |_, (analyser, program)| {
            show(analyser.name, true);
            let log = out.log(analyser);
            let job =
                Job::new(program, &project, (self.jobs, self.time_limit), &log, &interrupted)?;
            let summary = run_one(analyser, job, &out, &log);
            show(analyser.name, false);
            steps.note(format!("{}: {}", analyser.name, summary.outcome));
            Ok(summary)
        })?;
        if interrupted.load(Ordering::Relaxed) {
            return Err(Error::new(
                format!("interrupted; {} holds only the tools that had ended", self.out.display()),
                "run the command again for the others",
            ));
        }
        let mut tools = summaries.into_iter().collect::<Result<Vec<_>>>()?;
        tools.extend(missing.into_iter().map(ToolSummary::missing));
        Ok(Summary {
            folder: self.out.to_string_lossy().into_owned(),
            database: project.database.map(|path| path.to_string_lossy().into_owned()),
            units: project.units.len(),
            tools,
        })
    }

    /// Those to run, with their programs, and those that are not installed.
    fn find_tools(&self) -> Result<(Vec<Installed>, Vec<&'static Analyser>)> {
        let (mut installed, mut missing) = (Vec::new(), Vec::new());
        for tool in
            Tool::all().iter().filter(|tool| self.tools.is_empty() || self.tools.contains(tool))
        {
            let analyser = tool.analyser();
            match (analyser.find)() {
                Some(program) => installed.push((analyser, program)),
                None => missing.push(analyser),
            }
        }
        if installed.is_empty() || !(self.tools.is_empty() || missing.is_empty()) {
            let names: Vec<_> = missing.iter().map(|analyser| analyser.name).collect();
            let ways: Vec<_> = missing.iter().map(|analyser| analyser.install).collect();
            return Err(Error::new(format!("not on PATH: {}", names.join(", ")), ways.join("; ")));
        }
        Ok((installed, missing))
    }
}

type Installed = (&'static Analyser, PathBuf);

/// Only output that reads back whole reaches the folder.
fn run_one(analyser: &Analyser, job: Job, out: &OutFolder, log: &Path) -> ToolSummary {
    let started = Instant::now();
    let outcome = (analyser.run)(&job).and_then(|()| {
        let mut report = read_file(&job.output())?;
        if !report.failed.is_empty() || !report.findings.tools.contains(analyser.name) {
            return Err(Failure("its output says that it did not finish".to_owned()));
        }
        report.unparsed.extend(job.skipped());
        Ok(Outcome::Finished {
            file: out.keep(analyser, &job.output())?.to_string_lossy().into_owned(),
            findings: report.findings.list.len(),
            skipped: report.unparsed,
        })
    });
    ToolSummary {
        tool: analyser.name,
        outcome: outcome
            .unwrap_or_else(|Failure(cause)| Outcome::Failed { cause: printable(&cause) }),
        seconds: Some(started.elapsed().as_secs_f64()),
        log: Some(log.to_string_lossy().into_owned()),
    }
}
