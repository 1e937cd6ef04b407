//! `bayzzer report`: faults, the page in a real browser, SARIF, and failing a CI job.

#[path = "../browser/mod.rs"]
mod browser;

use crate::support::*;
use bayzzer::{
    campaign::Fate,
    report::html::{FindingRow, Page, SiteRow, SiteState, SourceFile},
    triage::{Fault, Frame, Place},
};
pub use browser::Browser;
use serde_json::{Value, json};
use std::fs;

const MARKUP: &str = "</script><script>window.broken=1</script><!--<img src=x>";

fn report(workspace: &Workspace, options: &str) -> Value {
    workspace.command(&format!("bayzzer report out --json {options}")).json()
}

/// Lines and kinds, sorted like [`marks`].
fn faults(report: &Value) -> Vec<(u64, String)> {
    triggered(&json!({ "triggered": report["faults"] }))
}

fn of_kind<'a>(report: &'a Value, kind: &str) -> &'a Value {
    items(&report["faults"]).iter().find(|fault| fault["kind"] == kind).unwrap()
}

fn functions(frames: &Value) -> Vec<&str> {
    items(frames).iter().map(|frame| frame["function"].as_str().unwrap()).collect()
}

/// The one run of a file that OASIS's schema accepts.
#[track_caller]
fn valid_sarif(workspace: &Workspace, name: &str) -> Value {
    let check = "import json, jsonschema, sys
schema, log = (json.load(open(path, 'rb')) for path in sys.argv[1:])
jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())";
    let schema = tool("sarif-schema").join("schema.json");
    workspace.command("/usr/bin/python3 -c").arg(check).arg(schema).arg(name).succeeds();
    serde_json::from_str::<Value>(&workspace.read(name)).unwrap()["runs"][0].take()
}

fn program_text(name: &str) -> String {
    fs::read_to_string(root().join("tests/programs").join(name)).unwrap()
}

/// Builds `source` as `./target`, from a file in the workspace.
fn build_from(workspace: &Workspace, file: &str, source: &str) {
    workspace.write(file, source);
    let mut compiler = workspace.command("bayzzer-cc -O1 -o target -I");
    compiler.arg(root().join("tests/programs")).arg(file).succeeds();
}

/// A finished campaign that found the one fault of `siblings.c`.
fn fuzzed_siblings(file: &str) -> Workspace {
    let workspace = Workspace::new();
    build_from(&workspace, file, &format!("{}// {MARKUP}\n", program_text("siblings.c")));
    workspace.seed([0, 0]).fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    workspace
}

