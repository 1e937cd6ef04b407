//! Each mistake gets its cause and its fix.

use crate::support::*;
use std::fs;

fn ready() -> Workspace {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed([0, 0]);
    workspace
}

fn with_facts() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("facts/Input.facts", "a\n").write("facts/Flow.facts", "a\tb é\n");
    workspace
        .write("facts/Memory.facts", "a\tone\nb é\tsite two\n")
        .write("evidence", "one\tfalse\n");
    workspace
}

#[test]
fn a_binary_that_we_did_not_build() {
    let workspace = ready();
    let script = "afl-clang-fast \"$PROGRAMS/siblings.c\" -o foreign
        bayzzer-cc -c \"$PROGRAMS/siblings.c\" -o ours.o
        afl-clang-fast -fsanitize=address ours.o -o half; ./half </dev/null
        head -c 5000 target >cut";
    workspace.shell(script).succeeds();
    for line in ["bayzzer analyze foreign", "bayzzer rank foreign"] {
        assert_contains(
            &workspace.command(line).refuses(),
            &["foreign was not built by bayzzer-cc", "CC=bayzzer-cc"],
        );
    }
    assert_contains(
        &workspace.afl_fuzz("-V 5 -- ./foreign").refuses(),
        &["not built by bayzzer-cc"],
    );
    assert_contains(
        &workspace.command("bayzzer analyze half").refuses(),
        &["link it with bayzzer-cc"],
    );
    for file in ["cut", "in/000", "in"] {
        assert_contains(
            &workspace.command(&format!("bayzzer analyze {file}")).refuses(),
            &[file, "not a program"],
        );
    }
    assert_contains(
        &workspace.command("bayzzer analyze missing").refuses(),
        &["cannot read missing"],
    );
    assert_contains(
        &workspace.command("bayzzer status in").refuses(),
        &["holds no Bayzzer campaign"],
    );
}

#[test]
fn a_mismatched_clang() {
    let workspace = ready();
    let other = tool("clang-14").join("clang");
    let mut compile = workspace.shell("bayzzer-cc -c \"$PROGRAMS/siblings.c\"");
    assert_contains(
        &compile.env("AFL_CC", &other).refuses(),
        &["is clang 14", "built for clang 19", "unset AFL_CC"],
    );
    assert_contains(
        &workspace.command("bayzzer doctor").env("AFL_CC", &other).refuses(),
        &["is clang 14"],
    );
    assert_contains(&compile.env("AFL_CC", "gcc").refuses(), &["is no clang"]);
    compile.env("AFL_CC", "clang-19").succeeds();
}

#[test]
fn a_damaged_analysis_file() {
    let workspace = ready();
    workspace.command("bayzzer analyze target").succeeds();
    let whole = fs::read(workspace.path("target.bayzzer")).unwrap();
    let flipped = |position: usize| {
        let mut bytes = whole.clone();
        bytes[position] ^= 2;
        bytes
    };
    for damaged in [
        Vec::new(),
        whole[..whole.len() / 2].to_vec(),
        flipped(0),
        flipped(9),
        flipped(whole.len() - 1),
    ] {
        workspace.write("target.bayzzer", &damaged);
        assert_contains(
            &workspace.command("bayzzer rank target").refuses(),
            &["target.bayzzer is damaged", "bayzzer analyze"],
        );
        assert_eq!(fs::read(workspace.path("target.bayzzer")).unwrap(), damaged);
    }
    assert_contains(
        &workspace.afl_fuzz("-V 5 -- ./target").refuses(),
        &["target.bayzzer is damaged"],
    );
    workspace.command("bayzzer analyze target").succeeds();
    assert_eq!(fs::read(workspace.path("target.bayzzer")).unwrap(), whole);
}

#[test]
fn a_malformed_line_is_named() {
    let cases: [(&str, &[u8], &str); 7] = [
        ("facts/Flow.facts", b"a\tb\n\na b\n", "Flow.facts:3: expected 2"),
        ("facts/Input.facts", b"a\tb\n", "Input.facts:1: expected 1"),
        ("facts/Memory.facts", b"a\tone\n\ttwo\n", "Memory.facts:2: expected 2"),
        ("facts/Memory.facts", b"a\tone\nb\xe9\ttwo\n", "Memory.facts:2: the text is not UTF-8"),
        ("evidence", b"one\tmaybe\x1b\n", "evidence:1: \"maybe\\u{1b}\" is neither"),
        ("evidence", b"one\ttrue\nthree\ttrue\n", "evidence:2: there is no site \"three\""),
        (
            "evidence",
            b"one\ttrue\none\tfalse\n",
            "evidence:2: one is false here, but true on line 1",
        ),
    ];
    for (file, content, message) in cases {
        let workspace = with_facts();
        let error = workspace
            .write(file, content)
            .command("bayzzer rank --facts facts --evidence evidence")
            .refuses();
        assert_contains(&error, &[message]);
    }
}

#[test]
fn facts_are_read_as_people_save_them() {
    let workspace = with_facts();
    let expected = workspace.rank("--facts facts --evidence evidence");
    workspace
        .write("facts/Input.facts", "\u{feff}a\r\n\r\na\r\n")
        .write("facts/Flow.facts", "\n a \tb é\t\n  \n");
    workspace
        .write("facts/Memory.facts", "b é\tsite two\ra\tone")
        .write("evidence", "\u{feff}one\tFALSE\r\n");
    assert_eq!(workspace.rank("--facts facts --evidence evidence"), expected);
    assert_eq!(expected[0]["site"], "site two");
}

#[test]
fn an_oversized_facts_file_is_refused_unread() {
    let workspace = with_facts();
    workspace.shell("truncate -s 100G facts/Flow.facts").succeeds();
    assert_contains(
        &workspace.command("bayzzer rank --facts facts").refuses(),
        &["Flow.facts", "1024 MiB"],
    );
}

#[test]
fn settings_that_cannot_work_stop_the_start() {
    let workspace = ready();
    let cases = [
        ("BAYZZER_POLICY", "greedy", "one of: bayes, fishfuzz, sastfuzz, random"),
        ("BAYZZER_STAGES", "7", "one of: growing, paper"),
        ("BAYZZER_NEGATIVE_FEEDBACK", "1", "one of: clear, keep"),
        ("BAYZZER_POLCY", "bayes", "rename it to BAYZZER_POLICY"),
        ("UBSAN_OPTIONS", "print_stacktrace=1", "add abort_on_error=1"),
        ("ASAN_OPTIONS", "abort_on_error=1:symbolize=0:halt_on_error=0", "remove halt_on_error"),
        ("AFL_CUSTOM_MUTATOR_ONLY", "1", "unset AFL_CUSTOM_MUTATOR_ONLY"),
    ];
    for (name, value, fix) in cases {
        assert_contains(
            &workspace.afl_fuzz("-V 5 -- ./target").env(name, value).refuses(),
            &[name, fix],
        );
        assert_contains(
            &workspace.command("bayzzer doctor").env(name, value).refuses(),
            &[name, fix],
        );
    }
}
