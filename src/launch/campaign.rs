//! Runs `afl-fuzz` instances with the plugin until they end or a signal arrives.

use crate::{
    error::{Error, IoContext, Result, notify, printable},
    toolchain::Installation,
};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};
use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

#[derive(Debug)]
pub struct Campaign {
    pub seeds: PathBuf,
    pub out: PathBuf,
    pub instances: u32,
    pub seconds: Option<u64>,
    /// More options for every `afl-fuzz`.
    pub afl_options: Vec<OsString>,
    /// The target and its arguments.
    pub target: Vec<OsString>,
}

struct Running {
    child: Child,
    /// Where its output goes, unless to the terminal.
    log: Option<PathBuf>,
}

impl Campaign {
    pub fn run(&self) -> Result<()> {
        fs::create_dir_all(&self.out).cannot("create", &self.out)?;
        let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])
            .cannot("handle", Path::new("signals"))?;
        let mut running = Vec::new();
        let mut outcome = (0..self.instances)
            .try_for_each(|number| self.start(number).map(|each| running.push(each)));
        let mut stopping = outcome.is_err();
        while !running.is_empty() {
            if stopping {
                for each in &running {
                    // It has not been waited for, so the ID is still its own.
                    let _ = kill_process(Pid::from_child(&each.child), Signal::INT);
                }
            }
            stopping |= signals.wait().filter(|&signal| signal != SIGCHLD).count() > 0;
            running.retain_mut(|each| {
                let status = each.child.try_wait();
                if matches!(status, Ok(Some(status)) if !status.success() && !stopping) {
                    outcome = Err(each.failure());
                }
                matches!(status, Ok(None))
            });
        }
        outcome
    }

    fn start(&self, number: u32) -> Result<Running> {
        let installation = Installation::find()?;
        let afl_fuzz = installation.afl("afl-fuzz")?;
        // The first has the name that a plain afl-fuzz takes, so either can resume the other.
        let name = if number == 0 { "default".to_owned() } else { format!("secondary-{number}") };
        let mut command = Command::new(&afl_fuzz);
        command.arg("-i").arg(&self.seeds).arg("-o").arg(&self.out);
        if self.instances > 1 {
            command.args([if number == 0 { "-M" } else { "-S" }, &name]);
            // More instances than free cores is the user's choice.
            command.env("AFL_TRY_AFFINITY", "1");
        }
        if let Some(seconds) = self.seconds {
            command.args(["-V", &seconds.to_string()]);
        }
        command.args(&self.afl_options).arg("--").args(&self.target);
        command
            .env("AFL_AUTORESUME", "1")
            .env("AFL_CUSTOM_MUTATOR_LIBRARY", mutator_chain(installation.plugin()?));
        command.stdin(Stdio::null());

        let log = (number > 0).then(|| self.out.join(format!("{name}.log")));
        if let Some(log) = &log {
            let file = File::create(log).cannot("create", log)?;
            command
                .stdout(file.try_clone().cannot("write", log)?)
                .stderr(file)
                .env("AFL_NO_UI", "1");
            notify(printable(&format!("{name} writes to {}", log.display())));
        }
        Ok(Running { child: command.spawn().cannot("run", &afl_fuzz)?, log })
    }
}

impl Running {
    fn failure(&self) -> Error {
        let place = self
            .log
            .as_ref()
            .map_or("above".to_owned(), |log| format!("at the end of {}", log.display()));
        Error::new(
            "an instance of afl-fuzz stopped with an error",
            format!("see its message {place}"),
        )
    }
}

/// The user's own mutators, then ours.
fn mutator_chain(plugin: PathBuf) -> OsString {
    let given = env::var("AFL_CUSTOM_MUTATOR_LIBRARY").unwrap_or_default();
    let others = given
        .split([';', ':', ','])
        .filter(|name| !name.is_empty() && !name.ends_with("libbayzzer.so"));
    let mut chain = OsString::from(others.map(|name| format!("{name};")).collect::<String>());
    chain.push(plugin);
    chain
}
