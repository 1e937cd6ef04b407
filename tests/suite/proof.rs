//! A pass needs proof, and so does a fix.

use crate::support::*;
use serde_json::json;

const OVERFLOW: &str = "{ volatile char *volatile p = malloc(4); p[4] = 1; }";

fn gate(workspace: &Workspace, rest: &str) -> std::process::Command {
    workspace.command(&format!("bayzzer replay --fail-on-fault {rest}"))
}

#[test]
fn an_input_that_the_program_does_not_take_is_not_checked() {
    let workspace = Workspace::new();
    let refusing = "int main(int count, char **words) {
          if (!getenv(\"APP_HOME\")) return fputs(\"no home\\n\", stderr), atoi(getenv(\"CODE\"));
          if (getenv(\"LOCKED\")) abort();
          struct stat file;
          if (stat(words[1], &file) || file.st_size < 2) return 1;
          return *(char *)mmap(0, 1, PROT_READ, MAP_PRIVATE, open(words[1], O_RDONLY), 0) != 'o';
        }";
    workspace.compile("-O1", refusing).seed("x").seed("no").seed("ok");
    for code in ["0", "1"] {
        let said = gate(&workspace, "./target in").env("CODE", code).refuses();
        assert_contains(&said, &["could not check 3", "before it read its input", "no home"]);
    }
    let at_home = || {
        let mut command = gate(&workspace, "./target in");
        command.env("APP_HOME", ".");
        command
    };
    assert_contains(&at_home().env("LOCKED", "1").refuses(), &["failed before it read"]);
    // It refuses the first by its size, and maps the others.
    assert_contains(&at_home().succeeds(), &["No faults."]);
    let limited = "ulimit -v 4000000; APP_HOME=. bayzzer replay ./target in";
    assert_contains(&workspace.shell(limited).refuses(), &["could not check", "failed"]);
}

#[test]
fn a_program_without_asans_checks_passes_no_gate() {
    let workspace = Workspace::new();
    workspace.harness("-O1 -fno-sanitize=all", &format!("if (*data == 'x') {OVERFLOW}")).seed("x");
    fails_on_a_new_fault(&mut gate(&workspace, "./target in"));
    for build in [
        "bayzzer-cc -fsanitize=fuzzer -fno-sanitize=address target.c -o target",
        "bayzzer-cc -fno-sanitize=address -c target.c; bayzzer-cc -fsanitize=fuzzer target.o -o target",
    ] {
        workspace.shell(build).succeeds();
        assert_contains(&gate(&workspace, "./target in").refuses(), &["without AddressSanitizer"]);
    }
}

#[test]
fn a_harness_gets_every_input_whole_and_with_its_flags_and_options() {
    let workspace = Workspace::new();
    let source = format!(
        "static int strict;
        int LLVMFuzzerInitialize(int *count, char ***words) {{
          for (int at = 1; at + 1 < *count; at++) strict |= !strcmp((*words)[at], \"-level\") && atoi((*words)[at + 1]);
          return 0;
        }}
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {{
          if (size == 0 || size > 2000000 || strict || getenv(\"EXTRAS\")) {OVERFLOW}
          return 0;
        }}"
    );
    workspace.compile("-O1 -fsanitize=fuzzer -fvisibility=hidden", &source);
    workspace.write("empty", "").write("large", vec![0; 2_000_001]).write("sound", "x");
    gate(&workspace, "./target sound").succeeds();
    for rest in ["empty", "large", "sound -- -level 2"] {
        let report = workspace.command(&format!("bayzzer replay --json ./target {rest}")).json();
        let shown = stderr_of(&mut workspace.shell(text(&report["faults"][0]["command"])));
        assert_contains(&shown, &["heap-buffer-overflow"]);
    }
    workspace.write("target.options", "[env]\nEXTRAS = 1\n");
    fails_on_a_new_fault(&mut gate(&workspace, "./target sound"));

    workspace.shell("AFL_USE_ASAN=1 afl-clang-fast -fsanitize=fuzzer target.c -o plain").succeeds();
    assert_contains(&gate(&workspace, "./plain empty").refuses(), &["no empty input"]);
}

#[test]
fn a_corpus_is_replayed_whole_in_few_processes_with_or_without_our_run_time() {
    let workspace = Workspace::new();
    let source = "static FILE *seen;
        int LLVMFuzzerInitialize(int *count, char ***words) {
          return fprintf(seen = fopen(\"seen\", \"a\"), \"start %d\\n\", *count) < 0;
        }
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
          return fprintf(seen, \"%.*s\\n\", (int)size, data) + data[size - (*data != '!')] < 0;
        }";
    workspace.compile("-O1 -fsanitize=fuzzer", source);
    workspace.shell("AFL_USE_ASAN=1 afl-clang-fast -fsanitize=fuzzer target.c -o plain").succeeds();
    let inputs = Vec::from_iter((1..400).map(|number| format!("{number},").repeat(number % 7 + 1)));
    inputs.iter().for_each(|input| _ = workspace.seed(input));
    for (program, has_a_file_for_each) in [("./target", false), ("./plain", true)] {
        workspace.write("seen", "");
        gate(&workspace, &format!("{program} in")).succeeds();
        let seen = std::fs::read_to_string(workspace.path("seen")).unwrap();
        let (starts, lines): (Vec<_>, Vec<_>) =
            seen.lines().partition(|it| it.starts_with("start"));
        assert!(inputs.iter().all(|input| lines.contains(&&input[..])), "{program}");
        assert!(starts.len() < inputs.len() / 4, "{starts:?}");
        assert_eq!(starts.iter().any(|&start| start != "start 2"), has_a_file_for_each);
    }
    workspace.seed("!overrun");
    let report = workspace.command("bayzzer replay ./target in --json").json();
    assert_eq!(report["faults"][0]["kind"], "heap-buffer-overflow");
}

/// Returns the report on 400 inputs and the `odd` ones, and the processes that it took.
fn searched(body: &str, odd: &[&str]) -> (serde_json::Value, usize) {
    let workspace = Workspace::new();
    let source = format!(
        "static FILE *seen;
        void *volatile block;
        int LLVMFuzzerInitialize(int *count, char ***words) {{
          return fputs(\"start\\n\", seen = fopen(\"seen\", \"a\")) < 0 || fflush(seen);
        }}
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {{
          if (size) {{ {body} }}
          return fprintf(seen, \"%.*s\\n\", (int)size, data) < 0;
        }}"
    );
    workspace.compile("-O1 -fsanitize=fuzzer", &source);
    let sound = Vec::from_iter((100..500).map(|number| number.to_string()));
    sound
        .iter()
        .map(String::as_str)
        .chain(odd.iter().copied())
        .for_each(|it| _ = workspace.seed(it));
    let report = workspace.command("bayzzer replay ./target in --json").json();
    let seen = workspace.read("seen");
    assert!(sound.iter().all(|input| seen.lines().any(|line| line == input)));
    (report, seen.matches("start").count())
}

#[test]
fn a_sound_corpus_takes_one_process_and_a_slow_one_loses_no_input() {
    assert_eq!(searched("", &[]).1, 1);
    let (report, processes) = searched("usleep(4000);", &[]);
    assert!(report["faults"] == serde_json::json!([]) && processes > 4, "{processes} {report:#}");
}

#[test]
fn a_fault_among_many_inputs_takes_few_processes_and_fewest_if_it_ends_one() {
    let body = "if (*data == '!') block = (void *)(long)data[size];
        if (*data == '?') free(block = malloc(3ul << 30));
        if (*data == '&' && (fflush(seen), !fork())) _exit(data[size]);
        wait(NULL);";
    for (odd, list, most) in [("!!!", "faults", 7), ("???", "memory", 7), ("&&&", "faults", 30)] {
        let (report, processes) = searched(body, &[odd]);
        assert_eq!(report[list].as_array().unwrap().len(), 1, "{report:#}");
        assert!(processes <= most, "{odd} took {processes}");
    }
}

#[test]
fn a_replay_sees_what_the_fuzzer_cannot_and_the_gate_replays_the_queue() {
    let workspace = Workspace::new();
    let source = format!(
        "char *volatile kept; volatile int big = 2147483647;
        __attribute__((noinline)) static void keep(char c) {{ char local[16] = {{c}}; kept = local; }}
        static void hide(int number) {{ _exit(0); }}
        int main(void) {{
          const int c = getchar();
          signal(SIGSEGV, hide), signal(SIGABRT, hide);
          if (c == 'r') keep(c), kept[1] = 1;
          if (c == 'c' && !fork()) {{ usleep(100000); {OVERFLOW} }}
          if (c == 'w') *(volatile char *)0x123400000000 = 1;
          if (c == 'a') abort();
          if (c == 'u') big++;
          return 0;
        }}"
    );
    workspace.compile("-O1 -fsanitize=signed-integer-overflow", &source).seed("x");
    workspace.command("bayzzer fuzz -i in -o out --afl=-E1 --afl=-t2000 -- ./target").succeeds();
    workspace
        .shell("rm -f out/default/{queue,crashes}/id* out/default/bayzzer/triggers/*")
        .succeeds();
    for (input, kind) in [
        ("r", "stack-use-after-return"),
        ("c", "heap-buffer-overflow"),
        ("w", "SEGV"),
        ("a", "abort"),
        ("u", "signed-integer-overflow"),
    ] {
        workspace.write("out/default/queue/id:000001,op:havoc", input);
        let mut report = workspace.command("bayzzer report out --quick --fail-on-fault");
        assert_contains(&fails_on_a_new_fault(&mut report), &[kind]);
    }
    let mut hiding = gate(&workspace, "./target c");
    workspace.write("c", "c");
    fails_on_a_new_fault(hiding.env("ASAN_OPTIONS", "poison_heap=0"));
}

#[test]
fn a_handler_that_mends_its_fault_hides_none() {
    let workspace = Workspace::new();
    let source = format!(
        "static char *page;
        static void open_page(int number) {{ mprotect(page, 4096, PROT_READ | PROT_WRITE); }}
        int main(void) {{
          const int c = getchar();
          page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          signal(SIGSEGV, open_page);
          *(volatile char *)page = 1;
          if (c == 'x') {OVERFLOW}
          return 0;
        }}"
    );
    workspace.compile("-O1", &source).write("sound", "s").write("faulty", "x");
    gate(&workspace, "./target sound").succeeds();
    assert_contains(
        &fails_on_a_new_fault(&mut gate(&workspace, "./target faulty")),
        &["heap-buffer"],
    );
}

#[test]
fn replays_do_not_share_a_lock_a_process_or_their_time_with_the_start() {
    let workspace = Workspace::new();
    let source = "void *volatile kept;
        int LLVMFuzzerInitialize(int *count, char ***words) {
          if (flock(open(\"lock\", O_CREAT | O_RDWR, 0600), LOCK_EX | LOCK_NB)) abort();
          return usleep(getenv(\"SLOW\") ? 1500000 : 50000);
        }
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
          if (*data == 'e') _exit(0);
          for (int round = 0; *data == 'l' && round < 8; round++) kept = malloc(8), kept = 0;
          return 0;
        }";
    workspace.compile("-O1 -fsanitize=fuzzer", source).seed("a").seed("l").seed("e").seed("b");
    let report = workspace.command("bayzzer replay ./target in --json").json();
    assert_eq!((items(&report["leaks"]).len(), &report["faults"]), (1, &json!([])));
    let mut slow = gate(&workspace, "./target in/000 --timeout 1 --fail-on hangs");
    assert_contains(&slow.env("SLOW", "1").succeeds(), &["No faults."]);
}

#[test]
fn only_the_same_program_can_have_fixed_a_fault() {
    let workspace = Workspace::new();
    workspace.harness("-O1", &format!("if (*data != 'A') {OVERFLOW}")).seed("A");
    workspace.fuzz_until("-t 2000 -- ./target", |status| confirmed(status, 1));
    let script = "echo 'int LLVMFuzzerTestOneInput(char *d, long n) { return 0; }' >other.c
        bayzzer-cc -fsanitize=fuzzer other.c -o other";
    workspace.shell(script).succeeds();
    let fuzz = |target| workspace.command(&format!("bayzzer fuzz -i in -o out -V 1 -- {target}"));
    assert_contains(&fuzz("./other").refuses(), &["faults of another program"]);
    workspace.shell("cp other target").succeeds();
    assert_contains(&fuzz("./target").refuses(), &["faults of another program"]);
    fails_on_a_new_fault(&mut workspace.command("bayzzer report out --fail-on-fault"));

    workspace.harness("-O1", "");
    assert_contains(&fuzz("./target -a -b").refuses(), &["other arguments"]);
    assert_contains(
        &workspace.command("bayzzer report out --fail-on-fault").succeeds(),
        &["No faults."],
    );
}

#[test]
fn a_crash_that_comes_by_chance_is_shrunk_and_is_not_fixed_by_chance() {
    let workspace = Workspace::new();
    let flaky = |one_in: u32| {
        format!(
            "if (!memchr(data, '!', size)) return 0;
            const int tally = open(\"tally\", O_WRONLY | O_APPEND | O_CREAT, 0600);
            if (write(tally, \"x\", 1) && lseek(tally, 0, SEEK_CUR) % {one_in} == 0) abort();
            close(tally);"
        )
    };
    workspace.harness("-O1", &flaky(3)).seed("x").write("crash", "some words! and more");
    workspace.command("bayzzer minimize ./target crash -o small").succeeds();
    assert_eq!(workspace.read("small"), "!");

    let fuzz = "BAYZZER_INSPECT=no bayzzer fuzz -i in -o out --afl=-E1 -- ./target
        rm -f tally out/default/{queue,crashes}/id*; cp crash out/default/crashes/id:000000";
    workspace.shell(fuzz).succeeds();
    let gate = || workspace.command("bayzzer report out --fail-on-fault");
    fails_on_a_new_fault(&mut gate());
    workspace.harness("-O1", &flaky(1000));
    assert_contains(&gate().refuses(), &["neither crash nor are shown to be fixed"]);
}
