//! `bayzzer replay` and `bayzzer minimize`, which need no campaign.

use crate::support::*;
use serde_json::{Value, json};
use std::fs;

const HARNESS: &str = "-O1 -DDRIVER -fsanitize=fuzzer";

fn replay(workspace: &Workspace, rest: &str) -> Value {
    workspace.command(&format!("bayzzer replay --json {rest}")).json()
}

fn counts(report: &Value) -> Vec<(&str, u64)> {
    let faults = items(&report["faults"]).iter();
    faults.map(|fault| (text(&fault["kind"]), fault["count"].as_u64().unwrap())).collect()
}

#[test]
fn recursion_splits_no_fault_and_callers_do_unless_they_are_ignored() {
    let workspace = Workspace::new();
    workspace.build("nesting.c", HARNESS);
    for input in ["h", "[h", "{h", "[{[{h", "{{{{[h", &format!("{}h", "[{".repeat(400))] {
        workspace.seed(input);
    }
    workspace.write("other/input", "![{h").write("known/input", "[[h");
    assert_eq!(counts(&replay(&workspace, "./target in")), [("global-buffer-overflow", 6)]);
    assert_eq!(counts(&replay(&workspace, "./target in other")).len(), 2);
    assert_eq!(
        counts(&replay(&workspace, "./target in other --group-by site")),
        [("global-buffer-overflow", 7)]
    );

    replay(&workspace, "./target known --sarif known.sarif");
    let gate = "bayzzer replay ./target --fail-on-fault --known known.sarif";
    workspace.command(&format!("{gate} in")).succeeds();
    fails_on_a_new_fault(&mut workspace.command(&format!("{gate} other")));
    workspace.command(&format!("{gate} other --group-by site")).succeeds();

    for (name, piece) in [("lists", "[["), ("maps", "{{"), ("both", "[{")] {
        workspace.write(&format!("deep/{name}"), piece.repeat(500_000));
    }
    assert_eq!(counts(&replay(&workspace, "./target deep")), [("stack-overflow", 3)]);
    replay(&workspace, "./target deep/lists --sarif known.sarif");
    workspace.command(&format!("{gate} deep/maps")).succeeds();
}

#[test]
fn saved_inputs_are_a_regression_suite_and_a_check_of_a_fix() {
    let workspace = Workspace::new();
    workspace
        .shell("cp \"$PROGRAMS\"/{siblings.c,main.h} .; bayzzer-cc -O1 siblings.c -o target")
        .succeeds();
    workspace
        .write("suite/é one", [8, 0])
        .write("suite/deeper/two", [9, 0])
        .write("suite/sound", [1, 1]);
    workspace.write("suite/.hidden", [10, 0]).write("suite/empty", "");
    for how in ["", "--stdin", "-- @@"] {
        let report = replay(&workspace, &format!("./target suite {how}"));
        assert_eq!(counts(&report), [("global-buffer-overflow", 2)]);
        assert_eq!(report["set_aside"], json!([]));
        let command = text(&report["faults"][0]["command"]);
        assert_contains(&stderr_of(&mut workspace.shell(command)), &["global-buffer-overflow"]);
    }
    let gate =
        "bayzzer replay ./target suite --fail-on-fault --html page.html --sarif faults.sarif";
    assert_contains(&fails_on_a_new_fault(&mut workspace.command(gate)), &["siblings.c:9"]);
    assert_contains(&workspace.read("faults.sarif"), &["faulty_pair"]);
    let mut browser = crate::reports::Browser::open(&workspace.path("page.html"));
    assert_eq!(browser.texts("h2"), ["Faults", "Source"]);
    assert_contains(&browser.texts(".fault .chosen")[0], &["sink = small[index];"]);
    browser.assert_quiet();

    workspace
        .shell("sed -i 's/small\\[8\\]/small[16]/' siblings.c; bayzzer-cc -O1 siblings.c -o target")
        .succeeds();
    assert_contains(&workspace.command(gate).succeeds(), &["No faults."]);
}

#[test]
fn plain_afls_output_is_replayed_as_it_was_run() {
    let workspace = Workspace::new();
    workspace
        .shell(
            "AFL_USE_ASAN=1 afl-clang-fast -g -O0 -DEXTENSION \"$PROGRAMS/conditions.c\" -o target",
        )
        .succeeds();
    let mut fuzz =
        workspace.seed("Aseed").command("afl-fuzz -i in -o plain -t 2000 -e png -- ./target @@");
    fuzz.env("AFL_BENCH_UNTIL_CRASH", "1").succeeds();
    let report = replay(&workspace, "./target plain");
    assert_eq!(counts(&report)[0].0, "global-buffer-overflow");
    assert_eq!(
        (text(&report["faults"][0]["function"]), &report["set_aside"]),
        ("main", &json!([]))
    );
    assert_eq!(
        replay(&workspace, "./target plain/default/crashes")["faults"][0]["line"],
        report["faults"][0]["line"]
    );
}

#[test]
fn what_cannot_show_a_fault_is_refused() {
    let workspace = Workspace::new();
    workspace
        .build("siblings.c", "-O1")
        .seed([8, 0])
        .shell("mkdir empty; truncate -s 300M huge")
        .succeeds();
    for (rest, cause) in [
        ("./target missing", "cannot read"),
        ("./target empty", "holds no input"),
        ("./target huge", "limit of 256 MiB"),
        ("./gone in", "not an executable"),
        ("false in", "before it read its input"),
        ("cat in", "without AddressSanitizer"),
    ] {
        assert_contains(&workspace.command(&format!("bayzzer replay {rest}")).refuses(), &[cause]);
    }
}

#[test]
fn minimizing_keeps_the_fault_where_a_shorter_input_has_another() {
    let workspace = Workspace::new();
    workspace
        .build("nesting.c", HARNESS)
        .write("long.txt", format!("!{}h{}", "[{".repeat(20), "tail ".repeat(60)));
    let result = workspace.command("bayzzer minimize ./target long.txt --json").json();
    assert_eq!(
        (workspace.read("minimized.txt").as_str(), &result["is_complete"]),
        ("!h", &json!(true))
    );
    assert_eq!(result["fault"]["line"], marks("nesting.c", "fault")[0].0);
    workspace.command("bayzzer minimize ./target long.txt --group-by site -o any").succeeds();
    assert_eq!(fs::read(workspace.path("any")).unwrap().len(), 1);

    workspace.build("kinds.c", HARNESS).write("leaky", "lots of bytes").write("sound", "x");
    assert_contains(
        &workspace.command("bayzzer minimize ./target leaky -o small").succeeds(),
        &["memory-leak in leak"],
    );
    assert_eq!(workspace.read("small"), "l");
    for (rest, cause) in [
        ("sound -o none", "shows no fault"),
        ("leaky -o leaky", "the input itself"),
        ("long.txt", "exists"),
    ] {
        assert_contains(
            &workspace.command(&format!("bayzzer minimize ./target {rest}")).refuses(),
            &[cause],
        );
    }
    assert_eq!(workspace.read("leaky"), "lots of bytes");
}
