//! How a run ended. This is the one place that says of an input that it has no fault, and it does so
//! only with proof: ASan was on, and the program took in the whole input and came to its end.

use super::{
    LEAK, Runner, Symptom, Traced, leaks, runner::OWN_HANDLERS, trace::Trace, witness::Contact,
};
use crate::{
    error::{Error, Result},
    layout,
    shared::ProbeMap,
    toolchain::LARGEST_INPUT,
};
use std::{
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Command, ExitStatus},
    sync::atomic::Ordering::Relaxed,
    time::Duration,
};

const SEE_THE_COMMAND: &str =
    "run the input's command, which the JSON and the page have, to see why";

pub(crate) enum Ending {
    /// With the exit code.
    Finished(i32),
    /// Never empty. Leaks come only where there is nothing else.
    Faulty(Vec<Symptom>),
    TimedOut(Box<Symptom>),
}

/// How far one process has come with many inputs.
pub(crate) struct Reach {
    /// Its ending is of so many of the first.
    pub begun: usize,
    /// It is known to have been in the last of those at its end.
    pub is_in_the_last: bool,
    /// Set if it has only leaked, and all its leaks are known.
    pub leaks: Option<Vec<Traced>>,
}

impl Runner {
    /// Fails if the run could not be made, was given up, or proves nothing.
    pub fn run(&self, input: &[u8], limit: Duration, give_up: &dyn Fn() -> bool) -> Result<Ending> {
        self.run_many(&[input], limit, give_up).map(|(ending, _)| ending)
    }

    /// Likewise in one process, which may stop after some of the inputs.
    pub fn run_many(
        &self,
        inputs: &[&[u8]],
        limit: Duration,
        give_up: &dyn Fn() -> bool,
    ) -> Result<(Ending, Reach)> {
        let again = |options: &str, variable: Option<&str>| {
            let runner = self.changed(|record| record.with_options(options));
            runner.run_once(inputs, limit, give_up, variable)
        };
        let (mut trace, mut ending) = self.run_once(inputs, limit, give_up, None)?;
        if let Ending::Faulty(symptoms) = &mut ending {
            let first = &mut symptoms[0];
            if first.is_exception() && self.code.is_some() {
                let (_, told) = again("fast_unwind_on_malloc=0", Some(layout::THROWER_VARIABLE))?;
                if let Ending::Faulty(told) = told {
                    first.learn_thrower(told);
                }
            }
            if first.is_signal && !self.has_no_handler_for(first) {
                let (second_trace, second) = again(OWN_HANDLERS, None)?;
                if self.recovers(first, &trace, (&second_trace, &second)) {
                    (trace, ending) = (second_trace, second);
                }
            }
        }
        let has_leaked = matches!(&ending, Ending::Faulty(all) if all[0].kind == LEAK);
        let reach = Reach {
            begun: trace.account.as_ref().map_or(inputs.len(), |account| account.begun),
            is_in_the_last: trace.account.is_some() && trace.contacts[1] == Contact::None,
            leaks: (has_leaked && inputs.len() > 1)
                .then(|| leaks::of_many_inputs(&trace))
                .flatten(),
        };
        self.check_proof(&trace, &ending, inputs).map(|()| (ending, reach))
    }

    /// Whether any run has shown that the program takes in its inputs.
    pub fn has_taken_an_input(&self) -> bool {
        self.knowledge.has_taken_an_input.load(Relaxed)
    }

    fn run_once(
        &self,
        inputs: &[&[u8]],
        limit: Duration,
        give_up: &dyn Fn() -> bool,
        variable: Option<&str>,
    ) -> Result<(Trace, Ending)> {
        let is_beyond_driver = inputs.iter().any(|input| self.record.is_beyond_driver(input.len()));
        if is_beyond_driver && (inputs.len() > 1 || !self.can_replace_driver()) {
            return Err(Error::new(
                "AFL++'s driver gives a harness no empty input, and no more than 1 MiB",
                "build the harness with this release's bayzzer-cc",
            ));
        }
        // Only this child gets the map, so no fuzzed process can write to it.
        let program = if inputs.len() == 1 { self.program() } else { None };
        let probes = program.map(|program| ProbeMap::create(program)).transpose()?;
        let prepare = |command: &mut Command, input: &Path| {
            probes.iter().for_each(|map| map.lend_to(command));
            command.envs(variable.map(|name| (name, "1")));
            command.envs(is_beyond_driver.then_some((layout::WHOLE_INPUT_VARIABLE, input)));
        };
        let trace = self.trace(inputs, limit, give_up, prepare)?;
        let mut symptoms = Symptom::all_in(&trace, self)?;
        let ending = match (symptoms.first_mut(), trace.status) {
            (None, None) => Ending::TimedOut(Symptom::of_hang(&trace.log).into()),
            (None, Some(status)) => Ending::Finished(status.code().unwrap_or_default()),
            (Some(first), status) => {
                if let (Some(probes), Some(program)) = (probes, program)
                    && status.is_some_and(died)
                {
                    let crash = probes.take_crash(program);
                    first.trigger = crash.and_then(|it| Some((it.site?, first.name_for(it.kind))));
                }
                Ending::Faulty(symptoms)
            }
        };
        Ok((trace, ending))
    }

