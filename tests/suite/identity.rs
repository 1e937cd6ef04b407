//! `--known` accepts the fault that it names, wherever that is met, and no other.

use crate::support::*;
use serde_json::Value;

/// Each input has a fault of its own, and is known only by its own report.
#[track_caller]
fn assert_apart(workspace: &Workspace, inputs: &[&str], options: &str) -> Value {
    inputs.iter().for_each(|input| _ = workspace.write(&format!("in/{input}"), input));
    let replay = |rest: String| {
        workspace.command(&format!("bayzzer replay ./target --json {options} {rest}")).json()
    };
    replay(format!("in/{} --sarif known.sarif", inputs[0]));
    let report = replay("in --known known.sarif".into());
    let faults: Vec<_> = ["faults", "hangs"].iter().flat_map(|list| items(&report[list])).collect();
    let known = faults.iter().filter(|fault| fault["known"] == true);
    let known: Vec<_> =
        known.map(|fault| text(&fault["input"]).rsplit('/').next().unwrap()).collect();
    assert_eq!((faults.len(), known), (inputs.len(), vec![inputs[0]]), "{report:#}");
    report
}

#[test]
fn twin_lines_and_calls_of_one_helper_are_faults_of_their_own() {
    let workspace = Workspace::new();
    let source = "#define STEP __attribute__((noinline)) static void
        STEP halt(void) { abort(); }
        STEP flush(void) { halt(); }
        STEP tell(void) { flush(); }
        STEP die(void) { tell(); }
        STEP check(int holds) { if (!holds) die(); }
        int LLVMFuzzerTestOneInput(const char *data, size_t size) {
          volatile char *p = malloc(4);
          check(*data != 'a');
          check(*data != 'b');
          if (*data == 'c')
            p[4] = 0;
          if (*data == 'd')
            p[4] = 0;
          free((void *)p);
          return 0;
        }";
    workspace.compile("-O0 -fsanitize=fuzzer", source);
    assert_apart(&workspace, &["a", "b", "c", "d"], "");
    // With the same text written later, with other line ends, and with no source at all.
    for edit in ["touch -d tomorrow target.c", "sed -i 's/$/\\r/' target.c", "rm target.c"] {
        workspace.shell(edit).succeeds();
        assert_apart(&workspace, &["c", "a", "b", "d"], "");
    }
}

#[test]
fn an_exception_is_where_it_was_thrown_although_noexcept_has_unwound_that() {
    let workspace = Workspace::new();
    let source = "#include <stdexcept>
        __attribute__((noinline)) static void first() { throw std::length_error(\"bad\"); }
        __attribute__((noinline)) static void second() { throw std::length_error(\"bad\"); }
        __attribute__((noinline)) static void decode(char c) noexcept { (c == 'a' ? first : second)(); }
        extern \"C\" int LLVMFuzzerTestOneInput(const char *data, size_t) { decode(*data); return 0; }";
    workspace
        .write("target.cc", source)
        .command("bayzzer-c++ -O1 -fsanitize=fuzzer target.cc -o target")
        .succeeds();
    assert_eq!(assert_apart(&workspace, &["a", "b"], "")["faults"][0]["function"], "first()");
}

#[test]
fn a_hang_is_in_the_thread_or_the_child_that_spins() {
    let workspace = Workspace::new();
    let source = "volatile int x;
        static void *lex(void *unused) { for (;;) x++; }
        static void *parse(void *unused) { for (;;) x--; }
        static void work(void) { for (;;) x ^= 1; }
        int main(void) {
          const int c = getchar();
          pthread_t thread;
          if (c == 'w') return fork() ? wait(0) : (work(), 0);
          pthread_create(&thread, 0, c == 'l' ? lex : parse, 0);
          return pthread_join(thread, 0);
        }";
    let report =
        assert_apart(workspace.compile("-O0", source), &["l", "p", "w"], "--timeout 1 -j 2");
    let functions: Vec<_> =
        items(&report["hangs"]).iter().map(|hang| text(&hang["function"])).collect();
    assert_eq!(functions, ["lex", "parse", "work"]);
}

#[test]
fn a_librarys_fault_is_the_same_in_every_harness_and_build() {
    let workspace = Workspace::new();
    workspace.write("lib.cc", "namespace lib { static inline void put(volatile char *p, int at) { p[at] = 1; } }
        extern \"C\" void parse(const char *data) { char *p = new char[4]; lib::put(p, *data & 7); delete[] p; }");
    workspace.write("one.c", "void parse(const char *);\nint LLVMFuzzerTestOneInput(char *d, long n) { parse(d); return 0; }");
    workspace
        .write(
            "two.c",
            "void parse(const char *);\nstatic void run(char *text) { parse(text); }
        int LLVMFuzzerTestOneInput(char *data, long size) { run(data); return 0; }",
        )
        .seed("4");
    let script = "build() { bayzzer-cc -c $1.c $2; bayzzer-c++ -c lib.cc $2; bayzzer-c++ -fsanitize=fuzzer $1.o lib.o -o target; rm -f *.dwo; }
        build one '-O0 -g'; bayzzer replay ./target in --sarif known.sarif
        for flags in -O0 '-O1 -g -gsplit-dwarf' -O1; do
          sed -i '1i // a line more' lib.cc; build two \"$flags\"
          bayzzer replay ./target in --fail-on-fault --known known.sarif | grep ', known)'
        done";
    workspace.shell(script).succeeds();
}

#[test]
fn a_fault_has_its_true_kind_line_and_severity() {
    let workspace = Workspace::new();
    let body = "char *copy = malloc(4); memcpy(copy, \"abcd\", 4); *copy = *data;
        volatile int sink = size > 1 && !memcmp(copy, \"abcdefgh\", 8);
        if (*data == 'o') sink = data[size];
        if (*data == 'n') sink = *(volatile char *)(size - 1);
        if (*data == 'w') *(volatile char *)(size << 44) = 1;
        free(copy);";
    workspace.harness("-O1", body).write("a", "aa").write("o", "o").write("n", "n").write("w", "w");
    let fault = |input: &str| {
        let line = format!("bayzzer replay ./target {input} --json --sarif log");
        let fault = workspace.command(&line).json()["faults"][0].take();
        let log: Value = serde_json::from_str(&workspace.read("log")).unwrap();
        (
            fault,
            text(&log["runs"][0]["tool"]["driver"]["rules"][0]["properties"]["security-severity"])
                .to_owned(),
        )
    };
    let past_the_input = fault("o").0;
    assert_eq!(past_the_input["kind"], "heap-buffer-overflow");
    assert_contains(text(&past_the_input["detail"]), &["past the end of the input"]);
    assert_eq!([fault("n").1, fault("w").1], ["5.0", "8.0"]);
    let comparison = past_the_input["line"].as_u64().unwrap() - 1;
    workspace
        .shell("AFL_LLVM_LAF_ALL=1 bayzzer-cc -fsanitize=fuzzer target.c -o target")
        .succeeds();
    assert_eq!(fault("a").0["line"], comparison);
}
