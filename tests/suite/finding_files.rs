//! Reading findings, in every format and from git.

use crate::support::*;
use bayzzer::{
    findings::{Findings, affected_since, read},
    program::{Binary, Executable},
};
use serde_json::{Value, json};
use std::{
    env,
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

/// Each says the same in its own format, with its tool.
const SAMPLES: [(&str, &str); 8] = [
    ("clang.txt", "clang"),
    ("codeql.csv", "codeql"),
    ("cppcheck.xml", "cppcheck"),
    ("gcc.json", "gcc"),
    ("infer.json", "infer"),
    ("list.txt", "list"),
    ("sastfuzz.csv", "clang"),
    ("semgrep.sarif", "semgrep"),
];
const PLACES: [&str; 2] = ["src/my café.c:17", "src/record.c:25"];

fn sample(name: &str) -> String {
    fs::read_to_string(root().join("tests/data/findings").join(name)).unwrap()
}

/// Reading needs no installation, so this stands in for a `Workspace`.
pub fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::with_prefix("bayzzer tést ").unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn read_named(name: &str, content: impl AsRef<[u8]>) -> bayzzer::error::Result<Findings> {
    read(&[folder_with(&[(name, content.as_ref())]).path().join(name)])
}

#[track_caller]
fn parsed(content: impl AsRef<[u8]>) -> Findings {
    read_named("input", content).unwrap()
}

#[track_caller]
fn refusal(content: impl AsRef<[u8]>) -> String {
    read_named("input", content).unwrap_err().to_string()
}

fn places(findings: &Findings) -> Vec<String> {
    findings.list.iter().map(|finding| format!("{}:{}", finding.file, finding.line)).collect()
}

pub fn tools(findings: &Findings) -> Vec<&str> {
    findings.tools.iter().map(String::as_str).collect()
}

fn location(uri: &str, line: u32) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri, "uriBaseId": "BASE"},
        "region": {"startLine": line},
    }})
}

fn run_of(tool: &str, locations: &[Value]) -> Value {
    json!({"tool": {"driver": {"name": tool}}, "results": [{"locations": locations}]})
}

fn sarif(runs: &[Value]) -> String {
    json!({"version": "2.1.0", "runs": runs}).to_string()
}

#[test]
fn every_format_is_told_by_its_content() {
    for (name, tool) in SAMPLES {
        let findings = parsed(sample(name));
        assert_eq!(places(&findings), PLACES, "{name}");
        assert_eq!(tools(&findings), [tool], "{name}");
        assert!(findings.list.iter().all(|finding| finding.tool == tool), "{name}");
        let rules: Vec<_> = findings.list.iter().map(|finding| finding.rule.as_str()).collect();
        match name {
            "list.txt" => assert_eq!(findings.list.last().unwrap().message, "freed just above"),
            "clang.txt" => assert_eq!(rules, ["core.NullDereference", "unix.Malloc"]),
            _ => assert_eq!(rules, ["null", "freed"], "{name}"),
        }
    }
}

