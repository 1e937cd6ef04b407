//! `--since` on commits as people make them.

use crate::support::*;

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
pub const BUILD: &str = "bayzzer-cc -O1 -fsanitize=fuzzer src/util.c -o target";

pub fn git(workspace: &Workspace, script: &str) {
    let mut command = workspace.shell(script);
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
    }
    command.succeeds();
}

pub fn repository() -> Workspace {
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
fn what_cannot_be_judged_is_not_said_to_touch_nothing() {
    let workspace = repository();
    git(&workspace, "echo 'FLAGS = -O1' >flags.mk; git add .; git commit -qm flags");
    for edit in [
        "echo 'FLAGS += -DEXTRAS' >>flags.mk",
        "echo '#define EXTRAS' >>src/sizes.h",
        "git rm -q flags.mk",
    ] {
        git(&workspace, &format!("git reset -q --hard; {edit}; {BUILD}; rm -rf out"));
        let line = "bayzzer fuzz -i in -o out --since HEAD --afl=-E1 -- ./target";
        assert_contains(&workspace.command(line).succeeds(), &["may bear on any", "executions"]);
    }
    for unbuilt in [
        "sed -i 's/& 7/\\& 15/' src/util.c; touch target",
        "sed -i 's/UNIT 4/UNIT 2/' src/sizes.h; touch -d tomorrow src/sizes.h",
    ] {
        git(&workspace, &format!("git reset -q --hard; {BUILD}; {unbuilt}"));
        assert_contains(
            &workspace.command("bayzzer analyze target --since HEAD").refuses(),
            &["rebuild"],
        );
    }
}

#[test]
fn a_change_is_followed_into_submodules_amalgamations_and_opened_libraries() {
    let workspace = repository();
    let part =
        "volatile char seen[16];\nvoid mark(const char *data) {\n  seen[*data & 15] = 1;\n}\n";
    workspace.write("runner/codec/mark.c", part).write(
        "direct.c",
        "void mark(char *); int LLVMFuzzerTestOneInput(char *d, long n) { mark(d); return 0; }",
    );
    workspace.write("opener.c", "#include <dlfcn.h>
        int LLVMFuzzerTestOneInput(char *d, long n) { ((void (*)(char *))dlsym(dlopen(\"./target.so\", RTLD_NOW), \"mark\"))(d); return 0; }");
    git(&workspace, "(cd runner/codec; git init -q; git add .; git commit -qm first)
        git -c protocol.file.allow=always submodule -q add ./runner/codec codec; git add .; git commit -qm codec
        git update-ref refs/remotes/origin/trunk HEAD
        (cd codec; sed -i 's/& 15/\\& 31/' mark.c; git commit -qam wider); git commit -qam bump");
    for (build, place) in [
        ("bayzzer-cc -fsanitize=fuzzer direct.c codec/mark.c -o target", "mark.c:3"),
        (
            "cat src/sizes.h codec/mark.c >runner/mark.c; bayzzer-cc -fsanitize=fuzzer direct.c runner/mark.c -o target",
            "runner/mark.c:9",
        ),
        (
            "bayzzer-cc -shared -fPIC codec/mark.c -o target.so; bayzzer-cc -fsanitize=fuzzer opener.c -o target",
            "mark.c:3",
        ),
    ] {
        workspace.shell(&format!("rm -rf out; {build}")).succeeds();
        let line = "bayzzer fuzz -i in -o out --since trunk --until-triggered -V 60 --afl=-t2000 -- ./target";
        assert_contains(&workspace.command(line).succeeds(), &[&format!("{place}: triggered")]);
    }
}