#[test]
fn each_memory_error_is_one_fault_even_while_the_campaign_runs() {
    let workspace = Workspace::new();
    let expected = marks("faults.c", "fault");
    workspace.build("faults.c", "-O2 -DDRIVER -fsanitize=fuzzer").seed([16]).seed([31, 31]);
    let mut fuzzer = workspace.start(&mut workspace.afl_fuzz("-t 2000 -- ./target"));
    let before = fuzzer.wait_for(|status| confirmed(status, expected.len()));
    let report = report(&workspace, "--sarif out.sarif");
    fuzzer.stop_when(|status| status["executions"].as_u64() > before["executions"].as_u64());

    let mut found = faults(&report);
    found.retain(|(_, kind)| kind != "abort" && kind != "stack-overflow");
    assert_eq!(found, expected);
    assert_eq!((&report["set_aside"], &report["html"]), (&json!([]), &Value::Null));
    let fault = of_kind(&report, "heap-use-after-free");
    assert_eq!(
        functions(&fault["frames"]),
        ["use_after_free", "consume", "LLVMFuzzerTestOneInput"]
    );
    assert_eq!(fault["freed_at"][0]["line"], fault["line"].as_u64().unwrap() - 1);
    assert_eq!(fault["allocated_at"][0]["line"], fault["line"].as_u64().unwrap() - 2);
    assert_eq!(fault["detail"], "READ of size 1, 1 bytes inside of 16-byte region");
    assert!(fault["seconds"].as_f64() <= before["seconds"].as_f64());
    let replay = workspace.shell(text(&fault["command"])).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&replay.stderr), &["heap-use-after-free"]);
    for fault in items(&report["faults"]) {
        assert_eq!(fault["frames"][0]["line"], fault["line"], "{fault:#}");
    }

    let run = valid_sarif(&workspace, "out.sarif");
    assert_eq!(items(&run["results"]).len(), items(&report["faults"]).len());
    for result in items(&run["results"]) {
        let rules = items(&run["tool"]["driver"]["rules"]);
        assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
        assert_eq!(result["stacks"][0]["frames"][0]["location"], result["locations"][0]);
    }
    // What GitHub reads.
    assert_eq!(run["automationDetails"]["id"], "bayzzer/target/");
    let result =
        items(&run["results"]).iter().find(|each| each["ruleId"] == "heap-use-after-free").unwrap();
    assert!(text(&result["partialFingerprints"]["primaryLocationLineHash"]).ends_with(":1"));
    let region = &result["locations"][0]["physicalLocation"]["region"];
    assert!(
        region["endLine"] == fault["line"]
            && region["endColumn"].as_u64() > region["startColumn"].as_u64()
    );
    let steps = items(&result["codeFlows"][0]["threadFlows"][0]["locations"]).iter();
    let events = steps
        .map(|step| text(&step["location"]["message"]["text"]))
        .filter(|step| step.ends_with("here"));
    assert_eq!(Vec::from_iter(events), ["Allocated here", "Freed here", "Crashed here"]);
    assert_eq!(items(&result["relatedLocations"]).len(), 2);
}

#[test]
fn crashes_at_no_site_are_grouped_from_every_folder() {
    let workspace = Workspace::new();
    workspace.build("endings.cpp", "-O1").seed("x");
    workspace.fuzz_until("-- ./target @@", |status| status["executions"].as_u64() > Some(0));
    for (path, content) in [
        ("default/crashes/id:000000,sig:06,time:9000,op:havoc", "a"),
        ("default/crashes/id:000001,sig:06,time:9000,op:havoc", "i"),
        ("default/crashes/id:000002,sig:08,sync:plain", "d"),
        ("default/crashes/id:000003,sig:06,time:1", "sound"),
        ("default/crashes/id:000004,sig:06,time:1", "h"),
        ("default/crashes/README.txt", "also not an input"),
        ("default/crashes.2026-01-01-00:00:00/id:000000,sig:06,time:2500", "a longer one"),
        ("default/crashes.2026-01-01-00:00:00/id:000001,sig:11,time:10", "p"),
        ("plain/crashes/id:000000,sig:06,time:7000", "a"),
        ("plain/crashes/id:000001,sig:11,time:20", "P"),
        ("plain/crashes/id:000002,sig:06,time:30", "c"),
        ("plain/crashes/id:000003,sig:04,time:40", "f"),
    ] {
        workspace.write(&format!("out/{path}"), content);
    }
    let mut command = workspace.command("bayzzer report out --json --timeout 4 --sarif out.sarif");
    let report = command.env("ARMED", "1").json();

    assert_eq!(faults(&report), marks("endings.cpp", "crash"));
    let abort = of_kind(&report, "abort");
    assert_eq!((&abort["count"], &abort["seconds"]), (&json!(2), &json!(2.5)));
    assert_eq!(fs::read(text(&abort["input"])).unwrap(), b"a");
    assert_eq!(abort["frames"][0]["function"], "free_all()");
    assert_eq!(of_kind(&report, "stack-overflow")["count"], 2);
    assert_eq!(of_kind(&report, "FPE")["seconds"], Value::Null);
    assert_contains(text(&of_kind(&report, "assertion-failure")["detail"]), &["zero == 1"]);
    assert_eq!(
        of_kind(&report, "uncaught-exception")["detail"],
        "std::runtime_error: no such shape"
    );
    let reasons: Vec<_> = items(&report["set_aside"]).iter().map(|each| &each["reason"]).collect();
    assert_eq!(reasons, ["timed-out", "no-crash"]);
    assert_eq!(items(&valid_sarif(&workspace, "out.sarif")["results"]).len(), 6);
}

