//! Starts the program as its record says.

use super::{
    Address, RunRecord,
    address::FRAME_FORMAT,
    bundle::{Bundle, Terms},
    leaks,
    process::Process,
    sandbox::{Prepared, Sandbox},
    trace::{Limits, Trace},
    witness::Witness,
};
use crate::{
    error::{Error, IoContext, Result},
    layout,
    program::{Code, Program, has_asan, has_worker},
    secrets::Secrets,
    shared::{end_with_parent, limit_memory},
    toolchain::sanitizer,
};
use parking_lot::Mutex;
use rustix::process::Signal;
use std::{
    collections::HashSet,
    env,
    ffi::{OsStr, OsString},
    io::Seek,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

/// With these, the program's own handlers get their signals.
pub(super) const OWN_HANDLERS: &str = "handle_segv=1";
/// With these, every fatal signal leaves a stack in the form that is read back.
const REPORT_OPTIONS: &str = "abort_on_error=1:symbolize=0:color=never:print_summary=1:\
    print_legend=0:strip_path_prefix='':log_exe_name=0:log_suffix='':malloc_context_size=255:\
    handle_sigtrap=1:print_stacktrace=1:report_error_type=1";
const SIGNALS: [&str; 5] = ["abort", "segv", "sigbus", "sigfpe", "sigill"];
/// These would send the report elsewhere, or tie the program to a fuzzer.
const UNWANTED_VARIABLES: [&[u8]; 5] =
    [b"__AFL_", b"__BAYZZER_", b"AFL_DRIVER_", b"AFL_FUZZER_LOOPCOUNT", b"AFL_GDB"];
/// Under AFL++ a program starts once, and that counts towards no input's time.
const TIME_TO_START: Duration = Duration::from_secs(120);
/// Many inputs in one process are to take this part of its limit, so that the last ends in time.
pub(crate) const BUDGETS_IN_LIMIT: u32 = 3;

struct Surroundings {
    /// Copied at once, as AFL++ changes the environment while our threads run.
    inherited: Vec<(OsString, OsString)>,
    scratch: PathBuf,
}

/// What its runs have shown of the program.
#[derive(Default)]
pub(super) struct Knowledge {
    pub has_taken_an_input: AtomicBool,
    pub never_starts: AtomicBool,
    /// Where signals have come that no handler of its own takes.
    pub unhandled: Mutex<HashSet<Address>>,
    has_asan: OnceLock<bool>,
    takes_bundles: OnceLock<bool>,
}

#[derive(Clone)]
pub(crate) struct Runner {
    pub record: Arc<RunRecord>,
    /// With this, a crash's site is known.
    pub code: Option<Code>,
    pub secrets: Arc<Secrets>,
    watches_heap: bool,
    pub(super) knowledge: Arc<Knowledge>,
    surroundings: Arc<Surroundings>,
    processor_time: Arc<Mutex<Duration>>,
}

pub(crate) fn interrupted() -> Error {
    Error::new("the replay was interrupted", "run the command again")
}

impl Runner {
    pub fn new(record: RunRecord, code: Option<Code>) -> Self {
        let is_wanted = |name: &OsString| {
            !sanitizer::VARIABLES.iter().any(|each| name == each)
                && !UNWANTED_VARIABLES.iter().any(|start| name.as_bytes().starts_with(start))
        };
        let inherited = env::vars_os().filter(|(name, _)| is_wanted(name)).collect();
        // The program runs in another folder.
        let scratch = std::path::absolute(env::temp_dir()).ok();
        // The sanitizers' options have no way to escape a quotation mark.
        let scratch = scratch
            .filter(|it| !it.as_os_str().as_bytes().contains(&b'"'))
            .unwrap_or("/tmp".into());
        Self {
            secrets: record.secrets().into(),
            record: record.into(),
            code,
            watches_heap: false,
            knowledge: Arc::default(),
            surroundings: Surroundings { inherited, scratch }.into(),
            processor_time: Arc::default(),
        }
    }

    pub fn with_own_clock(&self) -> Self {
        Self { processor_time: Arc::default(), ..self.clone() }
    }

    /// Its runs count towards this one's [`Self::processor_time`].
    pub fn changed(&self, change: impl FnOnce(RunRecord) -> RunRecord) -> Self {
        Self { record: change((*self.record).clone()).into(), ..self.clone() }
    }

    /// For one of the campaign's other builds, whose sanitizer is the user's choice.
    pub fn on_other_program(&self, number: usize) -> Self {
        let knowledge = Knowledge { has_asan: true.into(), ..Knowledge::default() }.into();
        let runner = self.changed(|record| record.on_other_program(Some(number)));
        Self { code: None, knowledge, ..runner }
    }

    pub fn program(&self) -> Option<&Arc<Program>> {
        self.code.as_ref()?.program()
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

    pub(super) fn has_asan(&self) -> bool {
        let lacks_checks = self.code.as_ref().is_some_and(|code| code.lacks_checks);
        !lacks_checks && *self.knowledge.has_asan.get_or_init(|| has_asan(&self.record.program))
    }

    /// Through `llvm-pass/runtime/whole_input.c`.
    pub(super) fn can_replace_driver(&self) -> bool {
        self.code.as_ref().is_some_and(|code| code.has_harness_pointer)
    }

    /// Through `llvm-pass/worker/bundle.c`.
    pub fn takes_bundles(&self) -> bool {
        let is_current = || has_worker(&self.record.program);
        self.can_replace_driver() && *self.knowledge.takes_bundles.get_or_init(is_current)
    }

    /// For many inputs at a time. A bundle then notes whose each block is, and ends the program at
    /// an allocation beyond the usual limit.
    pub fn watching_heap(self, watches_heap: bool) -> Self {
        Self { watches_heap, ..self }
    }

    /// `prepare` also gets the path of the first input.
    pub fn trace(
        &self,
        inputs: &[&[u8]],
        limit: Duration,
        give_up: &dyn Fn() -> bool,
        prepare: impl FnOnce(&mut Command, &Path),
    ) -> Result<Trace> {
        let program = &self.record.program;
        if self.knowledge.never_starts.load(Relaxed) && !self.has_taken_an_input() {
            return Err(Error::new(
                "the program did not come to its input in time",
                "raise --timeout",
            ));
        }
        // A driver opens this last file only when the harness has returned from all others.
        let end_mark: &[&[u8]] = if inputs.len() > 1 { &[b""] } else { &[] };
        let sandbox = if inputs.len() > 1 {
            self.sandbox_in_memory()?
        } else {
            Sandbox::create(&self.surroundings.scratch)?
        };
        let terms = Terms { budget: limit / BUDGETS_IN_LIMIT, watches_heap: self.watches_heap };
        let bundle = (inputs.len() > 1 && self.takes_bundles())
            .then(|| Bundle::of(&self.record, inputs, terms));
        let Prepared { mut command, copies, stdin } = match &bundle {
            Some(bundle) => sandbox.command_for_bundle(&self.record, &bundle.bytes)?,
            None => sandbox.command(&self.record, &[inputs, end_mark].concat())?,
        };
        self.set_up(&mut command, &sandbox);
        command.envs(bundle.is_some().then_some((layout::BUNDLE_VARIABLE, &copies[0])));
        prepare(&mut command, &copies[0]);
        let witness = Witness::of(&[&copies[0], &copies[copies.len() - 1]]);
        // Reading an empty stdin leaves no sign.
        let is_unseen = inputs[0].is_empty() && self.record.reads_stdin();
        let limits = Limits { start: TIME_TO_START.max(limit) * u32::from(!is_unseen), run: limit };

        let mut process = Process::start(&mut command).cannot("run", program)?;
        let trace = Trace::follow(&mut process, (&sandbox, witness), limits, give_up);
        *self.processor_time.lock() += process.processor_time();
        let status = process.end().cannot("wait for", program)?;
        let trace = trace.cannot("wait for", program)?.ok_or_else(interrupted)?;
        Ok(Trace {
            status: trace.has_ended.then_some(status),
            account: bundle.map(|bundle| bundle.account_in(&copies[0])),
            stdin_offset: stdin.and_then(|mut file| file.stream_position().ok()),
            ..trace
        })
    }

    /// Starts the program as AFL++ does, with no input, for the caller to talk to and to end.
    pub(super) fn start_idle(
        &self,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<(Child, Sandbox)> {
        let sandbox = Sandbox::create(&self.surroundings.scratch)?;
        let mut command = sandbox.command(&self.record.as_under_afl(), &[b""])?.command;
        self.set_up(&mut command, &sandbox);
        prepare(&mut command);
        Ok((self.spawn_silently(command)?, sandbox))
    }

    /// Likewise, with the campaign's sanitizer options and more `options`. It writes its own inputs.
    pub fn start_worker(
        &self,
        options: &str,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<(Child, Sandbox)> {
        let record = self.record.as_under_afl().with_options(options);
        let sandbox = self.sandbox_in_memory()?;
        let Prepared { mut command, copies, .. } = sandbox.command(&record, &[b""])?;
        self.confine(&mut command);
        command.envs(&record.environment).env(layout::INPUT_VARIABLE, &copies[0]);
        command.env(layout::FOLDER_VARIABLE, sandbox.path());
        prepare(&mut command);
        Ok((self.spawn_silently(command)?, sandbox))
    }

    fn sandbox_in_memory(&self) -> Result<Sandbox> {
        Sandbox::create(Path::new("/dev/shm"))
            .or_else(|_| Sandbox::create(&self.surroundings.scratch))
    }

    fn spawn_silently(&self, mut command: Command) -> Result<Child> {
        // In a group of its own, Ctrl-C does not look like its crash.
        command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        command.spawn().cannot("run", &self.record.program)
    }

    fn confine(&self, command: &mut Command) {
        command.env_clear().envs(self.surroundings.inherited.iter().cloned());
        end_with_parent(command, Signal::KILL);
        limit_memory(command, self.record.memory_limit);
    }

    /// For a replay.
    fn set_up(&self, command: &mut Command, sandbox: &Sandbox) {
        let (record, log) = (&self.record, sandbox.log());
        self.confine(command);
        command.envs(&record.environment);
        let own = sanitizer::VARIABLES.map(|name| {
            let given = record.environment.get(OsStr::new(name)).cloned().unwrap_or_default();
            sanitizer::for_replay(&given.to_string_lossy())
        });
        // At 2, ASan keeps a signal from the program's own handler.
        let level = if own[0].contains(OWN_HANDLERS) { 1 } else { 2 };
        let signals = SIGNALS.map(|name| format!("handle_{name}={level}")).join(":");
        let heap = self.watches_heap.then(leaks::options_for_many).unwrap_or_default();
        for (name, own) in sanitizer::VARIABLES.into_iter().zip(own) {
            let mut options = OsString::from(format!(
                "{own}:{REPORT_OPTIONS}:{heap}:{signals}:\
                stack_trace_format='{FRAME_FORMAT}':log_path=\""
            ));
            options.extend([log.as_os_str(), "\"".as_ref()]);
            command.env(name, options);
        }
        let crash_code = record.crash_exit_code.map_or(-1, i32::from);
        command.env(layout::STACKS_VARIABLE, crash_code.to_string());
    }
}
