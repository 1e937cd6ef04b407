//! Values of the environment stay out of the files that get shared.

use crate::support::*;

#[test]
fn no_token_reaches_an_input_or_a_report_and_the_command_asks_for_it() {
    let workspace = Workspace::new();
    workspace.build("guarded.c", "-O1 -DDRIVER -fsanitize=fuzzer").seed("some other password");
    let mut command = workspace.command("bayzzer fuzz -i in -o out --afl=-t2000 -- ./target");
    command.env("INHERITED", "madeUpToken1").env("AFL_TARGET_ENV", "LISTED=madeUpToken2");
    let status = workspace
        .start(&mut command)
        .stop_when(|status| confirmed(status, 1) && status["rounds"].as_u64() > Some(0));
    assert_eq!(triggered(&status), marks("guarded.c", "fault"));
    let script = "mkdir shared; bayzzer status out --json >shared/status
        bayzzer report out --json --html shared/page --sarif shared/sarif >shared/report
        cd out/default; cp -r queue crashes bayzzer/triggers ../../shared; cd ../../shared
        grep -rl madeUpToken . || true; grep -l LISTED status report sarif | wc -l";
    assert_eq!(workspace.shell(script).succeeds().trim(), "3");

    let replay = || workspace.shell(text(&status["triggered"][0]["command"]));
    let said = |output: std::process::Output| String::from_utf8(output.stderr).unwrap();
    assert_contains(&said(replay().output().unwrap()), &["LISTED: set it as in the campaign"]);
    assert_contains(&said(replay().env("LISTED", "x").output().unwrap()), &["buffer-overflow"]);
}

#[test]
fn no_token_leaves_through_an_argument_or_the_programs_last_words() {
    let workspace = Workspace::new();
    let source = "#include <cstdio>\n#include <cstdlib>\n#include <stdexcept>
        int main() { if (getchar() != 'A') throw std::runtime_error(getenv(\"INHERITED\")); }";
    workspace.write("target.cc", source).seed("A").seed("B");
    let script = "bayzzer-c++ target.cc -o target; export INHERITED=madeUpToken1; mkdir shared
        GIVEN=madeUpToken2 bayzzer fuzz -i in -o out -V 1 --afl=-t2000 -- ./target --key=madeUpToken2 >/dev/null 2>&1
        bayzzer report out --json --html shared/page --sarif shared/sarif >shared/report
        bayzzer status out --json >shared/status; cp out/default/bayzzer/*.json shared
        grep -rl madeUpToken shared >&2 || cat shared/report";
    let fault = &workspace.shell(script).json()["faults"][0];
    assert_eq!(fault["detail"], "std::runtime_error: ${INHERITED}");
    assert_contains(text(&fault["command"]), &["--key='\"${GIVEN?"]);
}