#[test]
fn a_fixed_input_file_is_replayed_and_never_written() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed([0, 0]).write("work/other", "");
    let absolute = workspace.path("work/current");
    for file in ["work/current".as_ref(), absolute.as_path()] {
        let mut fuzz = workspace.afl_fuzz("-t 2000 -f");
        fuzz.arg(file).args(["--", "./target"]).arg(file);
        workspace.start(&mut fuzz).stop_when(|status| !triggered(status).is_empty());
        workspace.write("work/current", "00");
        let report = report(&workspace, "");
        assert_eq!(faults(&report), marks("siblings.c", "fault"));
        assert_eq!(report["faults"][0]["replayed"], true);
        assert_eq!(workspace.read("work/current"), "00");
    }
}

#[test]
fn what_was_recorded_outlives_symbols_a_fix_and_the_binary() {
    let workspace = fuzzed_siblings("src/siblings.c");
    let expected = marks("siblings.c", "fault");
    let printed = workspace.command("bayzzer report out").succeeds();
    assert_contains(&printed, &["1 fault from", "#0 faulty_pair", "wrote out/report.html"]);
    assert_contains(&workspace.read("out/report.html"), &["faulty_pair"]);
    report(&workspace, "--sarif known.sarif");

    let mut command = workspace.command("bayzzer report out --json --sarif bare.sarif");
    let bare = command.env("ASAN_SYMBOLIZER_PATH", "").json();
    let frame = &bare["faults"][0]["frames"][0];
    assert!(frame["function"].is_null() && text(&frame["module"]).ends_with("/target"));
    assert_eq!(bare["faults"][0]["line"], expected[0].0);
    assert_contains(text(&bare["notes"][0]), &["llvm-symbolizer"]);
    valid_sarif(&workspace, "bare.sarif");

    build_from(&workspace, "src/siblings.c", &program_text("siblings.c").replace("[8]", "[16]"));
    let fixed = report(&workspace, "--fail-on-fault");
    assert_eq!((&fixed["binary"], &fixed["faults"]), (&json!("rebuilt"), &json!([])));
    assert_eq!(fixed["set_aside"][0]["reason"], "no-crash");
    assert_eq!(fixed["set_aside"][0]["line"], expected[0].0);

    fs::remove_file(workspace.path("target")).unwrap();
    workspace.write("out/default/crashes/id:000099", "unseen");
    let gone = report(&workspace, "--known known.sarif");
    assert_eq!((&gone["binary"], faults(&gone)), (&json!("unusable"), expected));
    assert_eq!(gone["faults"][0]["replayed"], false);
    assert_eq!(gone["faults"][0]["known"], true);
    let mut gate = workspace.command("bayzzer report out --fail-on-fault --known known.sarif");
    assert_contains(&gate.refuses(), &["could not be replayed"]);
}

