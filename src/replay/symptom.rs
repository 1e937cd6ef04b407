//! Reads what a faulty run left: a sanitizer's report, without symbols, and the program's last words.

use super::{Address, Runner, leaks, trace::Trace, ubsan};
use crate::{
    error::{Error, Result},
    layout,
    program::SiteId,
    toolchain::LARGEST_INPUT,
};
use libcasr::{cpp::CppException, exception::Exception};
use once_cell::sync::Lazy;
use regex::Regex;
use std::{os::unix::process::ExitStatusExt, process::ExitStatus};

/// ASan's word for it; an overflow of a buffer on the stack is another kind.
pub(crate) const STACK_EXHAUSTION: &str = "stack-overflow";
pub(crate) const NO_LEAK_CHECK: &str =
    "LeakSanitizer cannot work here, as it may not trace the program";
pub(crate) const LEAK: &str = "memory-leak";
const EXCEPTION: &str = "uncaught-exception";
const HANG: &str = "hang";
const OVERSIZED: [&str; 5] = [
    "allocation-size-too-big",
    "out-of-memory",
    "calloc-overflow",
    "reallocarray-overflow",
    "rss-limit-exceeded",
];
const MAX_DETAIL_CHARACTERS: usize = 300;

#[derive(Clone, Debug)]
pub(crate) struct Symptom {
    pub kind: String,
    pub detail: String,
    /// An abort or trap, of which ASan says nothing unless it is asked to.
    pub is_quiet: bool,
    /// ASan saw it as a signal.
    pub is_signal: bool,
    /// And a handler of the program's own would have hidden that.
    pub is_caught: bool,
    /// The same, as earlier releases read it, if that differs. Their reports know it so.
    pub former: Option<Box<Symptom>>,
    /// The sanitizer's own word for it, if `kind` says more.
    pub reported_kind: Option<&'static str>,
    /// Innermost first. That of a leak is where the memory was allocated.
    pub stack: Vec<Address>,
    /// Of a hang: where else it was seen.
    pub samples: Vec<Vec<Address>>,
    pub freed_at: Vec<Address>,
    pub allocated_at: Vec<Address>,
    /// The site that the run-time named, and its word for the fault.
    pub trigger: Option<(SiteId, String)>,
}