    fn has_no_handler_for(&self, signal: &Symptom) -> bool {
        signal.stack.first().is_some_and(|top| self.knowledge.unhandled.lock().contains(top))
    }

    /// A replay keeps a program's own handlers from their signals, as most only hide a fault. But
    /// a garbage collector, say, mends the cause and goes on. `handled` is a run that let them be.
    fn recovers(&self, signal: &mut Symptom, first: &Trace, handled: (&Trace, &Ending)) -> bool {
        let top = signal.stack.first();
        if let Ending::Faulty(symptoms) = handled.1
            && symptoms[0].kind == signal.kind
            && symptoms[0].stack.first() == top
        {
            self.knowledge.unhandled.lock().extend(top.cloned());
            return false;
        }
        signal.is_caught = true;
        let is_probe_at_start = first.contacts[0] == Contact::None;
        let has_gone_on = match handled.1 {
            Ending::Finished(code) => *code == 0 && !handled.0.ended_in_a_handler,
            Ending::Faulty(later) => !later[0].is_quiet && !later[0].stack.is_empty(),
            Ending::TimedOut(_) => false,
        };
        is_probe_at_start || (has_gone_on && signal.may_be_meant())
    }

    fn check_proof(&self, trace: &Trace, ending: &Ending, inputs: &[&[u8]]) -> Result<()> {
        let record = &self.record;
        let is_unseen = inputs[0].is_empty() && record.reads_stdin();
        let is_taken = match (trace.contacts[0], ending) {
            (Contact::None, _) => false,
            // It may have failed between opening the file and reading it.
            (Contact::Opened, Ending::Finished(1..)) => inputs[0].is_empty(),
            _ => true,
        };
        self.knowledge.has_taken_an_input.fetch_or(is_taken, Relaxed);
        // A program that takes other inputs may refuse this one for its size. A driver does not.
        if !is_taken && !is_unseen && (record.has_driver || !self.has_taken_an_input()) {
            return Err(self.not_taken(trace, ending));
        }
        let has_exited = match ending {
            Ending::Finished(_) => true,
            Ending::Faulty(symptoms) => symptoms[0].kind == LEAK,
            Ending::TimedOut(_) => false,
        };
        if has_exited && inputs.len() > 1 && trace.contacts[1] == Contact::None {
            return Err(Error::new("the harness ended its process", "run each input alone"));
        }
        let Ending::Finished(_) = ending else { return Ok(()) };
        if !self.has_asan() {
            return Err(Error::new(
                format!("{} was built without AddressSanitizer", record.program.display()),
                "build it with bayzzer-cc, and without -fno-sanitize=address",
            ));
        }
        if inputs[0].len() > LARGEST_INPUT && trace.stdin_offset == Some(LARGEST_INPUT as u64) {
            return Err(Error::new(
                "the program read only the first 1 MiB, as AFL++'s macros for persistent mode do",
                "replay that input on a build that reads all of it",
            ));
        }
        Ok(())
    }

    fn not_taken(&self, trace: &Trace, ending: &Ending) -> Error {
        let (what, fix) = match ending {
            Ending::Finished(code) => (
                format!("exited with {code} before it read its input"),
                "give it the arguments, after --, and the variables and files that it needs",
            ),
            Ending::Faulty(symptoms) => {
                (format!("failed before it read its input ({})", symptoms[0].kind), SEE_THE_COMMAND)
            }
            Ending::TimedOut(_) => {
                self.knowledge.never_starts.store(true, Relaxed);
                ("did not come to its input in time".to_owned(), "raise --timeout")
            }
        };
        let said = trace.last_words().map(|words| Symptom::shown(words, self));
        let said = said.map(|words| format!(", and said \"{words}\"")).unwrap_or_default();
        Error::new(format!("the program {what}{said}"), fix)
    }
}

/// On these signals the run-time writes the truth over whatever the program put in the map.
fn died(status: ExitStatus) -> bool {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    matches!(status.signal(), Some(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV))
}