#[test]
fn only_a_new_fault_fails_the_job() {
    let first = fuzzed_siblings("src/siblings.c");
    let mut gate = first.command("bayzzer report out --fail-on-fault --sarif known.sarif");
    let named = "siblings.c:9: global-buffer-overflow in faulty_pair";
    assert_contains(&fails_on_a_new_fault(&mut gate), &["new fault: ", named]);
    let location = &valid_sarif(&first, "known.sarif")["results"][0]["locations"][0];
    assert_eq!(location["physicalLocation"]["artifactLocation"]["uri"], "src/siblings.c");

    // Another checkout, with lines added above the function and within it.
    let second = Workspace::new();
    let shifted = program_text("siblings.c").replace("sink = wide[0]", "\n\nsink = wide[0]");
    build_from(&second, "lib/siblings.c", &format!("\n\n\n{shifted}"));
    second.seed([0, 0]).write("known.sarif", first.read("known.sarif"));
    second.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    let fuzz = "bayzzer fuzz -i in -o out -V 1 --afl=-t2000 --fail-on-fault";
    let known = format!("{fuzz} --known known.sarif -- ./target");
    assert_contains(&second.command(&known).succeeds(), &["siblings.c:14", ", known)"]);
    assert_contains(
        &fails_on_a_new_fault(&mut second.command(&format!("{fuzz} -- ./target"))),
        &["new fault: "],
    );

    // The same kind, function and callers, but another statement.
    let other = program_text("siblings.c").replace("sink = small[index]", "small[index] = 1");
    build_from(&second, "lib/siblings.c", &other);
    let line = "bayzzer report out --fail-on-fault --known known.sarif --sarif known.sarif";
    assert_contains(&fails_on_a_new_fault(&mut second.command(line)), &[named]);
    assert_eq!(second.read("known.sarif"), first.read("known.sarif"));
    second.command(&line.replace("--fail-on-fault", "")).succeeds();
    assert_eq!(valid_sarif(&second, "known.sarif")["results"][0]["baselineState"], "new");
    second.command(line).succeeds();
}

#[test]
fn an_unfit_known_file_is_refused_before_fuzzing() {
    let workspace = Workspace::new();
    let run = |name: &str| json!({ "runs": [{ "tool": { "driver": { "name": name } }, "results": [{}] }] });
    for (content, cause) in [
        (String::new(), "is not JSON"),
        ("[]".into(), "is not SARIF"),
        (run("Other").to_string(), "no run of Bayzzer"),
        (format!("\u{feff}{}", run("Bayzzer")), "partialFingerprints in result 1"),
    ] {
        workspace.write("known", content);
        let mut fuzz =
            workspace.command("bayzzer fuzz -o out --fail-on-fault --known known -- true");
        assert_contains(&fuzz.refuses(), &[cause]);
    }
    assert!(!workspace.path("out").exists());
    assert_contains(&workspace.command("bayzzer report .").refuses(), &["no Bayzzer campaign"]);
}

#[test]
fn the_page_shows_a_campaign_and_its_markup_as_text() {
    let file = "<script>a</script>.c";
    let workspace = fuzzed_siblings(&format!("src/{file}"));
    // The sources have moved since the build.
    workspace.shell("mkdir moved && mv src moved").succeeds();
    for (make, cause) in [
        ("mkfifo", "name its checkout with --source"),
        ("truncate -s 9", "it is not text"),
        ("truncate -s 17M", "it is too large"),
    ] {
        workspace.shell(&format!("rm -rf odd && mkdir odd && {make} 'odd/script>.c'")).succeeds();
        report(&workspace, "--html odd.html --source odd");
        assert_contains(&workspace.read("odd.html"), &[cause]);
    }
    report(&workspace, "--html page.html --sarif out.sarif --source moved");
    let location = &valid_sarif(&workspace, "out.sarif")["results"][0]["locations"][0];
    let uri = "src/%3Cscript%3Ea%3C/script%3E.c";
    assert_eq!(location["physicalLocation"]["artifactLocation"]["uri"], uri);

    let mut browser = Browser::open(&workspace.path("page.html"));
    assert_eq!(browser.texts(".fault > summary .place"), [format!("src/{file}:9")]);
    assert_contains(&browser.texts(".fault .row.triggered")[0], &["sink = small[index];"]);
    assert_eq!(browser.texts("#progress svg .line").len(), 2);
    assert!(!browser.texts("#progress svg rect").is_empty());
    let lines = workspace.command("bayzzer rank out").succeeds().lines().count() - 1;
    assert_eq!(browser.texts("#ranking tbody tr").len(), lines);
    browser.type_into("#ranking input", "SOUND_pair </script>.c:13");
    assert_eq!(browser.texts("#ranking td .function"), ["sound_pair"]);
    browser.click("#ranking td a");
    assert_contains(&browser.texts("#source .chosen")[0], &["site: stranger"]);
    assert!(browser.texts("#source .text").contains(&format!("// {MARKUP}")));
    assert_eq!(browser.run("[window.broken, document.scripts.length]"), json!([null, 4]));
    browser.assert_quiet();
}

