//! The SVF back end, and what happens when SVF goes wrong.

use crate::support::*;

fn chosen(workspace: &Workspace, script: &str) -> (String, String) {
    let output =
        workspace.shell(&format!("{script} bayzzer analyze target --json")).output().unwrap();
    let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    (summary["value_flow"].as_str().unwrap().to_owned(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn svf_finds_ten_flows_and_no_unrelated_one() {
    crate::analysis::finds_the_flows(Workspace::new(), "svf");
}

#[test]
fn a_pointer_that_is_held_across_its_objects_release_ranks_first() {
    let workspace = Workspace::new();
    workspace.build("stale.c", "-O1").command("bayzzer analyze target --value-flow svf").succeeds();
    let stores = workspace.rank("target").into_iter().filter(|site| site["operation"] == "store");
    let ranked = Vec::from_iter(stores.map(|site| {
        (site["line"].as_u64().unwrap(), items(&site["traits"]).contains(&"stale".into()))
    }));
    for (line, why) in marks("stale.c", "stale") {
        assert!(ranked[..2].contains(&(line, true)), "{why}: {ranked:?}");
    }
    for (line, why) in marks("stale.c", "sound") {
        assert!(ranked.contains(&(line, false)), "{why}: {ranked:?}");
    }
}

#[test]
fn paths_through_a_stale_site_are_varied_once_svf_has_finished_beside_the_campaign() {
    let source = "static char *items; static size_t room = 8;
        __attribute__((noinline)) static void grow(char wish) {
          if (wish == 'g' && getenv(\"NEVER\")) items = realloc(items, room *= 2);
        }
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
          char *held = items = malloc(room = 8);
          for (size_t at = 1; at < size && at < 4; at++) grow(data[at]);
          if (*data == 'u') *(volatile char *)held = 1;
          return free(items), 0;
        }";
    let workspace = Workspace::new();
    workspace.compile("-O1 -fsanitize=fuzzer -fno-builtin", source);
    workspace.seed("uabc");
    let is_varied = |status: &serde_json::Value| {
        status["by_task"]["varying"]["executions"].as_u64() > Some(100)
    };
    assert_eq!(workspace.fuzz_until("-t 2000 -- ./target", is_varied)["value_flow"], "svf");
}

#[test]
fn svf_is_repeatable_and_gives_the_same_sites() {
    let workspace = Workspace::new();
    workspace
        .shell("bayzzer-c++ -O1 -fsanitize=fuzzer \"$PROGRAMS\"/cxx/*.cpp -o target")
        .succeeds();
    let script = "for run in 1 2 3 4 5; do
            bayzzer analyze target --value-flow svf --emit-facts svf$run; cp target.bayzzer svf$run; diff -r svf1 svf$run
        done
        bayzzer analyze target --value-flow builtin --emit-facts builtin
        diff <(cut -f2 svf1/Memory.facts | sort -u) <(cut -f2 builtin/Memory.facts | sort -u)
        cmp -s svf1/Flow.facts builtin/Flow.facts || echo different";
    assert_contains(&workspace.shell(script).succeeds(), &["different"]);
}

#[test]
fn auto_says_which_back_end_and_why() {
    let workspace = Workspace::new();
    workspace.build("flows.c", "-O1");
    let (back_end, said) = chosen(&workspace, "");
    assert_eq!(back_end, "svf");
    assert_contains(&said, &["using SVF"]);

    // A copy of the installation, in which a stand-in takes SVF's place.
    workspace.shell(&format!("cp -r '{}' prefix", workspace.toolchain.prefix.display())).succeeds();
    let copy = "PATH=$PWD/prefix/bin:$PATH BAYZZER_SVF_SECONDS=2";
    for (stand_in, cause) in [
        ("kill -SEGV $$", "SVF failed (signal: 11"),
        ("echo cannot read this; exit 1", "cannot read this"),
        ("exec sleep 100", "SVF did not finish in 2 s"),
        ("echo std::bad_alloc; kill -ABRT $$", "SVF needs more than"),
    ] {
        workspace.write(
            "prefix/lib/bayzzer/svf/ld-linux-x86-64.so.2",
            format!("#!/bin/sh\n{stand_in}\n"),
        );
        let (back_end, said) = chosen(&workspace, copy);
        assert_eq!(back_end, "builtin");
        assert_contains(&said, &["using the built-in value flow, because", cause]);
        assert_contains(
            &workspace.shell(&format!("{copy} bayzzer analyze target --value-flow svf")).refuses(),
            &[cause],
        );
    }
    let (back_end, said) = chosen(&workspace, &format!("rm -r prefix/lib/bayzzer/svf; {copy}"));
    assert_eq!(back_end, "builtin");
    assert_contains(&said, &["SVF is not installed"]);
}
