//! A folder of harnesses, fuzzed and reported as one.

use crate::{analysers::eventually, reports::Browser, support::*, watching};
use rustix::process::Signal;
use serde_json::Value;
use std::{collections::BTreeSet, fs, process::Command, thread::sleep, time::Duration};

const LIBRARY: &str = r#"#include <stddef.h>
volatile char table[8], sink;
void store(const unsigned char *data, size_t size) {
  if (size > 1 && data[0] == 'S')
    table[data[1] & 15] = 1;
}
void peek(const unsigned char *data, size_t size) {
  if (size > 1 && data[0] == 'P')
    sink = data[1];
  if (size > 4 && sink * sink ==
                      2 + size * 0)
    sink = table[1];
}
void unquote(char *to, const char *from) {
  while (*from != '"')
    *to++ = *from++;
}
"#;

/// Each harness has a name, and its body.
fn project(harnesses: &[(&str, &str)]) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("lib.c", LIBRARY).write("fuzzers/notes.txt", "no harness");
    workspace.command("bayzzer-cc -O1 -c lib.c").succeeds();
    harnesses.iter().for_each(|(name, body)| link(&workspace, name, body));
    workspace
}

fn link(workspace: &Workspace, name: &str, body: &str) {
    let head = "#include <stdlib.h>\nvoid store(), peek();\nint LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)";
    workspace.write(&format!("{name}.c"), format!("{head} {{\n{body}\nreturn 0;\n}}\n"));
    workspace
        .command(&format!("bayzzer-cc -w -O1 -fsanitize=fuzzer {name}.c lib.o -o fuzzers/{name}"))
        .succeeds();
}

fn fuzz(workspace: &Workspace, options: &str) -> Command {
    let mut command = workspace.command(&format!("bayzzer fuzz -o out {options} -- fuzzers"));
    command.env("BAYZZER_VALUE_FLOW", "builtin");
    command
}

fn harness<'a>(status: &'a Value, name: &str) -> &'a Value {
    items(&status["harnesses"]).iter().find(|each| each["name"] == name).unwrap()
}