#[test]
fn each_finding_has_its_fate_and_shows_on_its_line() {
    let workspace = Workspace::new();
    let source = program_text("siblings.c") + "void uncalled(int at) { sink = small[at]; }\n";
    build_from(&workspace, "a.c", &source);
    let fates = [
        ("confirmed", marks("siblings.c", "fault")[0].0),
        ("exercised, no crash", line_of("siblings.c", "stranger")),
        ("never reached", source.lines().count() as u64),
    ];
    let list = fates.map(|(_, line)| format!("a.c:{line}\n")).concat() + "missing.c:1\n";
    workspace.write("list", list).command("bayzzer analyze target --findings list").succeeds();
    workspace.seed([0, 0]).fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    report(&workspace, "");

    let mut browser = Browser::open(&workspace.path("out/report.html"));
    for (button, (fate, line)) in (2..).zip(fates) {
        browser.click(&format!("#findings .choices button:nth-child({button})"));
        assert_eq!(browser.texts("#findings td :is(.badge, a)"), [fate, &format!("a.c:{line}")]);
        browser.click("#findings td a");
        assert_eq!(browser.texts("#source .chosen:has(.remark) .number"), [line.to_string()]);
    }
    browser.click("#findings .choices button:last-child");
    assert_eq!(browser.texts("#findings td :is(.badge, .place)"), ["not placed", "missing.c:1"]);
    browser.click("#unreached .choices button:nth-child(2)");
    assert_eq!(browser.texts("#unreached td .function"), ["uncalled"]);
    browser.assert_quiet();
}

fn open(page: &Page) -> (Browser, tempfile::NamedTempFile) {
    let file = tempfile::NamedTempFile::with_suffix(".html").unwrap();
    fs::write(&file, page.render()).unwrap();
    (Browser::open(file.path()), file)
}

fn site(file: String, line: u32, function: String, state: SiteState) -> SiteRow {
    SiteRow { file, line, function, operation: "load".into(), probability: 0.5, state, attempts: 0 }
}

#[test]
fn no_row_is_repeated_and_a_line_has_run_if_any_copy_has() {
    use SiteState::{Reached, Unreached};
    let mut page = Page::default();
    for (line, state) in [(1, Unreached), (1, Reached), (2, Unreached), (2, Unreached)] {
        page.sites.push(site("a.h".into(), line, "inlined".into(), state));
    }
    page.sources.push(SourceFile {
        file: "a.h".into(),
        text: Some("one\ntwo".into()),
        ..Default::default()
    });
    for _ in 0..2 {
        let [file, outcome, tool, rule, message] =
            ["a.h", "matched", "lint", "", "odd"].map(str::to_owned);
        page.findings.push(FindingRow {
            is_placed: true,
            given: Default::default(),
            fate: Fate::Exercised,
            outcome,
            file,
            line: 1,
            tool,
            rule,
            message,
        });
    }
    let (mut browser, _file) = open(&page);
    assert_eq!(
        browser.texts("#ranking td :is(a, .badge)"),
        ["a.h:1", "reached, untried", "a.h:2", "never reached"]
    );
    assert_eq!(browser.texts("#unreached td a"), ["a.h:2"]);
    assert_eq!(browser.texts("#findings tbody tr").len(), 1);
    assert_eq!(browser.texts("#source .remark"), ["lint: odd"]);
}

