//! What each release built and stored, this build opens, reports and resumes.

use crate::support::*;
use serde_json::Value;
use std::fs;

/// Every field that `earlier` has, `now` has with the same value. Commands may have been corrected,
/// and so has what fading findings count for.
#[track_caller]
fn assert_keeps(earlier: &Value, now: &Value, path: &str) {
    match earlier {
        Value::Object(fields) => {
            let is_explained = path.starts_with("explain");
            for (name, value) in fields {
                if name == "command"
                    || (is_explained && ["rank", "probability", "influences"].contains(&&**name))
                {
                    assert!(!now[name].is_null(), "{path}.{name}");
                    continue;
                }
                assert_keeps(value, &now[name], &format!("{path}.{name}"));
            }
        }
        Value::Array(all) => {
            assert_eq!(all.len(), items(now).len(), "{path}");
            all.iter().zip(items(now)).for_each(|(earlier, now)| assert_keeps(earlier, now, path));
        }
        _ => assert_eq!(earlier, now, "{path}"),
    }
}

#[test]
fn the_first_releases_campaign_and_binary_are_opened_reported_and_resumed() {
    opens_reports_and_resumes("314ea6c");
}

#[test]
fn the_second_releases_campaign_and_binary_are_opened_reported_and_resumed() {
    opens_reports_and_resumes("a612cbf");
}

fn opens_reports_and_resumes(commit: &str) {
    let mut workspace = Workspace::with(Toolchain::released(commit));
    // Two files of one name, each with a finding.
    let script = "cp \"$PROGRAMS\"/{armed.c,main.h} .; mkdir a b
        for side in a b; do echo \"char $side[4]; int from_$side(int at) { return $side[at & 3]; }
            __attribute__((constructor)) static void run(void) { static volatile int at; at = from_$side(at); }\" >$side/util.c; done
        bayzzer-cc -O0 -DPERSISTENT armed.c a/util.c b/util.c -o target
        printf 'a/util.c:1\\nb/util.c:1\\narmed.c:%s\\n' $0 >list; bayzzer analyze target --findings list";
    workspace.shell(script).arg(line_of("armed.c", "sibling").to_string()).succeeds();
    workspace.seed([0, 0]).write("armed", "");
    workspace.fuzz_until("-t 2000 -- ./target", |status| {
        confirmed(status, 1) && status["rounds"].as_u64() > Some(0)
    });
    workspace.command("bayzzer report out --sarif known.sarif").succeeds();
    workspace.command("bayzzer fit out -o weights").succeeds();
    // As after a copy to another machine.
    fs::remove_dir_all(workspace.path("out/.bayzzer")).unwrap();
    let explain = format!("explain out armed.c:{}", line_of("armed.c", "sibling"));
    // By the paper's model, since findings no longer fade as they did.
    let commands = [
        "status out",
        "rank out --model paper",
        "rank target",
        "report out --sarif /dev/null",
        &explain,
    ];
    let ask = |workspace: &Workspace| {
        commands.map(|line| {
            workspace
                .command(&format!("bayzzer {line} --json"))
                .env("BAYZZER_WEIGHTS", "weights")
                .json()
        })
    };
    let (earlier, analysis) =
        (ask(&workspace), fs::read(workspace.path("target.bayzzer")).unwrap());

    workspace.toolchain = Toolchain::bundled();
    for ((earlier, now), command) in earlier.iter().zip(ask(&workspace)).zip(commands) {
        assert_keeps(earlier, &now, command);
    }
    workspace.command("bayzzer report out --fail-on-fault --known known.sarif").succeeds();

    let before = &earlier[0];
    let mut resume = workspace.afl_fuzz("-t 2000 -- ./target");
    let after = workspace
        .start(resume.env("AFL_AUTORESUME", "1"))
        .stop_when(|status| status["rounds"].as_u64() > before["rounds"].as_u64());
    for field in ["triggered", "flagged", "sites", "carried_over"] {
        assert_keeps(&before[field], &after[field], field);
    }
    let attempts =
        |rows: &[Value]| rows.iter().map(|row| row["attempts"].as_u64().unwrap()).sum::<u64>();
    assert!(attempts(&workspace.rank("out")) > attempts(items(&earlier[1])));
    assert_eq!(fs::read(workspace.path("target.bayzzer")).unwrap(), analysis);
    workspace.command("bayzzer report out --fail-on-fault --known known.sarif").succeeds();
}

#[test]
fn a_line_that_a_released_binary_has_lost_is_not_blamed_on_the_caller() {
    let mut workspace = Workspace::with(Toolchain::released("314ea6c"));
    workspace.build("merged.c", "-O2 -DDRIVER -fsanitize=fuzzer").seed([1; 4]);
    workspace.toolchain = Toolchain::bundled();
    let status = workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    let fault = workspace.command("bayzzer report out --json").json()["faults"][0].take();
    assert_eq!(
        (text(&fault["function"]), &fault["line"]),
        ("put", &status["triggered"][0]["line"])
    );
}
