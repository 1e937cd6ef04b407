//! `--since` on commits as people make them, and the GitHub action that fuzzes them.

use crate::support::*;
use serde_json::Value;
use std::{fs, process::Command};

const HEADER: &str = "#define UNIT 4
#define SIZE (4 * UNIT) // bytes
struct record {
  char name[8];
  int count;
};
";
const SOURCE: &str = r#"#include "sizes.h"
#include <stddef.h>
static volatile char table[SIZE];
static volatile struct record entry;

__attribute__((noinline)) static void put(unsigned char at, char value) {
  if (at >= 16)
    return;
  entry.count = value;
  const int place = at;
  entry.count++;
  table[place] = value;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  volatile char local[4];
  if (size < 3)
    return 0;
  put(data[0], data[1]);
  entry.name[data[1] & 7] = 1;
  local[data[2] & 3] = 1;
#line 2 "grammar.y"
  entry.count = data[2];
  return 0;
}
"#;
const BUILD: &str = "bayzzer-cc -O1 -fsanitize=fuzzer src/util.c -o target";

fn git(workspace: &Workspace, script: &str) {
    let mut command = workspace.shell(script);
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    command.succeeds();
}

fn repository() -> Workspace {
    tool("build-tools");
    let workspace = Workspace::new();
    workspace.write("src/sizes.h", HEADER).write("src/util.c", SOURCE).seed("abc");
    workspace.write("grammar.y", "%%\nitem: { old; }\n").write("tests/util.c", "\n".repeat(30));
    workspace.write(".gitignore", "target*\nout\nrunner\n");
    git(&workspace, "git init -qb main; git add .; git commit -qm first; git checkout -qb topic");
    workspace
}

/// Each placed finding's line and rule.
fn flagged(workspace: &Workspace, revision: &str) -> Vec<String> {
    workspace.shell(BUILD).succeeds();
    let line = format!("bayzzer analyze target --value-flow builtin --json --since {revision}");
    let summary = workspace.command(&line).json();
    let placed = items(&summary["findings"]).iter().filter(|finding| !finding["score"].is_null());
    placed.map(|finding| format!("{} {}", finding["line"], text(&finding["rule"]))).collect()
}

#[test]
fn a_change_flags_the_code_that_it_bears_on() {
    let workspace = repository();
    for (edit, expected) in [
        ("sed -i 's/UNIT 4/UNIT 2/' src/sizes.h", &["12 uses"][..]),
        ("sed -i 's/name.8./name[4]/' src/sizes.h", &["20 uses"]),
        ("sed -i 's/table.SIZE./table[8]/' src/util.c", &["12 uses"]),
        ("sed -i 's/local.4./local[2]/' src/util.c", &["16 changed", "21 uses"]),
        ("sed -i 7,8d src/util.c", &["6 changed", "7 guarded", "8 guarded", "10 guarded"]),
        ("sed -i s/old/new/ grammar.y", &["2 changed"]),
        ("sed -i '12s/^/int unit_test;/' tests/util.c; echo more >>README", &[]),
    ] {
        git(&workspace, &format!("git checkout -q .; {edit}"));
        assert_eq!(flagged(&workspace, "HEAD"), expected, "{edit}");
    }
    let printed = workspace
        .command("bayzzer fuzz -i in -o out --since HEAD --fail-on-unreached -- ./target")
        .succeeds();
    assert_eq!(printed, "The change touches nothing in the program.\n");
}

#[test]
fn only_what_the_branch_has_done_is_a_change() {
    let workspace = repository();
    git(
        &workspace,
        "sed -i 's/& 7/\\& 15/' src/util.c; git commit -qam ours; git tag ours
        git checkout -q main; sed -i 's/& 3/\\& 1/' src/util.c; git commit -qam theirs; git checkout -q topic",
    );
    assert_eq!(flagged(&workspace, "main"), ["20 changed"]);
    git(&workspace, "sed -i 's/count++;/&\\n  entry.count--;/' src/util.c");
    assert_eq!(flagged(&workspace, "main...ours"), ["21 changed"]);
}

#[test]
fn a_line_of_a_generated_file_is_placed_where_it_came_from() {
    let workspace = repository();
    workspace.write("list", "src/util.c:23").shell(BUILD).succeeds();
    let summary = workspace
        .command("bayzzer analyze target --value-flow builtin --findings list --json")
        .json();
    let finding = &summary["findings"][0];
    assert!(
        text(&finding["placed_file"]).ends_with("/grammar.y") && finding["placed_line"] == 2,
        "{finding}"
    );
}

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