#[test]
fn files_saved_in_other_ways_read_the_same() {
    for (name, _) in SAMPLES {
        let text = sample(name);
        let marked = format!("\u{feff}{text}");
        let backslash =
            if text.starts_with(['{', '[']) && name != "clang.txt" { r"\\" } else { r"\" };
        let variants: [(&str, Vec<u8>); 8] = [
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("CR", text.replace('\n', "\r").into()),
            ("blank lines", format!("\n{}", text.replace('\n', "\n \n")).into()),
            ("no last line end", text.trim_end().into()),
            ("backslashes", text.replace("src/", &format!("src{backslash}")).into()),
            ("UTF-16LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("UTF-16BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            ("BOM", marked.clone().into()),
        ];
        for (variant, content) in variants {
            assert_eq!(read_named(name, content).unwrap(), parsed(&text), "{name} with {variant}");
        }
    }
}

#[test]
fn tables_may_have_headers_and_other_separators() {
    let headers = [
        ("sastfuzz.csv", "Tool, File, Line, Vuln"),
        ("codeql.csv", "Name,Description,Severity,Message,Path,Start line,Start column"),
    ];
    for (name, header) in headers {
        for separator in [",", ";", "\t"] {
            for start in [String::new(), format!("{header}\n"), format!("Review,,\n{header}\n")] {
                let text = (start + &sample(name)).replace(',', separator);
                assert_eq!(parsed(&text), parsed(sample(name)), "{text}");
            }
        }
    }
    let reordered = parsed("line;file\n17;src/my café.c\n25;src/record.c\n");
    assert_eq!(
        (places(&reordered), tools(&reordered)),
        (PLACES.map(String::from).into(), vec!["list"])
    );
}

#[test]
fn sarif_uris_become_paths() {
    for (uri, base, path) in [
        ("file:///my%20caf%C3%A9/a.c", "file:///other/", "/my café/a.c"),
        ("file://localhost/x/a.c", "", "/x/a.c"),
        ("file:/x/a.c", "", "/x/a.c"),
        ("file:///C:/x/a.c", "file:///other/", "C:/x/a.c"),
        ("/my café/100%25.c", "file:///other/", "/my café/100%25.c"),
        ("../src/./a.c", "file:///my%20code/build/", "/my code/src/a.c"),
        ("50%.c", "", "50%.c"),
    ] {
        let mut run = run_of("Flawfinder", &[location(uri, 3)]);
        run["originalUriBaseIds"] = json!({"BASE": {"uri": base}});
        assert_eq!(places(&parsed(sarif(&[run]))), [format!("{path}:3")]);
    }
}

#[test]
fn sarif_runs_count_only_if_they_ended() {
    let steps = [location("a.c", 1), location("a.c", 2), location("a.c", 3)];
    let mut failed = run_of("CodeQL", &[location("b.c", 9)]);
    failed["invocations"] = json!([{"executionSuccessful": false}]);
    let never_began = json!({"tool": {"driver": {"name": "Infer"}}, "results": null});
    let found_nothing = json!({"tool": {"driver": {"name": "GNU C17"}}, "results": []});
    let runs = [
        run_of("Cppcheck", &steps),
        run_of("My Linter", &steps),
        failed,
        never_began,
        found_nothing,
    ];
    let findings = parsed(sarif(&runs));
    assert_eq!(tools(&findings), ["cppcheck", "gcc", "my linter"]);
    let lines: Vec<_> = findings.list.iter().map(|each| (each.tool.as_str(), each.line)).collect();
    assert_eq!(lines, [("my linter", 1), ("cppcheck", 3)]);
}

#[test]
fn a_tool_that_found_nothing_still_counts() {
    for (name, content, tool) in [
        ("report.json", "[]\n", "infer"),
        ("warnings.json", "[]\n[]\n", "gcc"),
        ("out.xml", "<results version=\"2\"><errors/></results>", "cppcheck"),
    ] {
        let findings = read_named(name, content).unwrap();
        assert_eq!((tools(&findings), findings.list.len()), (vec![tool], 0));
    }
}

#[test]
fn real_compilers_and_analysers_are_read_as_they_print() {
    tool("analysers");
    let folder = folder_with(&[]);
    let line =
        marks("flagged/src/record.c", "flagged").into_iter().find(|(_, by)| by == "clang cppcheck");
    let expected = format!("src/record.c:{}", line.unwrap().0);
    for (tool, command) in [
        ("gcc", "gcc -S -fanalyzer -fdiagnostics-format=json"),
        ("gcc", "gcc -S -fanalyzer -fdiagnostics-color=always -fdiagnostics-urls=always"),
        ("clang", "clang-19 --analyze --analyzer-output text -fcolor-diagnostics"),
        ("cppcheck", "cppcheck --enable=warning"),
    ] {
        let mut words = command.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(["-Iinclude", "src/record.c"]);
        if tool != "cppcheck" {
            command.arg("-o").arg(folder.path().join("unused"));
        }
        let output = command.current_dir(root().join("tests/programs/flagged")).output().unwrap();
        let findings = parsed(output.stderr);
        assert_eq!(tools(&findings), [tool], "{command:?}");
        assert_eq!(places(&findings)[0], expected, "{command:?}");
    }
}

#[test]
fn a_prefix_on_each_line_of_a_log_changes_nothing() {
    let log =
        "src/my café.c:17:3: warning: null [core.NullDereference]\n   17 | // a.c:1: warning: no\n";
    for prefix in [
        "[2026-01-02T03:04:05.678Z] ",
        "2026-01-02T03:04:05.6789012Z ",
        "03:04:05 ",
        "C/C++: ",
        "#8 12.34 ",
        "build-1  | ",
        "12>",
        "[ 45%] ",
        "build\tRun make\t2026-01-02T03:04:05Z ##[warning]",
    ] {
        let prefixed: String = log.lines().map(|line| format!("{prefix}{line}\n")).collect();
        assert_eq!(parsed(prefixed), parsed(log), "{prefix}");
    }
}

#[test]
fn a_sanitizers_report_is_read_in_any_state() {
    let report = "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x50
        #0 0x4b in __asan_memcpy /src/llvm-project/compiler-rt/lib/asan/asan_interceptors.cpp:22:3
        #1 0x4c in ns::Reader<int, char>::copy(char*, unsigned long) const src/my café.c:17:3
        #2 0x4d in parse C:\\src\\record.c:25
        #3 0x4e in __libc_start_main csu/../csu/libc-start.c:360:3
        #4 0x4f in _start (/out/harness+0x41)
        Thread T1 created by T0 here:
        #0 0x50 in spawn src/threads.c:9:1";
    let roles = |text: &str| {
        Vec::from_iter(
            parsed(text)
                .list
                .iter()
                .map(|each| format!("{}:{} {}", each.file, each.line, each.rule)),
        )
    };
    let expected = ["C:/src/record.c:25 caller", "src/my café.c:17 crash"];
    assert_eq!(roles(report), expected);
    assert_eq!(roles(report.split_once('\n').unwrap().1), expected);
    assert_eq!(roles(&report.replace('\n', "\n12:00:01 \x1b[1m")), expected);
    assert_eq!(roles("SUMMARY: AddressSanitizer: SEGV /src/a.c:3:9 in f"), ["/src/a.c:3 crash"]);
    assert_eq!(
        roles("a.c:3:9: runtime error: division by zero\n#0 0x1 in f a.c:3:9\n#1 0x2 in g a.c:8"),
        ["a.c:3 crash", "a.c:8 caller"]
    );
    assert_contains(
        &refusal("#0 0x4f (/out/harness+0x41)"),
        &["names no source line", "llvm-symbolizer"],
    );
}

#[test]
fn one_odd_result_loses_no_other() {
    let odd = json!({"physicalLocation": {"artifactLocation": {"uri": "b.c"}, "region": {"startLine": -1}}});
    let mut failed = run_of("GNU C17", &[location("a.c", 3)]);
    failed["invocations"] = json!([{"executionSuccessful": false}]);
    assert_eq!(places(&parsed(sarif(&[failed, run_of("x", &[odd])]))), ["a.c:3", "b.c:0"]);
    assert_eq!(parsed(r#"{"version": "2.1.0", "runs": null}"#), Findings::default());
    assert_eq!(
        places(&parsed(format!("[]\ncompilation terminated.\n{}", sample("gcc.json")))),
        PLACES
    );
    let issues = json!([
        {"bug_type": "a", "file": "a.c", "line": 1, "suppressed": false, "censored_reason": null},
        {"bug_type": "a", "file": "a.c", "line": 2, "suppressed": true},
        {"bug_type": "a", "file": "a.c", "line": 3, "censored_reason": "old"},
    ]);
    assert_eq!(places(&parsed(issues.to_string())), ["a.c:1"]);
}

#[test]
fn a_late_warning_in_a_long_log_is_found() {
    let log = "cc -c -O2 src/other.c\n".repeat(10_000)
        + "a.c: In function 'f':\na.c:3:1: warning: too long [-Wstringop-overflow=]\n"
        + "a.c:4:1: warning: odd size [bugprone-sizeof-expression,-warnings-as-errors]\n";
    let findings = parsed(log);
    assert_eq!(places(&findings), ["a.c:3", "a.c:4"]);
    assert_eq!(tools(&findings), ["clang-tidy", "gcc"]);
}

#[test]
fn a_structured_file_that_is_cut_anywhere_is_refused() {
    for name in ["semgrep.sarif", "infer.json", "cppcheck.xml"] {
        let text = sample(name);
        for length in 0..text.trim_end().len() {
            let start = &text.as_bytes()[..length];
            let line = 1 + start.iter().filter(|&&byte| byte == b'\n').count();
            assert_contains(&refusal(start), &[&format!("input:{line}:")]);
        }
    }
}

#[test]
fn a_wrong_file_is_named_with_the_place_of_its_fault() {
    let cases: [(&[u8], &str); 14] = [
        (b"a,b,error,\"c\nd\",/a.c,1,1\rTotal,,,,,1,1\r", "input:3: expected name,"),
        (b" \n\n", "input:1: the file is empty"),
        (b"# only this\n", "input:1: the list is empty"),
        (b"\x1f\x8b\x08\0\0", "input:1: the file is not text"),
        (b"\nint main(void);\n", "input:2: expected findings in a known format"),
        (b"{\"results\": []}", "input:1:15: this is not SARIF 2.1.0: missing field `runs`"),
        (b"{\"version\": \"1.0.0\", \"runs\": []}", "unknown variant `1.0.0`"),
        (b"[{\"file\": \"a.c\"}]", "this is not gcc's or Infer's JSON"),
        (b"[]\n[]\nKilled\n", "input:3:1: the JSON is damaged"),
        (b"<?xml version=\"1.0\"?>\n<html/>", "input:2: this is not cppcheck's XML"),
        (b"a.c:1\nb.c 2\nc.c:3\n", "input:2: expected FILE:LINE, found \"b.c 2\""),
        (b"a.c:1\nb.c:99999999999\n", "input:2: expected FILE:LINE"),
        (b"infer,a.c,1,x\r\n\r\ninfer,b.c,2", "input:3: expected tool,file,line,vuln"),
        (b"a,b,error,c,/a.c,1,1,1,1\na,b,error,\x1b[2J", "input:2: expected name,"),
    ];
    for (content, expected) in cases {
        let message = refusal(content);
        assert_contains(&message, &[expected, "\n  fix: "]);
        assert!(!message.contains('\x1b'));
    }
}

#[test]
fn a_folder_is_read_whole_and_every_bad_file_is_named() {
    let samples = root().join("tests/data/findings");
    let findings = read(&[samples.clone(), samples.join("list.txt")]).unwrap();
    assert_eq!((findings.tools.len(), findings.list.len()), (7, 16));

    let folder = folder_with(&[("a/b/good", b"a.c:1"), ("a/cut", b"{\"runs"), ("empty", b"")]);
    std::os::unix::fs::symlink("nowhere", folder.path().join("link")).unwrap();
    let bare = folder_with(&[]);
    let paths = [folder.path().into(), "absent".into(), bare.path().into()];
    assert_contains(
        &read(&paths).unwrap_err().cause,
        &["5 files", "a/cut:1:", "empty:1:", "/link: ", "read absent", "holds no files"],
    );
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let folder = folder_with(&[]);
    let path = folder.path().join("huge");
    File::create(&path).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_contains(&read(&[path]).unwrap_err().cause, &["huge is larger than the limit of 1 GiB"]);
}

/// Runs itself again in a process of its own, whose peak memory is the reader's.
#[test]
fn a_sarif_of_200_mb_is_read_in_little_memory() {
    const FILE: &str = "LARGE_SARIF";
    const RESULTS: u32 = 40_000;

    if let Some(path) = env::var_os(FILE) {
        let findings = read(&[path.into()]).unwrap();
        assert_eq!(findings.list.len(), RESULTS as usize);
        assert!(findings.list.iter().all(|finding| finding.message.chars().count() == 300));
        return print!("{}", fs::read_to_string("/proc/self/status").unwrap());
    }
    let folder = folder_with(&[]);
    let path = folder.path().join("large");
    let mut file = BufWriter::new(File::create(&path).unwrap());
    let steps = Value::from(vec![json!({"location": location("src/step.c", 1)}); 25]).to_string();
    let message = "long ".repeat(500);
    write!(file, r#"{{"runs":[{{"results":[{{"kind":"pass"}}"#).unwrap();
    for line in 1..=RESULTS {
        let place = location("src/record.c", line);
        write!(file, r#",{{"message":{{"text":"{message}"}},"locations":[{place}],"#).unwrap();
        write!(file, r#""codeFlows":[{{"threadFlows":[{{"locations":{steps}}}]}}]}}"#).unwrap();
    }
    write!(file, r#"],"tool":{{"driver":{{"name":"clang"}}}}}}]}}"#).unwrap();
    assert!(file.into_inner().unwrap().metadata().unwrap().len() > 200_000_000);

    let status = Command::new(env::current_exe().unwrap())
        .args(["a_sarif_of_200_mb_is_read_in_little_memory", "--nocapture"])
        .env(FILE, path)
        .succeeds();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    println!("the peak was {peak} KiB");
    assert!(peak.parse::<u32>().unwrap() < 64 << 10);
}

fn in_repository(folder: &Path, script: &str) {
    let mut shell = Command::new("bash");
    shell.arg("-euc").arg(script).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    shell.succeeds();
}

#[test]
fn changed_lines_come_from_git_whatever_its_settings() {
    tool("analysers");
    let folder = folder_with(&[("sub/.gitignore", b"ignored.c\n")]);
    in_repository(
        folder.path(),
        r#"
        git init -q . && git config user.name Test && git config user.email test@localhost
        for name in edited.c 'sub/my café.h' $'a"\tb.cpp' top.c gone.c notes.txt; do seq 9 > "$name"; done
        seq 20 40 > old.c
        git add . && git commit -qm first && git tag first
        sed -i '2s/.*/++ notes.txt/; 4s/.*/four/' edited.c
        git mv old.c new.c && echo 41 >> new.c
        git commit -qam second
        sed -i 6d 'sub/my café.h' && sed -i 1d top.c && echo 10 >> $'a"\tb.cpp'
        git rm -q gone.c && echo 10 >> notes.txt
        printf 'one\ntwo' > 'sub/untracked é.c' && echo one > sub/ignored.c
        echo '*.c -diff' > .gitattributes
        git config diff.external false && git config diff.mnemonicPrefix true
        git config diff.relative true && git config diff.context 5 && git config color.ui always
        git config diff.interHunkContext 9 && git config diff.renames false
        "#,
    );
    let workspace = Workspace::new();
    let program = Executable::at(&workspace.build("siblings.c", "-O0").path("target")).unwrap();
    let binary = Binary::read(&program, &[]).unwrap();
    let changed_since = |revision, folder: &Path| affected_since(revision, folder, &binary);
    let mut findings = changed_since("first", &folder.path().join("sub")).unwrap();
    let whole_files: Vec<_> = findings.list.iter().filter(|each| each.line == 0).cloned().collect();
    assert!(
        ["/gone.c", "/notes.txt"]
            .iter()
            .all(|name| whole_files.iter().any(|it| it.file.ends_with(name)))
    );
    findings.list.retain(|each| each.line > 0);
    let top: PathBuf = folder.path().canonicalize().unwrap();
    let expected = [
        "a\"\tb.cpp:10",
        "edited.c:2",
        "edited.c:4",
        "new.c:22",
        "sub/my café.h:5",
        "sub/untracked é.c:1",
        "sub/untracked é.c:2",
        "top.c:1",
    ];
    assert_eq!(places(&findings), expected.map(|place| format!("{}/{place}", top.display())));
    assert_eq!(tools(&findings), ["git"]);

    for revision in ["--output=written", "-p", "absent", "first..HEAD", "^first", ""] {
        assert_contains(&changed_since(revision, &top).unwrap_err().cause, &["is not a commit"]);
    }
    assert!(!top.join("written").exists());
    let outside = changed_since("HEAD", folder_with(&[]).path()).unwrap_err();
    assert_contains(&outside.fix, &["git checkout"]);
}
