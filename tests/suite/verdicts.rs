//! A verdict is about code that ran, in a build of this source.

use crate::support::*;
use serde_json::Value;

const BUILD: &str = "bayzzer-cc -O1 -fsanitize=fuzzer target.c -o target";

/// The line of `target.c` that has the text.
fn line_with(workspace: &Workspace, part: &str) -> usize {
    1 + workspace.read("target.c").lines().position(|line| line.contains(part)).unwrap()
}

fn flag(workspace: &Workspace, parts: &[&str]) {
    let lines = parts.iter().map(|part| format!("target.c:{}\n", line_with(workspace, part)));
    workspace.write("list", String::from_iter(lines));
    workspace.command("bayzzer analyze target --findings list --value-flow builtin").succeeds();
}

#[track_caller]
fn verdict_on<'a>(workspace: &Workspace, all: &'a Value, part: &str) -> &'a Value {
    let line = line_with(workspace, part);
    let found = items(&all["verdicts"]).iter().find(|each| each["line"] == line);
    found.unwrap_or_else(|| panic!("none on line {line}: {all:#}"))
}

#[test]
fn a_line_that_did_not_run_is_not_exercised_by_its_neighbours() {
    let workspace = Workspace::new();
    let source = "volatile int table[8], allowed;
        __attribute__((noinline)) static void require(int holds) { if (!holds) exit(0); }
        __attribute__((noinline)) static int get(const volatile char *p, int at) { return p[at]; }
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
          table[0] = 1;
        #ifdef EXTRAS
          table[1] = 1;
        #endif
          if (sizeof(int) == 2)
            table[2] = 1;
          char *p = calloc(8, 1);
          get(p, *data & 15);
          free(p);
          require(allowed);
          table[3] = 1;
          return 0;
        }";
    workspace.compile("-O1 -fsanitize=fuzzer", source).seed("A");
    flag(&workspace, &["table[0]", "table[1]", "table[2]", "table[3]", "get(p,"]);
    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    for all in [status, workspace.command("bayzzer report out --quick --json").json()] {
        let verdict = |part| text(&verdict_on(&workspace, &all, part)["verdict"]);
        assert_eq!(
            ["table[0]", "table[1]", "table[2]", "table[3]"].map(verdict),
            ["exercised", "not-reached", "not-reached", "not-reached"]
        );
        assert_eq!(verdict_on(&workspace, &all, "get(p,")["kind"], "heap-buffer-overflow");
    }
}

#[test]
fn a_flagged_line_follows_edits_and_its_verdict_does_not_outlive_them() {
    let workspace = Workspace::new();
    workspace.harness(
        "-O1",
        "static volatile char table[8];\nif (size < 99999999)\ntable[*data & 7] = 1;",
    );
    flag(workspace.seed("A"), &["& 7"]);
    let fuzz = |more: &str| {
        workspace.command(&format!("bayzzer fuzz -i in -o out -V 1 {more} -- ./target"))
    };
    fuzz("--fail-on-unreached").succeeds();

    workspace
        .shell("sed -i 's/size < 99999999/size > 99999999/' target.c; touch target")
        .succeeds();
    assert_eq!(verdict_on(&workspace, &workspace.status(), "& 7")["verdict"], "outdated");
    assert_contains(
        &fuzz("--findings list").refuses(),
        &["has changed since the program was built"],
    );
    let gate = workspace.command("bayzzer report out --fail-on-unreached").output().unwrap();
    assert_eq!(gate.status.code(), Some(3));

    workspace.shell(&format!("sed -i '1i // a line more' target.c; {BUILD}")).succeeds();
    fuzz("").succeeds();
    assert_eq!(verdict_on(&workspace, &workspace.status(), "& 7")["verdict"], "not-reached");
}

#[test]
fn any_tools_report_aims_at_the_programs_own_first_frame() {
    let workspace = Workspace::new();
    workspace.write(
        "util.c",
        "#include <string.h>
        char label[32];
        void set_label(const char *text, size_t size) {
          memcpy(label, text, size & 31);
        }
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
          set_label(data, size); return 0; }",
    );
    workspace.command("bayzzer-cc -O0 -fsanitize=fuzzer util.c -o target").succeeds();
    for report in [
        "Program received signal SIGSEGV, Segmentation fault.\n#0  __memcpy_avx () at ../sysdeps/memmove.S:364
         #1  0x0000555555555194 in set_label (\n    text=0x7ffe \"see util.c:7 \", size=6)\n    at /src/util.c:4
         #2  0x00005555555551da in LLVMFuzzerTestOneInput (data=0x7ffe, size=6) at util.c:7",
        "#0  set_label (text=0x0, size=6) at util.c:4\n#1  0x00005555 in LLVMFuzzerTestOneInput (data=0x0) at util.c:7",
        "  * frame #0: 0x0000000100003f50 target`set_label(text=\"x\", size=6) at util.c:4:3
             frame #1: 0x0000000100003f80 target`LLVMFuzzerTestOneInput(data=\"x\") at util.c:7:3",
        "==7== Invalid write of size 1\n==7==    at 0x484B433: memmove (vg_replace_strmem.c:1398)
         ==7==    by 0x109193: set_label (util.c:4)\n==7==    by 0x1091D9: LLVMFuzzerTestOneInput (util.c:7)
         ==7== 8 bytes in 1 blocks are definitely lost in loss record 1 of 1\n==7==    at 0x1091D9: f (util.c:6)",
        "==4==ERROR: AddressSanitizer: SEGV\n#0 0x7f3a1 in px_copy /usr/src/libpixel/util.c:212:5
         #1 0x7f3a2 in px_row /usr/src/libpixel/row.c:7:3\n#2 0x55d0c in set_label /src/util.c:4:3",
        "/opt/boost/span.hpp:29:3: runtime error: applying zero offset to null pointer
         #0 0x55e1 in boost::span::end() /opt/boost/span.hpp:29:3\n#1 0x55e2 in set_label /src/util.c:4:3",
    ] {
        let line = "bayzzer analyze target --value-flow builtin --findings report --json";
        let summary = workspace.write("report", report.replace('\n', "\r\n")).command(line).json();
        let targets = items(&summary["findings"]).iter().filter(|each| each["rule"] == "crash");
        assert_eq!(Vec::from_iter(targets.map(|each| &each["placed_line"])), [4], "{report}");
    }
}
