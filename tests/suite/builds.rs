//! Builds of the kinds that break compiler wrappers.

use crate::support::*;
use serde_json::Value;

const LOOK_UP: &str = "char NAME(const char *bytes) { return bytes[1]; }\n";
const MAIN: &str = "char one(const char *), two(const char *);\nint main(void) { return one(\"a\") + two(\"b\"); }\n";

/// `one.c`, `two.c` and `main.c`. The first two have one site each.
fn sources() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .write("one.c", LOOK_UP.replace("NAME", "one"))
        .write("two.c", LOOK_UP.replace("NAME", "two"));
    workspace.write("main.c", MAIN);
    workspace
}

fn functions(rows: &[Value]) -> Vec<&str> {
    let mut names: Vec<_> = rows.iter().map(|row| row["function"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

/// The script must say nothing on stderr, and leave a working `./target` with both sites.
#[track_caller]
fn builds(workspace: &Workspace, script: &str) {
    let output = workspace.shell(&format!("rm -f target*; {script}; ./target")).output().unwrap();
    assert_eq!(
        (output.status.code(), &*String::from_utf8_lossy(&output.stderr)),
        (Some(0), ""),
        "{script}"
    );
    let rows = workspace.rank("target");
    assert_eq!(functions(&rows), ["one", "two"], "{script}");
    assert!(
        rows.iter().all(|row| row["line"] == 1 && row["probability"].as_f64() > Some(0.0)),
        "{script}"
    );
}

#[test]
fn ways_to_name_inputs() {
    let workspace = sources();
    workspace
        .write("with space.rsp", "-c 'one.c'\r\n-o \"o ne.o\"\r\n")
        .write("outer.rsp", "@link.rsp -o target");
    workspace.write("link.rsp", "\"o ne.o\" two.c main.c");
    workspace
        .write("plain.s", ".section .note.GNU-stack,\"\",%progbits\n")
        .write("macro.S", "#include \"plain.s\"\n");
    builds(&workspace, "bayzzer-cc '@with space.rsp'; bayzzer-cc @outer.rsp");
    builds(
        &workspace,
        "bayzzer-cc -Werror -c plain.s macro.S; bayzzer-cc one.c two.c main.c plain.o macro.S -o target",
    );
    builds(
        &workspace,
        "bayzzer-cc -x c -c - -o one.o <one.c; bayzzer-cc one.o two.c -x c - -o target <main.c",
    );
}

#[test]
fn steps_that_stop_early() {
    let workspace = sources();
    builds(
        &workspace,
        "bayzzer-cc -E one.c >one.i; bayzzer-cc -S two.c; bayzzer-cc one.i two.s main.c -o target",
    );
    builds(
        &workspace,
        "bayzzer-cc -c -MD -save-temps one.c 2>log; test -s one.d; bayzzer-cc one.o two.c main.c -o target",
    );
    assert_eq!(workspace.command("bayzzer-cc -MM one.c").succeeds(), "one.o: one.c\n");
    workspace.write("common.h", "typedef char byte;\n");
    builds(
        &workspace,
        "bayzzer-cc -x c-header common.h -o common.pch; bayzzer-cc -include-pch common.pch one.c two.c main.c -o target",
    );
}

#[test]
fn linkers_and_their_options() {
    let workspace = sources();
    builds(
        &workspace,
        "bayzzer-cc -nodefaultlibs one.c two.c main.c -lm -lc -lgcc_s -lresolv -o target",
    );
    workspace.write("unused.c", LOOK_UP.replace("NAME", "unused"));
    tool("build-tools");
    for linker in ["bfd", "gold", "lld"] {
        let flags = format!("-fuse-ld={linker} -ffunction-sections -Wl,--gc-sections");
        // Only lld sees that AFL++'s own sections do not keep a function alive. And gold warns about
        // ASan's symbols, as it does under afl-clang-fast.
        let unused = if linker == "lld" { "unused.c" } else { "" };
        builds(
            &workspace,
            &format!(
                "bayzzer-cc {flags} -fvisibility=hidden one.c two.c {unused} main.c -o target -s 2>log"
            ),
        );
    }
    builds(
        &workspace,
        "bayzzer-cc -c one.c two.c unused.c; ar rcs all.a one.o two.o unused.o; bayzzer-cc main.c all.a -o target",
    );
    builds(&workspace, "ld -r one.o two.o -o both.o; bayzzer-cc main.c both.o -o target");
    builds(
        &workspace,
        "bayzzer-cc -shared -fPIC -Wl,--no-undefined one.c two.c -o libboth.so; bayzzer-cc main.c ./libboth.so -o target",
    );
    for flags in [
        "-flto",
        "-flto=thin",
        "-g0",
        "-no-pie -fno-pic",
        "-O2 -D_FORTIFY_SOURCE=2",
        "-fsanitize=undefined -fno-sanitize=pointer-overflow",
    ] {
        builds(
            &workspace,
            &format!(
                "bayzzer-cc {flags} -c one.c two.c main.c; bayzzer-cc {flags} one.o two.o main.o -o target"
            ),
        );
    }
    builds(
        &workspace,
        "export CCACHE_DIR=$PWD/cache; for turn in 1 2; do ccache bayzzer-cc -c one.c; done; bayzzer-cc one.o two.c main.c -o target",
    );
}

#[test]
fn parallel_make_with_namesakes_and_one_file_compiled_twice() {
    let workspace = sources();
    let source = "static __attribute__((noinline)) char get(const char *bytes) { return bytes[AT]; }\nchar NAME(const char *bytes) { return get(bytes); }\n";
    workspace.write("a/util.c", source).write("b/util.c", source);
    let makefile = "target: main.o 1.o 2.o 3.o\n\t$(CC) $^ -o $@\n\
        1.o:\n\t$(CC) -c a/util.c -DNAME=one -DAT=1 -o $@\n\
        2.o:\n\t$(CC) -c a/util.c -DNAME=two -DAT=2 -o $@\n\
        3.o:\n\t$(CC) -c b/util.c -DNAME=three -DAT=3 -o $@\n";
    workspace
        .write("Makefile", makefile)
        .shell("make -j8 'CC=bayzzer-cc -O0'; rm -r a b *.o *.c")
        .succeeds();
    let rows = workspace.rank("target");
    assert_eq!(functions(&rows), ["get"; 3]);
    assert_eq!(
        rows.iter().filter(|row| row["file"].as_str().unwrap().ends_with("/a/util.c")).count(),
        2
    );
}

#[test]
fn the_gnu_assembler() {
    let workspace = sources();
    builds(&workspace, "bayzzer-cc -fno-integrated-as -O1 one.c two.c main.c -o target");
    let script = "bayzzer-c++ -fno-integrated-as -fsanitize=fuzzer -O1 -ffunction-sections \\
        -Wl,--gc-sections \"$PROGRAMS\"/cxx/*.cpp -o target";
    workspace.shell(script).succeeds();
    assert!(functions(&workspace.rank("target")).iter().any(|name| name.contains("pick")));
}

#[test]
fn a_library_links_however_undefined_symbols_are_forbidden() {
    tool("build-tools");
    let workspace = sources();
    workspace.write("strict.rsp", "-Wl,-z,now,-z,defs");
    let spellings =
        ["-Wl,--as-needed,--no-undefined", "-Xlinker --no-undefined", "-Wl,-zdefs", "@strict.rsp"];
    for linker in ["bfd", "gold", "lld"] {
        let link =
            |flag| format!("bayzzer-cc -fuse-ld={linker} -fPIC -shared {flag} one.c -o libone.so");
        let program = "bayzzer-cc two.c main.c -L. -lone '-Wl,-rpath,$ORIGIN' -o target";
        builds(&workspace, &format!("{}; {program}", spellings.map(link).join("; ")));
    }
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    let workspace = sources();
    let refusals = [
        ("bayzzer-cc -static one.c two.c main.c", "-static is not supported"),
        ("bayzzer-cc -static-pie one.c two.c main.c", "-static-pie is not supported"),
        ("bayzzer-cc -m32 -c one.c", "only 64-bit"),
        ("bayzzer-cc -fsanitize=undefined,memory -c one.c", "-fsanitize=memory cannot"),
        ("AFL_USE_TSAN=1 bayzzer-cc -c one.c", "AFL_USE_TSAN cannot"),
        ("AFL_CC_COMPILER=LTO bayzzer-cc -c one.c", "afl-clang-lto"),
        ("AFL_LLVM_INSTRUMENT=lto bayzzer-cc -c one.c", "afl-clang-lto"),
        ("AFL_CC=afl-clang-lto bayzzer-cc -c one.c", "asks for afl-clang-lto"),
        ("bayzzer-cc --afl-lto -c one.c", "afl-clang-lto"),
        ("AFL_CC_COMPILER=GCC_PLUGIN bayzzer-cc -c one.c", "gcc mode"),
    ];
    for (script, cause) in refusals {
        let said = workspace.shell(script).refuses();
        assert!(said.contains(cause) && said.lines().count() == 2, "{script}: {said}");
    }
    builds(
        &workspace,
        "bayzzer-cc -static -m32 -m64 -c one.c
        bayzzer-cc -static-libgcc one.o two.c main.c -o target",
    );
}

#[test]
fn configure_probes_see_an_ordinary_compiler() {
    let workspace = sources();
    builds(
        &workspace,
        "bayzzer-cc -Werror -Wall -Wextra -Wunused-command-line-argument -c one.c two.c main.c >&2; bayzzer-cc -Werror one.o two.o main.o -o target >&2",
    );
    for question in ["-print-prog-name=ld", "-dumpmachine", "--version", "-v"] {
        let [ours, theirs] = ["bayzzer-cc", "/usr/lib/llvm-19/bin/clang"]
            .map(|compiler| workspace.command(compiler).arg(question).output().unwrap());
        assert_eq!(ours, theirs, "{question}");
    }
    workspace.write("missing.c", "char absent(void);\nint main(void) { return absent(); }\n");
    assert!(!workspace.command("bayzzer-cc missing.c").output().unwrap().status.success());
}

#[test]
fn a_binary_in_a_read_only_folder_is_analysed_into_the_cache() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1").seed([0, 0]);
    workspace
        .shell(&format!(
            "mkdir fixed; mv target fixed; cp -r '{}' prefix; chmod 555 fixed",
            workspace.toolchain.prefix.display()
        ))
        .succeeds();
    let script = "export PATH=$PWD/prefix/bin:$PATH; bayzzer analyze fixed/target; bayzzer rank fixed/target 2>&1";
    let printed = workspace.unprivileged(script).succeeds();
    assert_contains(&printed, &["/.cache/bayzzer/", "siblings.c"]);
    assert!(!printed.contains("analysing"), "{printed}");
}

#[test]
fn the_quick_real_projects_build_and_fuzz() {
    let mut run = Toolchain::bundled().command(root().join("tests/projects/run.sh"));
    let printed = run.args(["jhead", "expat"]).succeeds();
    assert_eq!(printed.matches(" reached").count(), 2, "{printed}");
    let sites = printed.split_once("expat: ").unwrap().1.split_once(" ").unwrap().0;
    assert!(
        sites.replace(',', "").parse::<u32>().unwrap() > 5000,
        "its shared library counts: {printed}"
    );
}

#[test]
fn no_way_of_fortifying_and_no_cache_takes_checks_away() {
    tool("build-tools");
    let workspace = Workspace::new();
    let body =
        "char to[16], *from = malloc(4); memcpy(from, \"abcd\", 4); volatile int big = 2147483647;
        if (*data == 'u') big++; else strncpy(to, from, size), big = to[size & 3];
        free(from);";
    workspace.harness("-O2", body).write("long", "12345678").write("u", "u");
    let kind = |input: &str| {
        workspace.command(&format!("bayzzer replay ./target {input} --json")).json()["faults"][0]["kind"].take()
    };
    for build in [
        "bayzzer-cc -O2 -Wp,-D_FORTIFY_SOURCE=2",
        "sed -i '1i #define _FORTIFY_SOURCE 2' target.c; bayzzer-cc -O2",
    ] {
        workspace.shell(&format!("{build} -fsanitize=fuzzer target.c -o target")).succeeds();
        assert_eq!(kind("long"), "heap-buffer-overflow", "{build}");
    }
    let script = "export CCACHE_DIR=$PWD/cache; touch -d yesterday target.c
        for turn in 1 2; do ccache bayzzer-cc -c target.c; done; export AFL_USE_UBSAN=1; ccache bayzzer-cc -c target.c
        bayzzer-cc -fsanitize=fuzzer target.o -o target; ccache --print-stats | grep preprocessed_cache_hit";
    assert_eq!(workspace.shell(script).succeeds(), "preprocessed_cache_hit\t1\n");
    assert_eq!(kind("u"), "signed-integer-overflow");
}