#[test]
fn markup_in_any_field_is_text_in_both_colour_schemes() {
    let markup = || MARKUP.to_owned();
    let place = Place { function: Some(markup()), file: Some(markup()), line: Some(1) };
    let mut page = Page { program: markup(), out: markup(), ..Page::default() };
    page.crashes.notes.push(markup());
    page.crashes.faults.push(Fault {
        kind: markup(),
        detail: markup(),
        command: markup(),
        frames: vec![Frame { place: place.clone(), ..Frame::default() }],
        place,
        replayed: true,
        ..Fault::default()
    });
    page.sites.push(site(markup(), 1, markup(), SiteState::Unreached));
    page.sources.push(SourceFile {
        file: markup(),
        text: Some(markup()),
        note: Some(markup()),
        ..Default::default()
    });
    let [file, outcome, tool, rule, message] = [MARKUP; 5].map(str::to_owned);
    let fate = Fate::NeverReached;
    page.findings.push(FindingRow {
        fate,
        outcome,
        file,
        line: 1,
        tool,
        rule,
        message,
        is_placed: true,
        given: Default::default(),
    });
    let (mut browser, _file) = open(&page);
    let selectors = "h1, header code, header .note, .fault .badge, .body > p, .command code, \
        .stack .function, #unreached .function, #findings .faint, #ranking .function, option, \
        #source .note, #source .text";
    assert_eq!(browser.texts(selectors), [MARKUP; 13]);
    assert_eq!(browser.run("[window.broken, document.images.length]"), json!([null, 0]));
    browser.assert_quiet();

    let [light, dark] = ["light", "dark"].map(|scheme| {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        browser.call("Emulation.setEmulatedMedia", json!({ "features": features }));
        browser.run("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(light, dark);
}

/// With `--nocapture`, it prints how long the page took to open.
#[test]
fn a_page_of_100_000_sites_builds_few_elements() {
    let file = |number: u32| format!("src/module{number}/file.c");
    let mut page = Page::default();
    page.sites.extend((0..100_000).map(|number| {
        let state = if number % 3 == 0 { SiteState::Reached } else { SiteState::Unreached };
        site(file(number / 500), 1 + number % 500 * 4, format!("function_{}_", number / 10), state)
    }));
    // As much source as a page can hold.
    let line = |number| format!("  total += buffer->items[{number:04}] < 1;  \n");
    let text: String = (1..=2200).map(line).collect();
    let source =
        |number| SourceFile { file: file(number), text: Some(text.clone()), ..Default::default() };
    page.sources.extend((0..200).map(source));

    let (mut browser, written) = open(&page);
    assert_eq!(browser.texts("#ranking .range"), ["1–20 of 100,000"]);
    browser.click("#ranking footer button:last-child");
    assert_eq!(browser.texts("#ranking .range"), ["21–40 of 100,000"]);
    assert_eq!(browser.texts("#unreached .range"), ["1–10 of 10,000"]);
    browser.type_into("#ranking input", "function_9999_");
    assert_eq!(browser.texts("#ranking tbody tr").len(), 10);
    browser.click("#ranking .choices button:last-child");
    assert_eq!(browser.texts("#ranking td .badge"), ["never reached"; 6]);
    browser.click("#ranking td a");
    assert_contains(&browser.texts("#source .chosen")[0], &["items[1965]"]);
    assert!(browser.run("document.querySelectorAll('*').length").as_u64() < Some(2000));
    browser.assert_quiet();

    // A copy, in a browser that has finished starting and is not recording the transfer.
    browser.call("Network.disable", json!({}));
    let copy = tempfile::NamedTempFile::with_suffix(".html").unwrap();
    let size = fs::copy(&written, &copy).unwrap() >> 20;
    browser.visit(copy.path());
    let drawn = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))";
    let milliseconds = browser.run(&format!("({drawn}, Math.round(performance.now()))"));
    println!("{size} MiB drawn after {milliseconds} ms");
}
