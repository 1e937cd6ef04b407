//! Reaching a line, and saying what became of it.

use crate::{reports::Browser, support::*};
use serde_json::{Value, json};
use std::fmt::Write;

const HARNESS: &str = "-O1 -DDRIVER -fsanitize=fuzzer";
const FUZZ: &str = "bayzzer fuzz -i in -o out --afl=-t2000";

fn barriers(workspace: Workspace, parts: std::ops::Range<u8>) -> Workspace {
    workspace.build("barriers.c", HARNESS);
    parts.for_each(|part| _ = workspace.seed([&[part][..], b"17\0", &[b'x'; 44]].concat()));
    workspace
}

fn verdict(result: &Value, line: u64) -> &Value {
    items(&result["verdicts"]).iter().find(|each| each["line"] == line).unwrap_or(&Value::Null)
}

/// 400 handlers that are alike, each behind five conditions of different kinds. Returns the
/// source, and the one line that has a fault.
fn handlers() -> (String, usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut source = "#include <stdint.h>\n#include <string.h>\nvolatile char slots[8];\nvolatile int at[400] = {[271] = 8};
        static uint32_t word(const uint8_t *d) { uint32_t w; memcpy(&w, d, 4); return w; }\n"
        .to_owned();
    let mut faulty = 0;
    for number in 0..400 {
        let name: String = (0..7).map(|_| random.lowercase()).collect();
        let [first, second, sum] = [(); 3].map(|()| random.u32(1 << 20..1 << 30));
        writeln!(source, "__attribute__((noinline)) static void handle{number}(const uint8_t *d) {{
            if (word(d + 2) != {first}) return;
            if (memcmp(d + 6, \"{name}\", 7)) return;
            if (__builtin_bswap32(word(d + 13)) != {second}) return;
            if (word(d + 17) / 3 + d[21] != {sum}) return;
            switch (word(d + 22)) {{ case {first}: slots[0]++; default: return; case {second}: break; }}").unwrap();
        writeln!(source, "slots[at[{number}]] = 1; }}").unwrap();
        faulty = if number == 271 { source.lines().count() } else { faulty };
    }
    source += "int LLVMFuzzerTestOneInput(const uint8_t *d, size_t n) { if (n >= 26) switch (d[0] << 8 | d[1]) {\n";
    (0..400).for_each(|number| {
        writeln!(source, "case {}: handle{number}(d); break;", 151 * number).unwrap()
    });
    (source + "} return 0; }\n", faulty)
}

#[test]
fn one_flagged_line_among_hundreds_of_alike_handlers_is_triggered() {
    let (workspace, (source, line)) = (Workspace::new(), handlers());
    workspace
        .write("handlers.c", source)
        .write("list", format!("handlers.c:{line}"))
        .seed([b'x'; 32]);
    workspace.shell("bayzzer-cc -O1 -fsanitize=fuzzer handlers.c -o target").succeeds();
    let mut command =
        workspace.command(&format!("{FUZZ} -V 80 --findings list --until-triggered -- ./target"));
    let printed = command.env("BAYZZER_VALUE_FLOW", "builtin").succeeds();
    assert_contains(&printed, &[&format!("handlers.c:{line}: triggered (global-buffer-overflow)")]);
    // It went straight there, and left the other handlers' conditions alone.
    let status = workspace.status();
    assert!(
        status["reached"].as_u64().unwrap() * 2 < status["sites"].as_u64().unwrap(),
        "{status:#}"
    );
}

pub fn solves_every_kind_of_condition(workspace: Workspace) {
    let workspace = barriers(workspace, 0..8);
    let marked = marks("barriers.c", "turned");
    let mut command = workspace.afl_fuzz("-t 2000 -- ./target");
    // AFL++ would trim the seeds to the least length, and their numbers with them.
    let status = workspace.start(command.env("AFL_DISABLE_TRIM", "1")).stop_when(|status| {
        marked.iter().all(|(line, _)| triggered(status).iter().any(|(each, _)| each == line))
    });
    assert!(triggers_of(&status, "turning") >= 6, "{status:#}");
}

#[test]
fn with_no_finding_every_kind_of_condition_is_solved() {
    solves_every_kind_of_condition(Workspace::new());
}

#[test]
fn each_line_gets_a_verdict_and_an_unreached_one_fails_the_job() {
    let workspace = barriers(Workspace::new(), 8..9);
    let [safe, barrier, never] =
        ["safe", "barrier", "never"].map(|site| line_of("barriers.c", site));
    let faulty = marks("barriers.c", "turned")[0].0;
    workspace
        .write("list", [safe, never, faulty].map(|line| format!("barriers.c:{line}\n")).concat());
    let mut command = workspace.command(&format!("{FUZZ} --findings list -- ./target"));
    let status = workspace.start(&mut command).stop_when(|status| {
        verdict(status, faulty)["verdict"] == "triggered"
            && verdict(status, safe)["near_miss"]["room"] == 3
            && verdict(status, safe)["executions"].as_u64() > Some(100)
            && verdict(status, never)["stuck"]["compared"] == json!(["1000", "255"])
    });
    assert_eq!(verdict(&status, safe)["verdict"], "exercised");
    assert_eq!(verdict(&status, never)["stuck"]["line"], barrier);
    let words = [
        "executions, and came 3 bytes from the end",
        &format!("barriers.c:{barrier}, which compared 1000 with 255"),
    ];
    let printed = workspace.command("bayzzer status out").succeeds();
    assert_contains(&printed, &["1 triggered, 1 exercised, 1 not reached.", words[0], words[1]]);

    let report = "bayzzer report out --quick --html page.html --fail-on-unreached";
    let output = workspace.command(&format!("{report} --json")).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["verdicts"],
        status["verdicts"]
    );
    assert_contains(
        &Browser::open(&workspace.path("page.html")).texts("#verdicts td").join("\n"),
        &words,
    );
    fails_on_a_new_fault(&mut workspace.command(&format!("{report} --fail-on-fault")));
    let resumed = workspace
        .command(&format!("{FUZZ} -V 1 --fail-on-unreached -- ./target"))
        .output()
        .unwrap();
    assert_eq!(resumed.status.code(), Some(3));
}

#[test]
fn a_pasted_report_leads_back_to_its_fault() {
    let workspace = Workspace::new();
    let source = "#include <stdlib.h>\n#include <string.h>
        __attribute__((noinline)) static char *make(void) { return malloc(16); }
        __attribute__((noinline)) static void drop(char *text) { free(text); }
        __attribute__((noinline)) static void fill(char *text, size_t n) { memset(text, 1, n & 7); }
        int LLVMFuzzerTestOneInput(const char *d, size_t n) {
          char *volatile text = make();
          drop(text);
          if (n > 8 && !memcmp(d, \"reuse it\", 8))
            fill(text, 1 | n);
          return 0;
        }";
    workspace.write("my code.c", source).write("crash", "reuse it!").seed("something else");
    let paste = r#"bayzzer-cc -O0 -g -fsanitize=fuzzer 'my code.c' -o target
        { echo 'It crashes:'; ASAN_SYMBOLIZER_PATH=$(command -v llvm-symbolizer-19) ./target crash 2>&1 || true; } |
          sed "s|$PWD|/src/their project|g; s/^/> /; s/$/\r/" >report"#;
    workspace.shell(paste).succeeds();
    let summary = workspace.command("bayzzer analyze target --findings report --json").json();
    let role = |finding: &Value| {
        format!("{} {} {}", finding["placed_line"], text(&finding["rule"]), finding["score"])
    };
    let roles: Vec<_> = items(&summary["findings"]).iter().map(role).collect();
    let guides = ["3 allocation", "4 free", "7 allocation", "8 free", "10 caller"]
        .map(|each| format!("{each} 0.05"));
    assert_eq!(roles, [&guides[..2], &["5 crash 1.0".into()], &guides[2..]].concat());

    let mut command =
        workspace.command(&format!("{FUZZ} -V 80 --findings report --until-triggered -- ./target"));
    assert_contains(
        &command.succeeds(),
        &["code.c:5: triggered (heap-use-after-free)", "code.c:4 (on the way): exercised"],
    );
}

#[test]
fn waiting_for_a_trigger_needs_a_flagged_line() {
    let workspace = barriers(Workspace::new(), 0..1);
    let refusal = workspace.command(&format!("{FUZZ} --until-triggered -- ./target")).refuses();
    assert_contains(&refusal, &["no line is flagged", "--findings"]);
}
