//! No work is lost, and a command that is refused has touched nothing.

use crate::support::*;
use rustix::process::{Pid, Signal, kill_process};

const FAULTY: &str = "if (*data != 'A') { volatile char *volatile p = malloc(4); p[4] = 1; }";

#[test]
fn a_report_is_replaced_whole_or_not_at_all_and_its_faults_are_printed() {
    let workspace = Workspace::new();
    let large = format!("{FAULTY}\n// {}", "x".repeat(3 << 20));
    workspace.harness("-O1", &large).seed("B").write("real", "old");
    let script = "ln -s real link; chmod 600 real; trap '' XFSZ
        (ulimit -f 2048; bayzzer replay ./target in --html link || true) 2>&1 | cat; cat real";
    let printed = workspace.shell(script).succeeds();
    assert_contains(&printed, &["heap-buffer-overflow", "cannot write link"]);
    assert!(printed.ends_with("old"), "{printed}");
    let script = "bayzzer replay ./target in --html link >/dev/null; stat -c %a real; grep -c doctype -i real";
    assert_eq!(workspace.shell(script).succeeds(), "600\n1\n");
}

#[test]
fn any_folders_name_works_in_campaigns_reports_and_their_commands() {
    let workspace = Workspace::new();
    workspace.harness("-O1", FAULTY).seed("A");
    let script = r#"name=$'caf\351\t"it\'s"'; mkdir "$name"; mv in target.c "$name"; cd "$name"; export TMPDIR=$PWD/../tmp\"
        mkdir "$TMPDIR"; bayzzer-cc -O1 -fsanitize=fuzzer target.c -o target; printf B >in/b
        bayzzer fuzz -i in -o out -V 1 --afl=-t2000 -- ./target >/dev/null
        bayzzer report out --sarif log --json >report; bayzzer report out --known log --fail-on-fault >/dev/null
        grep -q volatile out/report.html
        command=$(bayzzer status out | grep -m1 ASAN_OPTIONS); cd /; bash -c "$command" 2>&1 | grep -c SUMMARY >&2
        cat "$OLDPWD/report""#;
    let fault = &workspace.shell(script).json()["faults"][0];
    assert!(fault["replayed"] == true && fault["frames"][0]["line"].is_u64(), "{fault:#}");
}

#[test]
fn a_campaign_resumes_after_a_full_disk_and_a_rebuilt_library() {
    let workspace = Workspace::new();
    let script = r#"library() {
          { echo 'volatile int seen[200]; void parse(const char *d) {'
            for i in $(seq $1); do echo "if (*d == $i) seen[$i]++;"; done; echo '}'; } >parse.c
          bayzzer-cc -O0 -fPIC -shared parse.c -o libparse.so
        }
        fuzz() { bayzzer fuzz -i in -o out -V 1 -- ./target; }
        echo 'void parse(char *); int LLVMFuzzerTestOneInput(char *d, long n) { parse(d); return 0; }' >target.c
        library 2; bayzzer-cc -fsanitize=fuzzer target.c ./libparse.so -o target; fuzz
        library 100; fuzz
        truncate -s 20 out/default/{fuzzer_stats,fastresume.bin}; fuzz"#;
    workspace.seed("A").shell(script).succeeds();
}

fn descendants(parent: u32) -> Vec<u32> {
    children(parent)
        .into_iter()
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

#[test]
fn a_second_campaign_is_refused_untouched_and_a_warning_to_all_ends_the_first_well() {
    let workspace = Workspace::new();
    workspace.harness("-O1", "static volatile char table[8];\ntable[*data & 7] = 1;").seed("A");
    workspace.write("list", format!("target.c:{}", workspace.read("target.c").lines().count() - 2));
    // Otherwise SVF's result would replace the analysis at some moment of the first campaign.
    workspace.command("bayzzer analyze target").succeeds();
    let (before, logs) =
        (workspace.read("target.bayzzer"), ["out/default.log", "out/secondary-1.log"]);
    for signal in [Signal::USR1, Signal::USR2] {
        let mut fuzzer = workspace.start(
            &mut workspace.command("bayzzer fuzz -j 2 -i in -o out --afl=-t2000 -- ./target"),
        );
        let says = |log, words| workspace.path(log).exists() && workspace.read(log).contains(words);
        fuzzer.wait_until(|| logs.iter().all(|log| says(log, "All set")));
        let mut second =
            workspace.command("bayzzer fuzz -j 2 -i in -o out --findings list -- ./target");
        assert_contains(&second.refuses(), &["in use"]);
        assert!(before == workspace.read("target.bayzzer"));
        assert!(logs.iter().all(|log| says(log, "All set")));

        for id in descendants(fuzzer.id()) {
            let _ = kill_process(Pid::from_raw(id as i32).unwrap(), signal);
        }
        assert!(fuzzer.signal(signal), "{}", fuzzer.log());
        assert_contains(&fuzzer.log(), &["No faults so far."]);
        for log in logs {
            assert_contains(&workspace.read(log), &["done here"]);
            std::fs::remove_file(workspace.path(log)).unwrap();
        }
    }
    workspace.command("bayzzer fuzz -i missing -o fresh -- ./target").refuses();
    assert!(!workspace.path("fresh").exists());
}
