//! Starts, pauses and stops instances, and passes signals on to them.

use crate::{
    campaign::{Baton, Word},
    error::{Error, IoContext, Result},
    replay::Task,
    shared::{end_with_parent, spare_warnings},
};
use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::{
    consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH},
    iterator::Signals,
    low_level::emulate_default_handler,
};
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::Duration,
};

/// Slurm warns of a job's end with USR1 or USR2. Other deadly signals reach the instances as the
/// death of their parent.
const STOPPING: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
/// The instances are outside the terminal's process group, so these are passed on.
const FROM_TERMINAL: [i32; 3] = [SIGTSTP, SIGCONT, SIGWINCH];
const PAUSE: Duration = Duration::from_millis(50);
/// Of a log, so many of the last bytes are searched for the cause of a failure.
const TELLING_BYTES: u64 = 16 << 10;

/// Where an instance's output goes.
pub(super) enum Voice {
    Screen,
    /// To that file; the plugin's few lines are shown too.
    Quiet(PathBuf),
    Log(PathBuf),
}

pub(super) struct Instance {
    pub command: Command,
    pub voice: Voice,
    /// Set if it can pause.
    pub baton: Option<Baton>,
    /// Its own `AFL_TMPDIR`, which goes with it.
    pub _scratch: Option<tempfile::TempDir>,
}

struct Running<Key> {
    key: Key,
    child: Child,
    instance: Instance,
    is_stopping: bool,
    /// The log of a quiet instance, and its line that is not yet whole.
    unread: Option<(BufReader<File>, Vec<u8>)>,
}

/// Its instances are told to end if this process dies.
pub(super) struct Supervisor<Key> {
    signals: Signals,
    running: Vec<Running<Key>>,
    /// A signal has asked for the end.
    pub is_interrupted: bool,
}

impl Instance {
    fn start(&mut self) -> Result<Child> {
        if let Voice::Quiet(log) | Voice::Log(log) = &self.voice {
            let file = File::create(log).cannot("create", log)?;
            self.command.stderr(file.try_clone().cannot("write", log)?);
            hide_screen(self.command.stdout(file));
        }
        // Only afl-fuzz can stop its target, so a SIGKILL to our process group must spare it.
        end_with_parent(self.command.process_group(0), Signal::TERM);
        spare_warnings(&mut self.command);
        self.command.spawn().cannot("run", Path::new(self.command.get_program()))
    }

    fn failure(&self) -> Error {
        const STOPPED: &str = "an instance of afl-fuzz stopped with an error";
        let (Voice::Quiet(log) | Voice::Log(log)) = &self.voice else {
            return Error::new(STOPPED, "see its message above");
        };
        let cause =
            last_words(log).map_or(STOPPED.to_owned(), |words| format!("{STOPPED}: {words}"));
        Error::new(cause, format!("see the end of {}", log.display()))
    }
}

/// The plugin's error, or else AFL++'s.
fn last_words(log: &Path) -> Option<String> {
    let (mut file, mut end) = (File::open(log).ok()?, Vec::new());
    let start = file.metadata().ok()?.len().saturating_sub(TELLING_BYTES);
    file.seek(SeekFrom::Start(start)).and_then(|_| file.read_to_end(&mut end)).ok()?;
    let text = String::from_utf8_lossy(&end);
    let text = Regex::new(r"\x1b\[[0-9;?]*[a-zA-Z]").ok()?.replace_all(&text, "");
    ["bayzzer: (.*)\n  fix: ", "(?:PROGRAM ABORT|SYSTEM ERROR) : (.*)"].iter().find_map(|pattern| {
        Some(Regex::new(pattern).ok()?.captures_iter(&text).last()?[1].trim().to_owned())
    })
}

pub(super) fn hide_screen(command: &mut Command) {
    command.env("AFL_NO_UI", "1").env_remove("AFL_FORCE_UI");
}

impl<Key: Copy + PartialEq> Supervisor<Key> {
    pub fn new() -> Result<Self> {
        let signals = Signals::new(STOPPING.iter().chain(&FROM_TERMINAL))
            .cannot("handle", Path::new("signals"))?;
        Ok(Self { signals, running: Vec::new(), is_interrupted: false })
    }

    pub fn start(&mut self, key: Key, mut instance: Instance) -> Result<()> {
        let child = instance.start()?;
        let log = if let Voice::Quiet(log) = &instance.voice { File::open(log).ok() } else { None };
        let unread = log.map(|log| (BufReader::new(log), Vec::new()));
        self.running.push(Running { key, child, instance, is_stopping: false, unread });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Asks each once.
    pub fn stop(&mut self, is_chosen: impl Fn(Key) -> bool) {
        for each in self.running.iter_mut().filter(|it| !it.is_stopping && is_chosen(it.key)) {
            each.is_stopping = true;
            each.signal(Signal::TERM);
            // The signal may have come just before a pause began.
            each.instance.baton = None;
        }
    }

    /// Asks it to pause, or to go on.
    pub fn pass_baton(&self, key: Key) {
        self.baton_of(key).inspect(|baton| baton.pass());
    }

    /// Whether it has paused since it was asked to.
    pub fn answer_of(&self, key: Key) -> Word {
        self.baton_of(key).map_or(Word::Dropped, Baton::look)
    }

    /// In bytes, with that of all its processes.
    pub fn memory_of(&self, key: Key) -> usize {
        self.find(key).map_or(0, |each| Task::main_of(each.child.id()).memory_of_family())
    }

    fn baton_of(&self, key: Key) -> Option<&Baton> {
        self.find(key)?.instance.baton.as_ref()
    }

    fn find(&self, key: Key) -> Option<&Running<Key>> {
        self.running.iter().find(|each| each.key == key)
    }

    /// Waits a moment, and returns those that have ended. One that was stopped has not failed.
    pub fn wait(&mut self) -> Vec<(Key, Result<()>)> {
        thread::sleep(PAUSE);
        for signal in self.signals.pending() {
            let passed_on = match signal {
                SIGWINCH => Signal::WINCH,
                SIGCONT => Signal::CONT,
                SIGTSTP => Signal::STOP,
                // A shell's background job ignores SIGINT, and so does its starting afl-fuzz.
                _ => Signal::TERM,
            };
            self.is_interrupted |= passed_on == Signal::TERM;
            self.running.iter().for_each(|each| each.signal(passed_on));
            if signal == SIGTSTP {
                let _ = emulate_default_handler(SIGTSTP);
            }
        }
        let mut ended = Vec::new();
        self.running.retain_mut(|each| {
            let status = each.child.try_wait().transpose();
            each.relay();
            let Some(status) = status else { return true };
            let is_fine =
                each.is_stopping || self.is_interrupted || status.is_ok_and(|it| it.success());
            ended.push((each.key, if is_fine { Ok(()) } else { Err(each.instance.failure()) }));
            false
        });
        ended
    }
}

impl<Key> Running<Key> {
    fn relay(&mut self) {
        let Some((log, line)) = &mut self.unread else { return };
        while log.read_until(b'\n', line).is_ok() && line.ends_with(b"\n") {
            // AFL++ may have been in the middle of a line.
            let text = String::from_utf8_lossy(line);
            let start = text.find("bayzzer: ").or(text.starts_with("  fix: ").then_some(0));
            let _ = start.map(|start| io::stderr().write_all(text[start..].as_bytes()));
            line.clear();
        }
    }

    fn signal(&self, signal: Signal) {
        // It has not been waited for, so the ID is still its own.
        let _ = kill_process(Pid::from_child(&self.child), signal);
    }
}
