//! Reads what a crash left: ASan's report, without symbols, and the target's last words.

use libcasr::{
    asan::AsanStacktrace, cpp::CppException, exception::Exception, stacktrace::ParseStacktrace,
};
use once_cell::sync::Lazy;
use regex::Regex;

/// ASan's word for it; an overflow of a buffer on the stack is another kind.
pub(super) const STACK_EXHAUSTION: &str = "stack-overflow";
const MAX_DETAIL_CHARACTERS: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub module: String,
    pub offset: u64,
}

#[derive(Debug, Default)]
pub(super) struct Crash {
    pub kind: String,
    pub detail: String,
    pub stack: Vec<Address>,
    pub freed_at: Vec<Address>,
    pub allocated_at: Vec<Address>,
}

impl Crash {
    /// None if the run did not crash.
    pub fn read(log: &str, stderr: &str, signal: Option<i32>) -> Option<Self> {
        let Some(report) = log.find("==ERROR: ").map(|start| &log[start..]) else {
            // The program has its own handler, or the signal cannot have one.
            let name = |number| signal_hook::low_level::signal_name(number).map(str::to_owned);
            let kind = signal.map(|number| name(number).unwrap_or(format!("signal-{number}")))?;
            return Some(Self { kind, detail: "ASan made no report".into(), ..Self::default() });
        };
        let (kind, detail) = match kind_in(report) {
            "ABRT" => cause_of_abort(stderr),
            kind => (kind, access_in(report)),
        };
        let after = |heading| report.split_once(heading).map_or("", |(_, rest)| rest);
        Some(Self {
            kind: kind.to_owned(),
            detail: detail.chars().take(MAX_DETAIL_CHARACTERS).collect(),
            stack: first_stack(report),
            freed_at: first_stack(after("freed by thread")),
            allocated_at: first_stack(after("allocated by thread")),
        })
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.stack.iter().chain(&self.freed_at).chain(&self.allocated_at)
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

fn kind_in(report: &str) -> &str {
    static SUMMARY: Lazy<Regex> = Lazy::new(|| pattern(r"SUMMARY: \w+Sanitizer: ([\w-]+)"));
    if report.starts_with("==ERROR: LeakSanitizer") {
        return "memory-leak";
    }
    SUMMARY.captures(report).map_or("unknown-crash", |found| found.extract::<1>().1[0])
}

/// What was accessed and where, without the addresses, which differ from run to run.
fn access_in(report: &str) -> String {
    static FACTS: Lazy<Regex> = Lazy::new(|| {
        pattern(concat!(
            r"((?:READ|WRITE) of size \d+)|caused by a (\w+ memory access)|",
            r"Hint: (address points to the zero page)|",
            r"is located (\d+ bytes [a-z ]+ (?:\d+-byte region|global variable '[^'\n]*'))|",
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
        return ("uncaught-exception", text.trim_end_matches(": ").to_owned());
    }
    let is_the_programs = |line: &&str| !line.is_empty() && !line.ends_with("DEADLYSIGNAL");
    let last_line = stderr.lines().rfind(is_the_programs).unwrap_or_default();
    if let Some(found) = LIBCXX.captures(last_line) {
        return ("uncaught-exception", found[1].to_owned());
    }
    let assertion = ASSERTION.find(last_line).map(|found| found.as_str().to_owned());
    assertion.map_or(("abort", String::new()), |text| ("assertion-failure", text))
}

fn first_stack(report: &str) -> Vec<Address> {
    let lines = AsanStacktrace::extract_stacktrace(report).unwrap_or_default();
    let entries = lines.iter().filter_map(|line| AsanStacktrace::parse_stacktrace_entry(line).ok());
    entries
        .filter(|entry| !entry.module.is_empty())
        .map(|entry| Address { module: entry.module, offset: entry.offset })
        .collect()
}
