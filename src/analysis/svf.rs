//! Runs SVF in a process of its own, within a budget. Whatever it does there, we only see an error.

use crate::{
    error::{Error, IoContext, Result},
    toolchain::{Installation, helper, wait_unless},
};
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use std::{
    fs::{self, File},
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

const GIB: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub(super) struct Budget {
    time: Duration,
    memory: u64,
}

impl Budget {
    /// For `auto` in a command: with the built-in graph after it, the user waits about 15 s at most.
    pub fn brief(time: Option<Duration>) -> Self {
        Self {
            time: time.unwrap_or(Duration::from_secs(12)),
            memory: (2 * GIB).min(machine_memory() / 2),
        }
    }

    /// For `auto` beside a running fuzzer, where nobody waits.
    pub fn in_background(time: Option<Duration>) -> Self {
        Self::brief(time.or(Some(Duration::from_secs(5 * 60))))
    }

    /// For a user who asked for SVF.
    pub fn generous(time: Option<Duration>) -> Self {
        Self {
            time: time.unwrap_or(Duration::from_secs(30 * 60)),
            memory: machine_memory() / 4 * 3,
        }
    }
}

fn machine_memory() -> u64 {
    let machine = rustix::system::sysinfo();
    machine.totalram * u64::from(machine.mem_unit)
}

/// How a caller keeps hold of SVF's processes.
#[derive(Clone, Copy)]
pub(super) struct Control<'a> {
    pub is_stopping: &'a dyn Fn() -> bool,
    pub prepare: &'a dyn Fn(&mut Command),
}

impl Control<'_> {
    pub const NONE: Self = Self { is_stopping: &|| false, prepare: &|_| {} };
}

/// Writes facts into the job's folder.
pub(super) fn run(
    installation: &Installation,
    job: &Path,
    budget: Budget,
    control: Control,
) -> Result<()> {
    let deadline = Instant::now() + budget.time;
    let svf = installation.svf()?;
    let program = job.join("program.linked");
    let log = job.join("svf.log");
    let step = |command: &mut Command| run_within(command, deadline, budget, &log, control);
    step(helper(installation.bitcode_linker()?).arg(job).arg(&program))?;

    // SVF is built for a newer C library than most systems have, so it brings its own loader.
    let mut extapi = std::ffi::OsString::from("-extapi=");
    extapi.push(svf.join("extapi.bc"));
    let mut driver = helper(svf.join("ld-linux-x86-64.so.2"));
    driver.arg("--library-path").arg(&svf).arg(svf.join("driver"));
    step(driver.arg(extapi).arg("-stat=false").arg(&program).arg(job).current_dir(job))
}

fn run_within(
    command: &mut Command,
    deadline: Instant,
    budget: Budget,
    log: &Path,
    control: Control,
) -> Result<()> {
    (control.prepare)(command);
    let output = File::create(log).cannot("create", log)?;
    command.stdout(output.try_clone().cannot("write", log)?).stderr(output);
    let program = Path::new(command.get_program()).to_owned();
    let mut child = command.spawn().cannot("run", &program)?;
    for (resource, most) in [(Resource::As, budget.memory), (Resource::Core, 0)] {
        // This fails only if it has ended already, or its limit is lower.
        let _ = prlimit(
            Some(Pid::from_child(&child)),
            resource,
            Rlimit { current: Some(most), maximum: Some(most) },
        );
    }

    const USE_BUILTIN: &str = "use --value-flow builtin";
    let give_up = || Instant::now() >= deadline || (control.is_stopping)();
    let Some(status) = wait_unless(&mut child, give_up).cannot("wait for", &program)? else {
        let cause = format!("SVF did not finish in {} s", budget.time.as_secs());
        return Err(Error::new(cause, format!("raise BAYZZER_SVF_SECONDS, or {USE_BUILTIN}")));
    };
    if status.success() {
        return Ok(());
    }
    let said = fs::read(log).unwrap_or_default();
    let said = String::from_utf8_lossy(&said);
    let cause = if said.contains("bad_alloc") || said.contains("out of memory") {
        format!("SVF needs more than {} MiB", budget.memory >> 20)
    } else {
        let last_words: String = said
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .unwrap_or("no message")
            .chars()
            .take(300)
            .collect();
        format!("SVF failed ({status}): {last_words}")
    };
    Err(Error::new(cause, USE_BUILTIN))
}