impl Symptom {
    /// Those of the program and of its children. Empty if the run had no fault.
    pub(super) fn all_in(trace: &Trace, runner: &Runner) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        // The log of a process that has hung holds the stacks that we asked for.
        if let Some(status) = trace.status {
            all = Self::read(&trace.log, &trace.stderr, status, runner)?;
        }
        for log in &trace.other_logs {
            all.extend(Self::read(log, &trace.stderr, ExitStatus::default(), runner)?);
        }
        if trace.status.is_none() || all.iter().any(|symptom| symptom.kind != LEAK) {
            all.retain(|symptom| symptom.kind != LEAK);
        }
        all.iter_mut().for_each(|symptom| symptom.detail = Self::shown(&symptom.detail, runner));
        Ok(all)
    }

    /// The program's words, fit for a report.
    pub(super) fn shown(words: &str, runner: &Runner) -> String {
        runner.secrets.hide(words).chars().take(MAX_DETAIL_CHARACTERS).collect()
    }

    fn read(log: &str, stderr: &str, status: ExitStatus, runner: &Runner) -> Result<Vec<Self>> {
        let record = &runner.record;
        static START: Lazy<Regex> =
            Lazy::new(|| pattern(r"==(?:ERROR: (\w+)Sanitizer|WARNING: MemorySanitizer)"));
        let start = START.captures(log);
        let is_leak = start.as_ref().is_some_and(|found| found[0].ends_with("LeakSanitizer"));
        let fatal = start.filter(|_| !is_leak).map(|found| found.get_match().start());
        let (before, report) = log.split_at(fatal.unwrap_or(log.len()));
        let mut found =
            Vec::from_iter(fatal.map(|_| Self::of_report(report, stderr, record.has_driver)));
        // UBSan may let the program go on. The fault that ended it comes first.
        let undefined = before.split(": runtime error: ").skip(1).map(|report| {
            let kind = kind_in(report).unwrap_or(ubsan::UNNAMED);
            Self::new(kind, report.lines().next().unwrap_or_default(), report)
        });
        let mut undefined: Vec<_> = undefined.collect();
        undefined.reverse();
        found.extend(undefined);
        if !found.is_empty() {
            return Ok(found);
        }
        if let Some(code) =
            record.crash_exit_code.filter(|&code| status.code() == Some(code.into()))
        {
            return Ok(vec![Self::new(
                "exit-code",
                &format!("the program exited with {code}"),
                log,
            )]);
        }
        if log.contains("LeakSanitizer has encountered a fatal error") {
            return Err(Error::new(
                NO_LEAK_CHECK,
                "allow ptrace, as with docker's --cap-add SYS_PTRACE, and run under no debugger",
            ));
        }
        if is_leak {
            let symptom = |leak: leaks::Leak| {
                let detail = format!("{} bytes allocated here are never freed", leak.bytes);
                Self::new(LEAK, &detail, leak.report)
            };
            return Ok(leaks::of_one_input(log).into_iter().map(symptom).collect());
        }
        // The program has its own handler, or the signal cannot have one.
        let name = |number| signal_hook::low_level::signal_name(number).map(str::to_owned);
        let kind = status.signal().map(|number| name(number).unwrap_or(format!("signal-{number}")));
        Ok(Vec::from_iter(kind.map(|kind| Self::new(&kind, "ASan made no report", ""))))
    }

    pub(super) fn of_hang(log: &str) -> Self {
        let samples = stacks(log).skip(1).collect();
        Self { samples, ..Self::new(HANG, "", log) }
    }

    pub fn is_exception(&self) -> bool {
        self.kind == EXCEPTION
    }

    /// The program stopped itself, as a helper that many checks share may do.
    pub fn is_deliberate(&self) -> bool {
        ["abort", "assertion-failure", EXCEPTION, "exit-code", "ILL", "TRAP"].contains(&&*self.kind)
    }

    /// Whether a program may cause this signal on purpose, for its own handler.
    pub(super) fn may_be_meant(&self) -> bool {
        ["SEGV", "BUS"].contains(&&*self.kind) && !self.detail.contains("zero page")
    }

    /// `told` is a run in which the run-time has had the exception's memory described.
    pub(super) fn learn_thrower(&mut self, mut symptoms: Vec<Self>) {
        if symptoms[0].detail == self.detail && !symptoms[0].allocated_at.is_empty() {
            self.former = Some(self.clone().into());
            self.stack = symptoms.swap_remove(0).allocated_at;
        }
    }

    /// The kind of a trigger, of which the run-time `said` this. Only the report says how a check
    /// failed, and whose memory was poisoned.
    pub(super) fn name_for(&self, said: String) -> String {
        if said == layout::FAILED_CHECK || self.former.is_some() { self.kind.clone() } else { said }
    }

    pub fn is_oversized(&self) -> bool {
        OVERSIZED.contains(&self.kind.as_str())
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        let stacks = [&self.stack, &self.freed_at, &self.allocated_at];
        let former = self.former.iter().map(|former| &former.stack);
        stacks.into_iter().chain(&self.samples).chain(former).flatten()
    }

    /// Its stack is the first in `report`.
    fn new(kind: &str, detail: &str, report: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            detail: detail.to_owned(),
            is_quiet: false,
            is_signal: false,
            is_caught: false,
            former: None,
            reported_kind: None,
            stack: stacks(report).next().unwrap_or_default(),
            samples: Vec::new(),
            freed_at: Vec::new(),
            allocated_at: Vec::new(),
            trigger: None,
        }
    }

    fn of_report(report: &str, stderr: &str, has_driver: bool) -> Self {
        let reported = kind_in(report).unwrap_or("unknown-crash");
        let trap = || ubsan::trap_at(stacks(report).next()?.first()?);
        let (kind, detail) = match reported {
            "ABRT" => cause_of_abort(stderr),
            "ILL" => trap().map_or((reported, String::new()), |(kind, text)| (kind, text.into())),
            _ => (reported, access_in(report)),
        };
        let after = |heading| stacks(report.split_once(heading).unwrap_or_default().1).next();
        let symptom = Self {
            is_quiet: ["ABRT", "ILL", "TRAP"].contains(&reported),
            is_signal: ["ABRT", "ILL", "SEGV", "BUS", "FPE"].contains(&reported),
            reported_kind: (reported == "ILL").then_some("ILL"),
            freed_at: after("freed by thread").unwrap_or_default(),
            allocated_at: after("allocated by thread").unwrap_or_default(),
            ..Self::new(kind, &detail, report)
        };
        // AFL++'s driver keeps each input in one large buffer, and poisons the rest of that.
        let is_past_input = has_driver
            && ["use-after-poison", "unknown-crash"].contains(&reported)
            && detail.contains(&format!("inside of {LARGEST_INPUT}-byte region"));
        if !is_past_input {
            return symptom;
        }
        let access = detail.split(", ").next().unwrap_or_default();
        let detail = format!("{access}, past the end of the input");
        Self { former: Some(symptom.into()), ..Self::new("heap-buffer-overflow", &detail, report) }
    }
}

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

