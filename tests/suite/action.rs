//! The GitHub action, as a runner would call its scripts.

use crate::{
    commits::{BUILD, git, repository},
    support::*,
};
use serde_json::Value;
use std::{fs, process::Command};

#[test]
fn the_action_and_its_recipe_pass_actionlint() {
    let (workspace, lint) = (repository(), tool("actionlint").join("actionlint"));
    let action = fs::read_to_string(root().join("action.yml")).unwrap();
    let manual = fs::read_to_string(root().join("docs/ci.md")).unwrap();
    let recipe = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    workspace
        .write(".github/workflows/recipe.yml", recipe.replace("OWNER/bayzzer@COMMIT", "./action"));
    // It checks an action's steps only as those of a workflow.
    let (inputs, steps) =
        action.split_once("inputs:").unwrap().1.split_once("runs:\n  using: composite\n").unwrap();
    let [inputs, steps] =
        [(inputs, "\n    "), (steps, "\n  ")].map(|(text, more)| text.replace('\n', more));
    let workflow = format!(
        "on:\n  workflow_dispatch:\n    inputs:{inputs}\njobs:\n  action:\n    runs-on: ubuntu-latest\n  {steps}\n"
    );
    workspace.write(".github/workflows/steps.yml", workflow).write("action/action.yml", action);
    workspace.command("env").arg(lint).succeeds();
}

/// A step of the action, as a runner would call it.
fn step(workspace: &Workspace, script: &str) -> Command {
    let mut command = workspace.command("env");
    for name in ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"] {
        command.env(
            name,
            workspace.write(&format!("runner/{name}"), "").path(format!("runner/{name}")),
        );
    }
    command.arg(root().join("scripts/action").join(script));
    command
}

#[test]
fn the_action_fuzzes_a_change_and_carries_its_fault_to_the_next_run() {
    let workspace = repository();
    tool("actionlint");
    assert!(step(&workspace, "key.sh").succeeds().starts_with("key=bayzzer-"));
    step(&workspace, "install.sh").arg(&workspace.toolchain.prefix).succeeds();
    assert_eq!(
        workspace.read("runner/GITHUB_PATH").trim(),
        workspace.toolchain.prefix.join("bin").to_str().unwrap()
    );

    git(&workspace, "sed -i 's/at >= 16/at > 16/' src/util.c; git commit -qam second");
    let run = |since: &str| {
        let mut command = step(&workspace, "fuzz.sh");
        command.arg(workspace.path("runner/work")).env("BAYZZER_VALUE_FLOW", "builtin").envs([
            ("INPUT_BUILD", &*BUILD.replace("bayzzer-cc", "$CC")),
            ("INPUT_PROGRAM", "'./target'"),
            ("INPUT_SEEDS", "runner/seeds"),
            ("INPUT_SECONDS", "3"),
            ("INPUT_SINCE", since),
            ("INPUT_OPTIONS", "--fail-on-fault --quick"),
            ("INPUT_NAME", "util"),
        ]);
        fails_on_a_new_fault(&mut command);
        assert_eq!(workspace.read("runner/GITHUB_OUTPUT"), "reported=true\n");
        let log: Value =
            serde_json::from_str(&workspace.read("runner/work/results/faults.sarif")).unwrap();
        assert_eq!(log["runs"][0]["automationDetails"]["id"], "bayzzer/util/");
        assert_eq!(log["runs"][0]["results"][0]["ruleId"], "global-buffer-overflow");
        workspace.read("runner/GITHUB_STEP_SUMMARY")
    };
    workspace.write("runner/seeds/sound", "abc").write("runner/seeds/faulty", "\x10bc");
    assert_contains(
        &run("main"),
        &["<td>src/util.c:12</td><td>triggered", "<td>src/util.c:7</td><td>exercised"],
    );
    fs::remove_file(workspace.path("runner/seeds/faulty")).unwrap();
    assert_contains(&run("HEAD"), &["<td>global-buffer-overflow</td>", "touches nothing"]);
}

/// The step that fuzzes `target.c` for a second.
fn job(workspace: &Workspace) -> Command {
    let mut command = step(workspace, "fuzz.sh");
    command.arg(workspace.path("runner/work")).env("BAYZZER_VALUE_FLOW", "builtin").envs([
        ("INPUT_BUILD", "$CC -O1 -fsanitize=fuzzer target.c -o target"),
        ("INPUT_PROGRAM", "./target"),
        ("INPUT_SEEDS", "in"),
        ("INPUT_SECONDS", "1"),
        ("OMP_NUM_THREADS", "1"),
    ]);
    command
}

