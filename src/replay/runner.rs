//! One run of the program, and how it ended.

use super::{RunRecord, Symptom, process::Process, sandbox::Sandbox, symptom::FRAME_FORMAT};
use crate::{
    error::{Error, IoContext, Result},
    layout,
    program::Program,
    shared::{ProbeMap, end_with_parent, limit_memory},
    toolchain::sanitizer,
};
use parking_lot::Mutex;
use rustix::process::Signal;
use std::{
    env,
    ffi::{OsStr, OsString},
    fs::File,
    io::Read,
    os::unix::{
        ffi::OsStrExt,
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

/// With these, every fatal signal leaves a stack in the form that is read back. None of them
/// changes whether an input crashes.
const REPORT_OPTIONS: &str = "abort_on_error=1:symbolize=0:color=never:print_summary=1:\
    print_legend=0:strip_path_prefix='':log_exe_name=0:log_suffix='':malloc_context_size=255:\
    handle_abort=1:handle_segv=1:handle_sigbus=1:handle_sigfpe=1:handle_sigill=1:\
    handle_sigtrap=1:print_stacktrace=1:report_error_type=1";
/// These would send the report elsewhere, or tie the program to a fuzzer.
const UNWANTED_VARIABLES: [&[u8]; 5] =
    [b"__AFL_", b"__BAYZZER_", b"AFL_DRIVER_", b"AFL_FUZZER_LOOPCOUNT", b"AFL_GDB"];
const MOST_LOG_BYTES: u64 = 8 << 20;
/// A loop that spends a tenth of its time in its own function is then all but sure to be seen there.
const HANG_SAMPLES: u32 = 64;
const SAMPLE_GAP: Duration = Duration::from_millis(1);
const TIME_TO_ANSWER: Duration = Duration::from_millis(500);
const TIME_TO_REPORT: Duration = Duration::from_secs(2);

pub(crate) enum Ending {
    /// With the exit code.
    Finished(i32),
    /// Never empty. Only leaks come several at once.
    Faulty(Vec<Symptom>),
    TimedOut(Box<Symptom>),
}

/// What a run left.
pub(crate) struct Trace {
    pub log: String,
    pub stderr: String,
    /// None if it ran out of time.
    pub status: Option<ExitStatus>,
}

struct Surroundings {
    /// Copied at once, as AFL++ changes the environment while our threads run.
    inherited: Vec<(OsString, OsString)>,
    scratch: PathBuf,
}

#[derive(Clone)]
pub(crate) struct Runner {
    pub record: Arc<RunRecord>,
    /// With this, a crash's site is known.
    pub program: Option<Arc<Program>>,
    surroundings: Arc<Surroundings>,
    processor_time: Arc<Mutex<Duration>>,
}

impl Runner {
    pub fn new(record: RunRecord, program: Option<Arc<Program>>) -> Self {
        let is_wanted = |name: &OsString| {
            !sanitizer::VARIABLES.iter().any(|each| name == each)
                && !UNWANTED_VARIABLES.iter().any(|start| name.as_bytes().starts_with(start))
        };
        let inherited = env::vars_os().filter(|(name, _)| is_wanted(name)).collect();
        // The program runs in another folder.
        let scratch = std::path::absolute(env::temp_dir()).unwrap_or_else(|_| env::temp_dir());
        let surroundings = Surroundings { inherited, scratch }.into();
        Self { record: record.into(), program, surroundings, processor_time: Arc::default() }
    }

    pub fn with_own_clock(&self) -> Self {
        Self { processor_time: Arc::default(), ..self.clone() }
    }

    /// Its runs count towards this one's [`Self::processor_time`].
    pub fn changed(&self, change: impl FnOnce(RunRecord) -> RunRecord) -> Self {
        Self { record: change((*self.record).clone()).into(), ..self.clone() }
    }

    /// Of all runs so far.
    pub fn processor_time(&self) -> Duration {
        *self.processor_time.lock()
    }

    /// False if the program reads one fixed file for which no copy can stand.
    pub fn can_run(&self) -> bool {
        let sandbox = Sandbox::create(&self.surroundings.scratch);
        sandbox.and_then(|sandbox| sandbox.command(&self.record, &[b""])).is_ok()
    }

    /// Fails if the run could not be made, or was given up.
    pub fn run(
        &self,
        inputs: &[&[u8]],
        limit: Duration,
        give_up: &dyn Fn() -> bool,
    ) -> Result<Ending> {
        // Only this child gets the map, so no fuzzed process can write to it.
        let probes = self.program.as_deref().map(ProbeMap::create).transpose()?;
        let lend = |command: &mut Command| probes.iter().for_each(|map| map.lend_to(command));
        let trace = self.trace(inputs, limit, give_up, lend)?;
        let Some(status) = trace.status else {
            return Ok(Ending::TimedOut(Symptom::of_hang(&trace.log).into()));
        };
        let mut symptoms = Symptom::read(&trace, status, &self.record)?;
        let Some(first) = symptoms.first_mut() else {
            return Ok(Ending::Finished(status.code().unwrap_or_default()));
        };
        if let (Some(probes), Some(program), true) = (probes, &self.program, died(status)) {
            // Only the report says how a check failed.
            let kind = |said| if said == layout::FAILED_CHECK { first.kind.clone() } else { said };
            first.trigger =
                probes.take_crash(program).and_then(|crash| Some((crash.site?, kind(crash.kind))));
        }
        Ok(Ending::Faulty(symptoms))
    }

    pub fn trace(
        &self,
        inputs: &[&[u8]],
        limit: Duration,
        give_up: &dyn Fn() -> bool,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<Trace> {
        let program = &self.record.program;
        let (mut command, sandbox) = self.command(inputs)?;
        prepare(&mut command);

        let mut process = Process::start(&mut command).cannot("run", program)?;
        let log = sandbox.log().with_extension(process.id().to_string());
        let has_ended = process.wait(limit, give_up).cannot("wait for", program)?;
        if !has_ended && give_up() {
            return Err(Error::new("the replay was interrupted", "run the command again"));
        }
        if !has_ended {
            sample_stacks(&mut process, &log, give_up).cannot("wait for", program)?;
        }
        *self.processor_time.lock() += process.processor_time();
        let status = process.end().cannot("wait for", program)?;
        let mut report = Vec::new();
        if let Ok(file) = File::open(&log) {
            file.take(MOST_LOG_BYTES).read_to_end(&mut report).cannot("read", &log)?;
        }
        let [log, stderr] =
            [&report, &process.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Ok(Trace { log, stderr, status: has_ended.then_some(status) })
    }

    /// Starts the program on an empty input, for the caller to talk to and to end.
    pub(super) fn start_idle(
        &self,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<(Child, Sandbox)> {
        let (mut command, sandbox) = self.command(&[b""])?;
        prepare(&mut command);
        Ok((self.spawn_silently(command)?, sandbox))
    }

    /// Likewise, but as AFL++ starts it, with more sanitizer `options`. It writes its own inputs.
    pub fn start_worker(
        &self,
        options: &str,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<(Child, Sandbox)> {
        let mut record = (*self.record).clone().with_options(options);
        if record.has_driver {
            // Given a file, the driver would run that and end.
            record.arguments.retain(|word| self.record.split_at_placeholder(word).is_none());
        }
        let in_memory = Sandbox::create(Path::new("/dev/shm"));
        let sandbox = in_memory.or_else(|_| Sandbox::create(&self.surroundings.scratch))?;
        let (mut command, input) = sandbox.command(&record, &[b""])?;
        command.env_clear().envs(self.surroundings.inherited.iter().cloned());
        command.envs(&record.environment).env(layout::INPUT_VARIABLE, input);
        command.env(layout::FOLDER_VARIABLE, sandbox.path());
        end_with_parent(&mut command, Signal::KILL);
        limit_memory(&mut command, record.memory_limit);
        prepare(&mut command);
        Ok((self.spawn_silently(command)?, sandbox))
    }

    fn spawn_silently(&self, mut command: Command) -> Result<Child> {
        // In a group of its own, Ctrl-C does not look like its crash.
        command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        command.spawn().cannot("run", &self.record.program)
    }

    /// The sandbox must outlive the process.
    fn command(&self, inputs: &[&[u8]]) -> Result<(Command, Sandbox)> {
        let sandbox = Sandbox::create(&self.surroundings.scratch)?;
        let (mut command, _) = sandbox.command(&self.record, inputs)?;
        self.set_environment(&mut command, &sandbox.log());
        end_with_parent(&mut command, Signal::KILL);
        limit_memory(&mut command, self.record.memory_limit);
        Ok((command, sandbox))
    }

    fn set_environment(&self, command: &mut Command, log: &Path) {
        let record = &self.record;
        command.env_clear().envs(self.surroundings.inherited.iter().cloned());
        command.envs(&record.environment);
        for name in sanitizer::VARIABLES {
            let mut options = record.environment.get(OsStr::new(name)).cloned().unwrap_or_default();
            options.push(format!(":{REPORT_OPTIONS}:stack_trace_format='{FRAME_FORMAT}'"));
            options.extend([":log_path=\"".as_ref(), log.as_os_str(), "\"".as_ref()]);
            command.env(name, options);
        }
        let crash_code = record.crash_exit_code.map_or(-1, i32::from);
        command.env(layout::STACKS_VARIABLE, crash_code.to_string());
    }
}

/// Has a process that is past its time say where it is.
fn sample_stacks(
    process: &mut Process,
    log: &Path,
    give_up: &dyn Fn() -> bool,
) -> std::io::Result<()> {
    let written = || log.metadata().map_or(0, |metadata| metadata.len());
    let (mut end, mut samples, mut pauses) = (Instant::now() + TIME_TO_ANSWER, 0, 0);
    // The log's length when the last signal was sent, until that has been answered.
    let mut asked = None;
    while samples < HANG_SAMPLES && pauses < HANG_SAMPLES && Instant::now() < end {
        // A signal would end a sleep, and the program would move on.
        let is_busy = process.is_busy();
        pauses += u32::from(!is_busy);
        // One that came before the last was answered would find it at the very same place.
        match asked {
            None if is_busy => {
                asked = Some(written());
                process.signal(Signal::URG);
            }
            Some(length) if written() > length => {
                (asked, samples, end) = (None, samples + 1, Instant::now() + TIME_TO_ANSWER)
            }
            _ => {}
        }
        if process.wait(SAMPLE_GAP, give_up)? {
            return Ok(());
        }
    }
    if !log.exists() {
        process.signal(Signal::ABORT);
        process.wait(TIME_TO_REPORT, give_up)?;
    }
    Ok(())
}

/// On these signals the run-time writes the truth over whatever the program put in the map.
fn died(status: ExitStatus) -> bool {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    matches!(status.signal(), Some(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV))
}
