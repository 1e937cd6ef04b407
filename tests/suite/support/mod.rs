mod fuzzer;
mod toolchain;
mod workspace;

pub use fuzzer::Fuzzer;
pub use toolchain::{Toolchain, other_llvm, root, tool};
pub use workspace::Workspace;

use bayzzer::program::{FunctionId, Program};
use serde_json::Value;
use std::{fs, process::Command};

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

pub trait Run {
    /// Its stdout. It must succeed.
    fn succeeds(&mut self) -> String;
    /// Its stderr. It must fail by an exit code, and name a fix.
    fn refuses(&mut self) -> String;

    fn json(&mut self) -> Value {
        serde_json::from_str(&self.succeeds()).unwrap()
    }
}

impl Run for Command {
    #[track_caller]
    fn succeeds(&mut self) -> String {
        let output = self.output().unwrap();
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "{self:?} failed:\n{stdout}\n{stderr}");
        stdout.into_owned()
    }

    #[track_caller]
    fn refuses(&mut self) -> String {
        let output = self.output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(1), "{self:?}:\n{stderr}");
        assert!(stderr.contains("\n  fix: "), "{self:?} names no fix:\n{stderr}");
        stderr
    }
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// The lines of a test program that have a comment `// LABEL: TEXT`, with their texts.
pub fn marks(program: &str, label: &str) -> Vec<(u64, String)> {
    let source = fs::read_to_string(root().join("tests/programs").join(program)).unwrap();
    let start = format!(" // {label}: ");
    let marked =
        |(number, line): (u64, &str)| Some((number, line.split_once(&start)?.1.to_owned()));
    let found: Vec<_> = (1..).zip(source.lines()).filter_map(marked).collect();
    assert!(!found.is_empty(), "{program} has no {label}");
    found
}

pub fn line_of(program: &str, site: &str) -> u64 {
    marks(program, "site").into_iter().find(|(_, name)| name == site).unwrap().0
}

/// Its stderr.
#[track_caller]
pub fn fails_on_a_new_fault(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert_eq!(output.status.code(), Some(2), "{stdout}\n{stderr}");
    stderr.into_owned()
}

/// Those that the process's first thread has started.
pub fn children(parent: u32) -> Vec<u32> {
    let listed = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children"));
    listed.unwrap_or_default().split_whitespace().map(|id| id.parse().unwrap()).collect()
}

pub fn stderr_of(command: &mut Command) -> String {
    String::from_utf8_lossy(&command.output().unwrap().stderr).into_owned()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// Lines and kinds, sorted like [`marks`].
pub fn triggered(status: &Value) -> Vec<(u64, String)> {
    let pair = |fault: &Value| {
        (fault["line"].as_u64().unwrap(), fault["kind"].as_str().unwrap().to_owned())
    };
    let mut found: Vec<_> = items(&status["triggered"]).iter().map(pair).collect();
    found.sort();
    found
}

/// Whether there are `count` triggers, each confirmed by a replay.
pub fn confirmed(status: &Value, count: usize) -> bool {
    items(&status["triggered"]).iter().filter(|fault| fault["replay"] == "confirmed").count()
        >= count
}

/// The function that holds a site whose source is in `name`.
pub fn function_named(program: &Program, name: &str) -> FunctionId {
    let mut probes = (0..10_000).map(|probe| program.coverage([probe].into_iter()));
    probes
        .find(|probe| probe.sites.iter().any(|&site| program.site(site).function == name))
        .unwrap()
        .functions[0]
}

pub fn triggers_of(status: &Value, task: &str) -> u64 {
    status["by_task"][task]["triggers"].as_u64().unwrap_or(0)
}