#[test]
fn the_action_reports_and_gates_whatever_goes_wrong() {
    tool("actionlint");
    let workspace = Workspace::new();
    let summary = || {
        assert_contains(&workspace.read("runner/GITHUB_OUTPUT"), &["reported=true"]);
        workspace.read("runner/GITHUB_STEP_SUMMARY")
    };
    workspace.harness("-O1", "if (*data == 'h') for (;;) sleep(1);\nabort();").seed("a").seed("h");
    for options in ["", "--timeout 1 --json --sarif other --fail-on-fault", "--no-such-option"] {
        fails_on_a_new_fault(job(&workspace).env("INPUT_OPTIONS", options));
        assert_contains(&summary(), &["<td>abort</td>", "<td>hang</td>"]);
    }
    let report: Value =
        serde_json::from_str(&workspace.read("runner/work/results/report.json")).unwrap();
    assert_eq!(
        workspace.read(&format!("runner/work/results/{}", text(&report["hangs"][0]["input"]))),
        "h"
    );

    workspace.harness("-O1", "");
    for (name, value) in
        [("INPUT_BUILD", "false"), ("INPUT_SINCE", "nowhere"), ("INPUT_OPTIONS", "--known gone")]
    {
        assert_eq!(
            job(&workspace).env(name, value).output().unwrap().status.code(),
            Some(1),
            "{name}"
        );
        assert_contains(&summary(), &["Could not check"]);
    }
    job(&workspace).succeeds();
    assert_contains(&summary(), &["No faults."]);
}

#[test]
fn the_action_takes_a_folder_and_keeps_a_corpus_for_each_harness() {
    tool("actionlint");
    let workspace = Workspace::new();
    workspace.harness("-O1", "if (size > 2 && *data == 't') abort();");
    workspace.write("in/two/crash", "two");
    let build = "mkdir -p all; cp target.c two.c; sed s/abort/rand/ target.c >one.c
        for name in one two; do $CC -O1 -fsanitize=fuzzer $name.c -o all/$name; done";
    for _ in 0..2 {
        fails_on_a_new_fault(
            job(&workspace).envs([("INPUT_BUILD", build), ("INPUT_PROGRAM", "all")]),
        );
        assert_contains(
            &workspace.read("runner/GITHUB_STEP_SUMMARY"),
            &["<td>abort</td><td>two.c:"],
        );
        for name in ["one", "two"] {
            assert_ne!(
                fs::read_dir(workspace.path("runner/work/corpus/entries").join(name))
                    .unwrap()
                    .count(),
                0
            );
        }
        workspace.write("in/two/crash", "");
    }
}

#[test]
fn a_public_repository_shows_only_what_the_change_has_brought() {
    tool("actionlint");
    let workspace = Workspace::new();
    let source = |limit: u32| {
        format!(
            "volatile char table[8];
            __attribute__((noinline)) static void old_weakness(void) {{ abort(); }}
            int LLVMFuzzerTestOneInput(const char *data, size_t size) {{
              unsigned hash = 0;
              for (size_t at = 0; at < size; at++) hash = hash * 31 + data[at];
              if (size == 6 && hash % 1000003 == {}) old_weakness();
              table[*data & {limit}] = 1;
              return 0;
            }}",
            b"Poison"
                .iter()
                .fold(0u32, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
                % 1_000_003
        )
    };
    workspace.compile("-fsanitize=fuzzer", &source(7)).seed("A").seed("Poison").seed("H");
    workspace
        .write("in/leak", "A madeUpToken1")
        .write(".gitignore", "runner\ntarget\n*.bayzzer\nin");
    git(&workspace, "git init -qb main; git add .; git commit -qm first; git checkout -qb topic");
    workspace.compile("-fsanitize=fuzzer", &source(15));
    git(&workspace, "git commit -qam wider; git checkout -q main; git commit -q --allow-empty -m later; git checkout -q topic
        git clone -q --depth 1 -b topic \"file://$PWD\" runner/shallow; cp -r in runner/shallow");
    workspace.write("runner/event", r#"{"repository": {"private": false}}"#);
    let mut command = job(&workspace);
    command
        .current_dir(workspace.path("runner/shallow"))
        .env("GITHUB_EVENT_PATH", workspace.path("runner/event"));
    let output =
        command.envs([("INPUT_SINCE", "main"), ("DEPLOY", "madeUpToken1")]).output().unwrap();
    workspace.write("runner/log", [output.stdout, output.stderr].concat());
    assert_eq!(output.status.code(), Some(2), "{}", workspace.read("runner/log"));
    assert_contains(
        &workspace.read("runner/GITHUB_STEP_SUMMARY"),
        &["global-buffer-overflow", "1 fault(s) may be older"],
    );
    let search = "cd runner; grep -rlE 'madeUpToken|^Poison$|abort in|\"abort\"|>abort<' log GITHUB* work/{results,corpus} || true";
    assert_eq!(workspace.shell(search).succeeds(), "");
    assert_contains(
        &workspace.read("runner/work/scanning.sarif"),
        &["old_weakness", "Its input, in Base64"],
    );
}
