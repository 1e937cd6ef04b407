//! `bayzzer sast`. Infer, CodeQL and tools that break are played by scripts.

use crate::{
    finding_files::{folder_with, tools},
    support::*,
};
use bayzzer::findings::{Findings, read};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};
use tempfile::TempDir;

const REAL_TOOLS: [&str; 4] = ["clang", "cppcheck", "flawfinder", "semgrep"];
/// Starts a child of its own, tells its ID, and waits.
const HANGS: &str = r#"sleep 600 & echo $! > "$0.draft"; mv "$0.draft" "$0.child"; wait"#;

/// A folder with the sources in `code`, and stand-ins for tools in `bin`.
struct Sources(TempDir);

impl Sources {
    fn copy_of(original: &Path) -> Self {
        let folder = folder_with(&[]);
        Command::new("cp").arg("-rL").arg(original).arg(folder.path().join("code")).succeeds();
        Self(folder)
    }

    fn flagged() -> Self {
        Self::copy_of(&root().join("tests/programs/flagged"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn stand_in(&self, tool: &str, script: &str) {
        let name = format!("bin/{tool}");
        self.write(&name, format!("#!/bin/bash\nset -eu\n{script}\n"));
        fs::set_permissions(self.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn sast(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bayzzer"));
        let path = [self.path("bin"), tool("analysers"), "/usr/bin".into(), "/bin".into()];
        command.env("PATH", env::join_paths(path).unwrap()).current_dir(self.0.path());
        command.arg("sast").args(arguments.split_whitespace());
        command
    }

    fn findings(&self) -> Findings {
        read(&[self.path("bayzzer-findings")]).unwrap()
    }

    /// Waits until a stand-in that [`HANGS`] has lost its child.
    fn assert_stopped(&self, tool: &str) {
        let child = fs::read_to_string(self.path(&format!("bin/{tool}.child"))).unwrap();
        let program = PathBuf::from(format!("/proc/{}/exe", child.trim()));
        eventually(|| !program.exists());
    }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting");
        sleep(Duration::from_millis(20));
    }
}

fn entry<'a>(summary: &'a Value, tool: &str) -> &'a Value {
    items(&summary["tools"]).iter().find(|entry| entry["tool"] == tool).unwrap()
}

fn flags(findings: &Findings, tool: &str, file: &Path, line: u64) -> bool {
    let mut all = findings.list.iter();
    all.any(|each| {
        each.tool == tool && Path::new(&each.file) == file && u64::from(each.line) == line
    })
}

#[track_caller]
fn assert_marks_are_flagged(sources: &Sources) {
    let (findings, file) = (sources.findings(), sources.path("code/src/record.c"));
    assert_eq!(tools(&findings), REAL_TOOLS);
    for (line, by) in marks("flagged/src/record.c", "flagged") {
        for tool in by.split(' ') {
            assert!(flags(&findings, tool, &file, line), "{tool}, line {line}: {findings:?}");
        }
    }
}

#[test]
fn the_real_analysers_run_on_a_bare_folder() {
    let sources = Sources::flagged();
    sources.write("code/windows.c", "#include <windows.h>\n");
    sources.write("code/tests/latin.c", b"// caf\xe9\nvoid f(char *line) { gets(line); }\n");
    // One line for each of our rules that the program does not meet, and then two harmless ones.
    let risky = [
        "memcpy(to, from, count * 2);",
        "memcpy(to + count, from, 2);",
        "to = xmalloc(count * 4);",
        "to = malloc(strlen(from));",
        "for (int i = 0; i <= count; i++) { to[i] = 0; }",
        "sscanf(from, \"id %s\", to);",
    ];
    let harmless = "sscanf(from, \"id %9s\", to);\nstrcpy(to, \"x\");";
    let body = risky.join("\n");
    sources.write(
        "code/rules.c",
        format!("void g(char *to, char *from, int count) {{ {body}\n{harmless}\n}}\n"),
    );

    let printed = sources.sast("code").succeeds();
    assert_contains(
        &printed,
        &[
            "4 units, with guessed options",
            "could not parse windows.c",
            "infer       not installed",
            "next: bayzzer analyze BINARY --findings bayzzer-findings",
        ],
    );
    assert_marks_are_flagged(&sources);
    let findings = sources.findings();
    for tool in ["flawfinder", "semgrep"] {
        assert!(flags(&findings, tool, &sources.path("code/tests/latin.c"), 2), "{tool}");
    }
    let by_our_rules = findings
        .list
        .iter()
        .filter(|each| each.tool == "semgrep" && each.file.ends_with("rules.c"));
    assert_eq!(Vec::from_iter(by_our_rules.map(|each| each.line)), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_compilation_database_gives_the_options() {
    let sources = Sources::flagged();
    sources
        .write("code/include/record.h", "#if !FROM_BUILD\n#error\n#endif\n#define NAME_SIZE 8\n");
    sources.write("code/build/options", "-D FROM_BUILD=1");
    let directory = sources.path("code/build");
    let command = "ccache gcc -I ../include @options -fconserve-stack -Werror -MD -MF record.d \
        -o record.o -c ../src/record.c";
    let database = json!([
        {"directory": directory, "file": "../src/record.c", "command": command},
        {"directory": directory, "file": "generated.c", "arguments": ["cc", "generated.c"]},
    ]);
    sources.write("code/build/compile_commands.json", database.to_string());

    let summary = sources.sast("code/build/compile_commands.json --json").json();
    assert_eq!(summary["units"], 1);
    assert_marks_are_flagged(&sources);
    assert_eq!(fs::read_dir(directory).unwrap().count(), 2, "the build is left alone");
    let found_by_itself = sources.sast("code --tools flawfinder --json").json();
    assert_eq!(found_by_itself["database"], summary["database"]);
}

#[test]
fn the_real_analysers_run_on_a_real_library() {
    let sources = Sources::copy_of(&tool("analysers").join("../expat/lib"));
    // Clang needs longer for the tokeniser than for all the rest.
    fs::remove_file(sources.path("code/xmltok.c")).unwrap();
    let summary = sources.sast("code --json").json();
    let findings = sources.findings();
    assert_eq!(tools(&findings), REAL_TOOLS);
    for tool in REAL_TOOLS {
        let count = findings.list.iter().filter(|finding| finding.tool == tool).count();
        assert_eq!(entry(&summary, tool)["findings"], count);
        assert_eq!(entry(&summary, tool)["skipped"], json!([]), "{tool}");
        // The two that follow paths may find nothing in sound code.
        assert!(count > 0 || ["clang", "cppcheck"].contains(&tool), "{tool}");
    }
    for finding in &findings.list {
        let source = fs::read(&finding.file).unwrap();
        assert!(
            (1..=source.split(|&byte| byte == b'\n').count()).contains(&(finding.line as usize))
        );
    }
}

#[test]
fn infer_and_codeql_get_their_documented_commands() {
    let sources = Sources::flagged();
    let samples = root().join("tests/data/findings");
    sources.write("bin/infer.json", fs::read(samples.join("infer.json")).unwrap());
    let sarif = fs::read_to_string(samples.join("semgrep.sarif")).unwrap();
    sources.write("bin/codeql.sarif", sarif.replace("Semgrep OSS", "CodeQL"));
    sources.stand_in(
        "infer",
        r#"[[ $1 == run ]]
        until [[ $1 == --results-dir ]]; do shift; done
        [[ $3 == --compilation-database ]] && grep -q src/record.c "$4"
        mkdir "$2" && cp "$0.json" "$2/report.json""#,
    );
    sources.stand_in(
        "codeql",
        r#"if [[ $2 == create ]]; then exec mkdir "${@: -1}"; fi
        until [[ $1 == --output ]]; do shift; done
        [[ -d $4 ]] && cp "$0.sarif" "$2""#,
    );
    sources.sast("code --tools infer,CodeQL").succeeds();
    let findings = sources.findings();
    assert_eq!((tools(&findings), findings.list.len()), (vec!["codeql", "infer"], 4));
}

#[test]
fn a_failed_tool_is_reported_and_leaves_no_findings() {
    let sources = Sources::flagged();
    sources.sast("code --tools clang,cppcheck,flawfinder").succeeds();
    sources.write("bayzzer-findings/mine.txt", "a.c:1\n");
    sources.write("bayzzer-findings/infer.json", "b.c:2\n");
    sources.stand_in("cppcheck", "echo out of memory >&2; exit 3");
    sources.stand_in("semgrep", "exit 0");
    sources.stand_in("codeql", r#"echo '{"runs": [' > output"#);

    let summary = sources.sast("code --tools cppcheck,flawfinder,semgrep,codeql --json").json();
    for (tool, cause) in
        [("cppcheck", "status: 3"), ("semgrep", "no output"), ("codeql", "cut short")]
    {
        assert_eq!(entry(&summary, tool)["outcome"], "failed");
        assert_contains(entry(&summary, tool)["cause"].as_str().unwrap(), &[cause]);
    }
    let log = sources.path(entry(&summary, "cppcheck")["log"].as_str().unwrap());
    assert_contains(&fs::read_to_string(log).unwrap(), &["out of memory"]);
    assert_eq!(tools(&sources.findings()), ["flawfinder", "list"]);

    sources.stand_in("infer", "exit 0");
    assert_contains(&sources.sast("code").refuses(), &["infer.json", "would be lost"]);
    assert_eq!(fs::read(sources.path("bayzzer-findings/infer.json")).unwrap(), b"b.c:2\n");
}

#[test]
fn the_time_limit_stops_a_tool_and_its_children() {
    let sources = Sources::flagged();
    sources.stand_in("infer", HANGS);
    let complaint = sources.sast("code --tools infer --timeout 3").refuses();
    assert_contains(&complaint, &["infer: failed", "time limit of 3 s", "every analyser failed"]);
    sources.assert_stopped("infer");
}

#[test]
fn an_interruption_stops_a_tool_and_its_children() {
    let sources = Sources::flagged();
    sources.stand_in("infer", HANGS);
    let running = sources.sast("code --tools infer").stderr(Stdio::piped()).spawn().unwrap();
    eventually(|| sources.path("bin/infer.child").exists());
    let second = sources.sast("code --tools flawfinder").output();
    kill_process(Pid::from_child(&running), Signal::INT).unwrap();
    let output = running.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["interrupted"]);
    assert_contains(&String::from_utf8_lossy(&second.unwrap().stderr), &["another `bayzzer sast`"]);
    sources.assert_stopped("infer");
}

#[test]
fn wrong_sources_and_missing_tools_are_refused() {
    let sources = Sources::flagged();
    sources.write("text/notes.txt", "nothing");
    sources.write("cut.json", "[\n{\"directory\": ");
    sources
        .write("moved.json", r#"[{"directory": "/absent", "file": "a.c", "command": "cc a.c"}]"#);
    for (arguments, cause) in [
        ("absent", "cannot read absent"),
        ("text", "holds no C or C++ sources"),
        ("cut.json", "at line 2"),
        ("moved.json", "such as /absent/a.c"),
        ("code --tools clang,infer", "not on PATH: infer"),
        ("code -o cut.json", "cannot write to cut.json"),
    ] {
        assert_contains(&sources.sast(arguments).refuses(), &[cause]);
    }
    assert_contains(&sources.sast("code").env("PATH", "/absent").refuses(), &["install cppcheck"]);
    assert!(!sources.path("bayzzer-findings").exists());
}
