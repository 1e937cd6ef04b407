use super::Workspace;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};
use tempfile::NamedTempFile;

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(240);

/// A running `afl-fuzz` or `bayzzer fuzz`. It is stopped when dropped.
pub struct Fuzzer<'a> {
    workspace: &'a Workspace,
    child: Child,
    log: NamedTempFile,
}

impl<'a> Fuzzer<'a> {
    pub fn start(workspace: &'a Workspace, command: &mut Command) -> Self {
        wait_for_afl(workspace);
        let log = NamedTempFile::new().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        let child = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn().unwrap();
        Self { workspace, child, log }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// Polls the status of the running campaign until `done` accepts it.
    #[track_caller]
    pub fn wait_for(&mut self, mut done: impl FnMut(&Value) -> bool) -> Value {
        let deadline = Instant::now() + DEADLINE;
        loop {
            let asked = Instant::now();
            let output = self.workspace.command("bayzzer status out --json").output().unwrap();
            let status: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
            if status["instances"].as_u64() > Some(0) && done(&status) {
                return status;
            }
            let ended = self.child.try_wait().unwrap();
            if ended.is_some() || Instant::now() > deadline {
                let log = self.log();
                let last: Vec<_> = log
                    .lines()
                    .filter(|line| !line.contains("Fuzzing test case"))
                    .rev()
                    .take(15)
                    .collect();
                let last: Vec<_> = last.into_iter().rev().collect();
                panic!("gave up (exit: {ended:?}) at {status:#}\n{}", last.join("\n"));
            }
            // On a busy machine, asking would take the time from the campaigns.
            sleep(
                (2 * asked.elapsed()).clamp(Duration::from_millis(100), Duration::from_millis(300)),
            );
        }
    }

    #[track_caller]
    pub fn stop_when(mut self, done: impl FnMut(&Value) -> bool) -> Value {
        self.wait_for(done);
        assert!(self.signal(Signal::INT), "the fuzzer failed:\n{}", self.log());
        let status = self.workspace.status();
        assert_eq!(status["problems"], serde_json::json!([]));
        status
    }

    /// For what needs no status, as under plain AFL++.
    #[track_caller]
    pub fn wait_until(&mut self, mut done: impl FnMut() -> bool) {
        let deadline = Instant::now() + DEADLINE;
        while !done() {
            assert!(self.is_running() && Instant::now() < deadline, "gave up:\n{}", self.log());
            sleep(Duration::from_millis(100));
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Says whether it then ended well.
    pub fn signal(&mut self, signal: Signal) -> bool {
        if self.is_running() {
            kill_process(self.pid(), signal).unwrap();
        }
        self.child.wait().unwrap().success()
    }
}

impl Drop for Fuzzer<'_> {
    fn drop(&mut self) {
        self.signal(Signal::INT);
    }
}

/// AFL++ cannot resume twice in one second, since it names the old `crashes` folder by the time.
fn wait_for_afl(workspace: &Workspace) {
    let listed = |folder: &Path| bayzzer::files::entries(folder).unwrap_or_default();
    let folders = listed(&workspace.path("out")).into_iter().flat_map(|instance| listed(&instance));
    let renamed = folders.filter(|path| path.to_string_lossy().contains("/crashes."));
    let last = renamed.filter_map(|path| Some(path.metadata().ok()?.ctime())).max().unwrap_or(0);
    // Its clock is the coarse one, which lags by a tick.
    let free = UNIX_EPOCH + Duration::from_secs(last as u64 + 1) + Duration::from_millis(50);
    sleep(free.duration_since(SystemTime::now()).unwrap_or_default());
}