fn kind_in(report: &str) -> Option<&str> {
    static SUMMARY: Lazy<Regex> = Lazy::new(|| pattern(r"SUMMARY: \w+Sanitizer: ([\w-]+)"));
    Some(SUMMARY.captures(report)?.extract::<1>().1[0])
}

/// What was accessed and where, without the addresses, which differ from run to run.
fn access_in(report: &str) -> String {
    static FACTS: Lazy<Regex> = Lazy::new(|| {
        pattern(concat!(
            r"((?:READ|WRITE) of size \d+)|caused by a (\w+ memory access)|",
            r"Hint: (address points to the zero page)|",
            r"is located (\d+ bytes [a-z ]+ (?:\d+-byte region|global variable '[^'\n]*'))|",
            r"(requested allocation size 0x\w+)|(trying to allocate 0x\w+ bytes)|",
            r"<== Memory access at offset \d+ (\w+ this variable)"
        ))
    });
    let facts = FACTS.captures_iter(report).filter_map(|found| found.iter().flatten().nth(1));
    let facts: Vec<_> = facts.map(|fact| fact.as_str()).take(2).collect();
    facts.join(", ").replace("this variable", "a local variable")
}

fn cause_of_abort(stderr: &str) -> (&'static str, String) {
    static ASSERTION: Lazy<Regex> = Lazy::new(|| pattern(r"Assertion .* failed"));
    static LIBCXX: Lazy<Regex> = Lazy::new(|| pattern(r"uncaught exception of type (.*)"));
    if let Some(exception) = CppException::parse_exception(stderr) {
        let text = format!("{}: {}", exception.short_description, exception.description);
        return (EXCEPTION, text.trim_end_matches(": ").to_owned());
    }
    let is_the_programs = |line: &&str| !line.is_empty() && !line.ends_with("DEADLYSIGNAL");
    let last_line = stderr.lines().rfind(is_the_programs).unwrap_or_default();
    if let Some(found) = LIBCXX.captures(last_line) {
        return (EXCEPTION, found[1].to_owned());
    }
    let assertion = ASSERTION.find(last_line).map(|found| found.as_str().to_owned());
    assertion.map_or(("abort", String::new()), |text| ("assertion-failure", text))
}

pub(super) fn stacks(report: &str) -> impl Iterator<Item = Vec<Address>> {
    static FRAME: Lazy<Regex> = Lazy::new(|| pattern(r"(?s)<frame \d+ 0x([0-9a-f]+) (.*?) />"));
    const FIRST: &str = "<frame 0 ";
    let starts = report.match_indices(FIRST).map(|(start, _)| &report[start..]);
    starts.map(|rest| {
        let end = rest[1..].find(FIRST).map_or(rest.len(), |end| end + 1);
        let frames = FRAME.captures_iter(&rest[..end]).filter(|found| &found[2] != "<null>");
        let address = |found: regex::Captures| {
            let offset = u64::from_str_radix(&found[1], 16).ok()?;
            Some(Address { module: found[2].to_owned(), offset })
        };
        frames.filter_map(address).collect()
    })
}