fn names_in(workspace: &Workspace, folder: &str) -> BTreeSet<String> {
    let entries = fs::read_dir(workspace.path(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn one_command_gives_one_status_one_page_and_one_gate() {
    let workspace = project(&[
        ("first", "store(data, size);"),
        ("second", "store(data, size); peek(data, size);"),
    ]);
    workspace.compile("", "int main(void) { return 0; }").seed("S\x0f").seed("Pabcde");
    workspace
        .shell("mv target fuzzers/tool; ln -s first fuzzers/alias; echo lib.c:12 >line")
        .succeeds();
    let options =
        "-i in -V 4s -j 2 --findings line --fail-on-fault --html page.html --sarif faults.sarif";
    let errors = fails_on_a_new_fault(&mut fuzz(&workspace, options));
    assert_eq!(errors.matches("new fault").count(), 1, "{errors}");
    assert!(errors.contains("tool is no harness") && errors.lines().count() < 12, "{errors}");

    let status = workspace.status();
    assert_eq!(triggered(&status), [(5, "global-buffer-overflow".to_owned())]);
    assert_eq!(items(&status["harnesses"]).len(), 2);
    let count = |name, what: &str| harness(&status, name)[what].as_f64().unwrap();
    assert!(count("first", "seconds") > 0.0 && count("second", "seconds") > 0.0);
    assert!(status["sites"].as_f64().unwrap() < count("first", "sites") + count("second", "sites"));
    assert_eq!(
        Vec::from_iter(items(&status["uncalled"]).iter().map(|it| &it["function"])),
        ["unquote"]
    );
    let [verdict] = items(&status["verdicts"]) else { panic!("{status:#}") };
    assert_contains(text(&verdict["description"]), &["stuck at", "sink * sink =="]);
    let ranked = workspace.rank("out");
    assert_eq!(ranked.len() as u64, status["sites"]);
    assert_eq!(
        (&ranked[0]["line"], &ranked[ranked.len() - 1]["function"]),
        (&5.into(), &"unquote".into())
    );
    let printed = workspace.command("bayzzer status out").succeeds();
    assert_contains(&printed, &["no harness can call", "unquote", "\nsecond ", "a further hour"]);
    assert_contains(&workspace.command("bayzzer explain out lib.c:5").refuses(), &["name one"]);
    watching::assert_shows_at(
        &workspace,
        "80 -y 24",
        &["Harnesses", "second", "lib.c:5", "store", "q quit"],
    );

    let mut browser = Browser::open(&workspace.path("page.html"));
    assert_eq!(browser.texts("#harnesses td .function"), ["first", "second"]);
    assert_eq!(browser.texts("#uncalled td .function"), ["unquote"]);
    assert_eq!(browser.texts(".fault").len(), 1);
    assert!(browser.texts("#source .number.covered").contains(&"9".to_owned()));
    assert!(browser.texts("#source .number.missed").contains(&"16".to_owned()));
    browser.assert_quiet();
    workspace.command("bayzzer report out --fail-on-fault --known faults.sarif").succeeds();
}

#[test]
fn a_harness_that_cannot_start_fails_the_gate_and_stops_no_other() {
    let workspace = project(&[("sound", "peek(data, size);"), ("with-options", "")]);
    workspace.write("fuzzers/with-options.options", "[libfuzzer]\nmax_len = lots");
    workspace.shell("cp fuzzers/sound fuzzers/locked; chmod -x fuzzers/locked").succeeds();
    assert_contains(
        &fuzz(&workspace, "-V 1 --fail-on-fault").refuses(),
        &["locked", "max_len = lots"],
    );
    let status = workspace.status();
    assert!(harness(&status, "sound")["executions"].as_u64() > Some(1000));
    assert_contains(text(&harness(&status, "with-options")["problem"]), &["lots"]);
    assert!(!workspace.command("bayzzer status out").succeeds().contains("No faults"));
    assert_contains(
        &workspace.command("bayzzer report out --fail-on-fault").refuses(),
        &["locked"],
    );

    workspace.shell("rm fuzzers/locked fuzzers/*.options").succeeds();
    assert_contains(&fuzz(&workspace, "-V 1 --fail-on-fault").succeeds(), &["No faults."]);
    assert_contains(
        &workspace.command("bayzzer fuzz -o out -- fuzzers/sound").refuses(),
        &["folder of harnesses"],
    );
}

#[test]
fn time_goes_to_the_harness_with_risk_left_and_the_project_survives_a_kill() {
    let risky = "volatile static char own[64]; for (size_t at = 0; at < size; at++) own[data[at] % 64] = data[at]; peek(data, size);";
    let workspace = project(&[("idle", ""), ("risky", risky)]);
    let seconds = |status: &Value, name| harness(status, name)["seconds"].as_f64().unwrap();
    let mut fuzzer = workspace.start(&mut fuzz(&workspace, "-V 10m --afl=-G64"));
    let mut most = 0;
    fuzzer.wait_for(|status| {
        most = most.max(status["instances"].as_u64().unwrap());
        seconds(status, "idle") > 0.0 && seconds(status, "risky") > 0.5
    });
    assert_eq!(most, 1);
    fuzzer.signal(Signal::KILL);
    eventually(|| workspace.status()["instances"] == 0);
    let before = workspace.status();
    fuzz(&workspace, "-V 9").succeeds();
    let after = workspace.status();
    let [idle, risky] =
        ["idle", "risky"].map(|name| seconds(&after, name) - seconds(&before, name));
    assert!(idle > 0.0 && risky > 2.0 * idle, "{idle} {risky}");
}

/// The `afl-fuzz` processes that the launcher has, each with the cores that it may use.
fn instances_of(launcher: &Fuzzer) -> Vec<(String, String)> {
    let read = |path: String| fs::read_to_string(path).unwrap_or_default();
    let children = read(format!("/proc/{0}/task/{0}/children", launcher.id()));
    let described = children.split_whitespace().filter_map(|id| {
        let status = read(format!("/proc/{id}/status"));
        let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?;
        status.starts_with("Name:\tafl-fuzz").then(|| (id.to_owned(), cores.trim().to_owned()))
    });
    described.collect()
}

#[test]
fn a_harness_pauses_between_its_turns_and_its_clock_with_it() {
    let workspace = project(&[("one", "peek(data, size);"), ("two", "peek(data, size);")]);
    let mut fuzzer = workspace.start(fuzz(&workspace, "-V 9").env_remove("AFL_NO_AFFINITY"));
    let mut started = BTreeSet::new();
    while fuzzer.is_running() {
        started.extend(instances_of(&fuzzer).into_iter().map(|(id, _)| id));
        sleep(Duration::from_millis(50));
    }
    assert_eq!(started.len(), 2, "{}", fuzzer.log());
    let status = workspace.status();
    let [one, two] = ["one", "two"].map(|it| harness(&status, it)["seconds"].as_f64().unwrap());
    // A first turn is 1.5 s long.
    assert!(one.min(two) > 2.5, "{one} {two}");
    assert!(one + two < status["seconds"].as_f64().unwrap() + 2.0, "{status:#}");
}

#[test]
fn few_harnesses_stay_paused_and_none_keeps_a_core_or_outlives_a_killed_launcher() {
    let workspace = project(&[("0", "peek(data, size);")]);
    workspace.shell("for name in 1 2 3 4 5 6; do cp fuzzers/0 fuzzers/$name; done").succeeds();
    let mut fuzzer = workspace.start(fuzz(&workspace, "-V 21").env_remove("AFL_NO_AFFINITY"));
    let (mut most, mut last) = (0, Vec::new());
    while !workspace.path("out/6/default/bayzzer/progress.json").exists() {
        assert!(fuzzer.is_running(), "{}", fuzzer.log());
        last = instances_of(&fuzzer);
        most = most.max(last.len());
        sleep(Duration::from_millis(20));
    }
    assert_eq!(most, 5);
    let own = fs::read_to_string("/proc/self/status").unwrap();
    let unbound = last.iter().filter(|(_, cores)| own.contains(&format!("_list:\t{cores}\nMems")));
    assert!(unbound.count() >= 4, "{last:?}");
    fuzzer.signal(Signal::KILL);
    // A process that has ended, but has not been waited for, has no command.
    let is_gone = |id| fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default().is_empty();
    eventually(|| last.iter().all(|(id, _)| is_gone(id.clone())));
}

#[test]
fn a_site_that_one_harness_triggers_is_triggered_for_all() {
    let workspace = project(&[
        ("a-finder", "store(data, size);"),
        ("b-other", "if (size > 1 && data[1] < 8) store(data, size);"),
    ]);
    workspace.write("corpus/a-finder/crash", "S\x0f");
    fuzz(&workspace, "-V 6 --corpus corpus").succeeds();
    let is_it = |row: &&Value| row["line"] == 5 && row["operation"] == "store";
    assert_eq!(workspace.rank("out/b-other").iter().find(is_it).unwrap()["evidence"], true);
    assert_eq!(harness(&workspace.status(), "b-other")["faults"], 0);
}

#[test]
fn a_harness_without_seeds_gets_the_inputs_of_another_that_bring_it_edges() {
    let password = "a password that no solver finds";
    let hash =
        password.bytes().fold(0u64, |all, it| (all ^ u64::from(it)).wrapping_mul(0x100000001b3));
    let check = |then: &str| {
        format!(
            "unsigned long hash = 0;
            for (size_t at = 0; at < 31 && at < size; at++) hash = (hash ^ data[at]) * 0x100000001b3;
            if (hash == {hash}ul) {then}(data + 31, size - 31);"
        )
    };
    let workspace = project(&[("seeded", &check("peek")), ("unseeded", &check("store"))]);
    workspace.write("corpus/seeded/seed", format!("{password}S\x0f"));
    workspace.write("corpus/seeded/sound", format!("{password}PP"));
    fuzz(&workspace, "-V 6 --corpus corpus").succeeds();
    let status = workspace.status();
    assert_eq!(triggered(&status), [(5, "global-buffer-overflow".to_owned())]);
    assert_eq!(
        [&harness(&status, "seeded")["faults"], &harness(&status, "unseeded")["faults"]],
        [0, 1]
    );
    let kept = names_in(&workspace, "corpus/unseeded").into_iter();
    let mut contents =
        kept.map(|name| fs::read(workspace.path(format!("corpus/unseeded/{name}"))).unwrap());
    assert!(contents.any(|content| content.starts_with(password.as_bytes())));
}

#[test]
fn the_corpus_keeps_all_edges_and_the_users_files_and_gains_no_crash() {
    let workspace = project(&[("both", "store(data, size); peek(data, size);"), ("bare", "")]);
    let own = [
        ("mine é", "Psome long seed of the user's"),
        ("0123456789abcdef", "x"),
        ("deep/crash", "S\x0f"),
    ];
    own.iter()
        .for_each(|(name, content)| _ = workspace.write(&format!("corpus/both/{name}"), content));
    let spare =
        format!("corpus/both/{:016x}", xxhash_rust::xxh64::xxh64(b"Pa spare one of ours", 0));
    workspace.write(&spare, "Pa spare one of ours");
    fuzz(&workspace, "-V 2 -j 2 --corpus corpus").succeeds();

    own.iter().for_each(|(name, content)| {
        assert_eq!(workspace.read(&format!("corpus/both/{name}")), *content)
    });
    assert!(!workspace.path(spare).exists());
    assert_eq!(names_in(&workspace, "corpus/bare").len(), 1);
    let kept = names_in(&workspace, "corpus/both");
    assert!((4..12).contains(&kept.len()), "{kept:?}");
    let errors = fails_on_a_new_fault(
        &mut workspace.command("bayzzer replay fuzzers corpus --fail-on-fault"),
    );
    assert_contains(&errors, &["lib.c:5"]);
    fs::remove_dir_all(workspace.path("corpus/both/deep")).unwrap();
    assert_contains(
        &workspace.command("bayzzer replay fuzzers corpus").succeeds(),
        &["No faults."],
    );
    let edges = |inputs: &str| {
        workspace
            .command(&format!("afl-showmap -q -C -i {inputs} -o edges -- fuzzers/both"))
            .succeeds();
        workspace.read("edges")
    };
    assert_eq!(edges("corpus/both"), edges("out/both/default/queue"));

    let kept = names_in(&workspace, "corpus/both");
    let again = workspace.command("bayzzer corpus out -o corpus --json").json();
    assert!(items(&again).iter().all(|each| each["added"] == 0 && each["removed"] == 0), "{again}");
    assert_eq!(names_in(&workspace, "corpus/both"), kept);
}

#[test]
fn a_kept_input_loses_the_bytes_that_its_edges_do_not_need() {
    let body = "if (size > 40 && data[0] == 'L') peek(data + 1, 2);";
    let workspace = project(&[("long", body)]);
    workspace.write("seeds/long/seed", format!("LP{}", "padding ".repeat(500)));
    fuzz(&workspace, "-V 1 -i seeds").env("AFL_DISABLE_TRIM", "1").succeeds();
    let kept = workspace.command("bayzzer corpus out -o corpus --json").json();
    assert!(kept[0]["bytes"].as_u64() < Some(400), "{kept}");
    let contents = names_in(&workspace, "corpus/long")
        .into_iter()
        .map(|name| fs::read(workspace.path(format!("corpus/long/{name}"))).unwrap());
    assert!(Vec::from_iter(contents).iter().any(|it| it.starts_with(b"LP") && it.len() > 40));
}

#[test]
fn a_kept_input_does_not_owe_its_edges_to_what_an_earlier_one_left() {
    let body = "static volatile int is_open, count;
        if (size > 1 && data[0] == 'K') is_open = 1;
        if (size > 1 && is_open && data[size - 1] == 'Z') count++;";
    let workspace = project(&[("stateful", body)]);
    fuzz(&workspace, "-V 1").succeeds();
    workspace.shell("rm -r out/stateful/default/queue").succeeds();
    for (number, entry) in ["K.", "..Z", "K, some padding, and Z"].iter().enumerate() {
        workspace.write(&format!("out/stateful/default/queue/id:{number:06}"), entry);
    }
    workspace.command("bayzzer corpus out -o corpus").succeeds();
    let kept = names_in(&workspace, "corpus/stateful").into_iter();
    let kept = Vec::from_iter(kept.map(|name| workspace.read(&format!("corpus/stateful/{name}"))));
    assert!(kept.iter().any(|it| it.starts_with('K') && it.ends_with('Z')), "{kept:?}");
}

#[test]
fn coverage_needs_no_other_build_and_genhtml_reads_it() {
    let workspace =
        project(&[("one", "peek(data, size);"), ("two", "if (size < 2) store(data, size);")]);
    workspace.seed("Pabc").seed("x");
    for (out, without) in [("out", ""), ("slow", "worker")] {
        fuzz(&workspace, &format!("-i in -V 1 -o {out}"))
            .env("BAYZZER_WITHOUT", without)
            .succeeds();
        let summary =
            workspace.command(&format!("bayzzer coverage {out} --lcov all.info --json")).json();
        let lcov = workspace.read("all.info");
        let library = lcov.split("SF:").find(|record| record.contains("/lib.c\n")).unwrap();
        assert_contains(library, &["DA:4,1\n", "DA:5,0\n", "DA:9,1\n", "DA:12,0\n", "DA:16,0\n"]);
        assert_eq!(summary["covered"], lcov.matches(",1\n").count());
    }
    workspace
        .command("env")
        .arg(tool("lcov").join("genhtml"))
        .args(["-q", "-o", "pages", "all.info"])
        .succeeds();
    assert_contains(&workspace.read("pages/index.html"), &["LCOV"]);
}

#[test]
fn a_campaign_takes_the_usual_options_and_ends_when_it_is_idle() {
    let workspace = Workspace::new();
    workspace.harness("-O1", "unsigned hash = 0; for (size_t at = 0; at < size; at++) hash = hash * hash + data[at];\nif (size == 9 && hash == HASH) abort();".replace("HASH", &"open door".bytes().fold(0u32, |hash, byte| hash.wrapping_mul(hash).wrapping_add(byte.into())).to_string()).as_str());
    workspace
        .write("a/seed", "first")
        .write("b/seed", "second")
        .write("my wörds", "\"open door\"\n");
    workspace
        .write("line", "target.c:13")
        .command("bayzzer analyze target --findings line")
        .succeeds();
    let line = "bayzzer fuzz -i a -i b -o out --until-idle 3s --no-findings";
    let output =
        workspace.command(line).args(["-x", "my wörds", "--", "./target"]).output().unwrap();
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && log.lines().count() < 30, "{log}");
    let status = workspace.status();
    assert_eq!((items(&status["aborts"]).len(), items(&status["verdicts"]).len()), (1, 0));
    assert!(status["harnesses"][0]["idle_seconds"].as_f64() > Some(2.5), "{status:#}");
    assert!((0.0..1.0).contains(&status["chance_in_an_hour"].as_f64().unwrap()));
    assert!(names_in(&workspace, "out/default/queue").iter().any(|name| name.ends_with("given-1")));
    for options in ["-V 10parsecs", "-V 0", "-x gone", "--html gone/page.html", "-i gone"] {
        let output =
            workspace.command(&format!("bayzzer fuzz -o new {options} -- ./target")).output();
        assert_eq!(output.unwrap().status.code(), Some(1), "{options}");
        assert!(!workspace.path("new").exists(), "{options}");
    }
}

#[test]
fn among_thousands_of_inputs_no_fault_is_missed_or_merged() {
    let workspace = Workspace::new();
    workspace.compile(
        "-O1 -fsanitize=fuzzer",
        "volatile char sink; void *volatile kept;
        __attribute__((noinline)) void get(char *from) { sink = from[8]; }
        __attribute__((noinline)) void rare(char *from) { get(from); sink++; }
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
          char *block = malloc(*data == 'f' ? 64 : *data == 's' || *data == 'l' ? 9 : 8);
          if (*data == 'l') kept = malloc(3), kept = 0;
          if (*data == 'f') free(block);
          if (*data == 'r') rare(block); else get(block);
          free(block);
          return 0;
        }",
    );
    workspace.write("out/default/fuzzer_setup", "");
    for number in 0..1500 {
        let [sound, crash] = match number {
            700 => ["l", "r"],
            900 => ["f", "f"],
            _ => ["s", "o"],
        };
        workspace.write(&format!("corpus/{number}"), format!("{sound}{number}"));
        workspace.write(&format!("out/default/crashes/id:{number:06}"), format!("{crash}{number}"));
    }
    let counts = |folder: &str, list: &str| {
        let report = workspace.command(&format!("bayzzer replay ./target {folder} --json")).json();
        BTreeSet::from_iter(
            items(&report[list]).iter().map(|it| format!("{} {}", text(&it["kind"]), it["count"])),
        )
    };
    assert_eq!(Vec::from_iter(counts("corpus", "faults")), ["heap-use-after-free 1"]);
    assert_eq!(counts("corpus", "leaks").len(), 1);
    let all = ["heap-buffer-overflow 1", "heap-buffer-overflow 1498", "heap-use-after-free 1"];
    assert_eq!(Vec::from_iter(counts("out", "faults")), all);
}

#[test]
fn where_leaks_cannot_be_checked_a_corpus_still_runs_in_few_processes_and_shows_its_crash() {
    let workspace = project(&[("traced", "store(data, size);")]);
    (0..300)
        .for_each(|number| _ = workspace.write(&format!("corpus/{number}"), format!("{number}")));
    workspace.write("corpus/crash", "S\x0f and longer than the others");
    let replay = "strace -f -e trace=execve -o calls bayzzer replay fuzzers/traced corpus";
    assert_contains(
        &workspace.command(replay).succeeds(),
        &["lib.c:5", "LeakSanitizer cannot work"],
    );
    let runs = workspace.read("calls").lines().filter(|it| it.contains("/traced\", [")).count();
    assert!((2..60).contains(&runs), "{runs}");
}
