//! The command that `bayzzer-cc` and `bayzzer-c++` run in their own place.

use super::{
    Installation, Language, arguments::Arguments, ccache, clang_major, support,
    undefined::allowing_undefined,
};
use crate::error::{IoContext, Result, notify};
use std::{
    env,
    ffi::OsString,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, ExitCode},
};

/// The run-time stands in for these, and for the reports of ASan's inline checks.
const WRAPPED: [&str; 16] = [
    "__afl_manual_init",
    "__afl_persistent_loop",
    "LLVMFuzzerMutate",
    "pthread_atfork",
    // Those of llvm-pass/runtime/repeats.c
    "fork",
    "waitpid",
    // That of llvm-pass/worker/input.c
    "__asan_poison_memory_region",
    // Those of llvm-pass/worker/reports.c
    "_ZN6__asan18ReportGenericErrorEmmmmbmjb",
    "_ZN6__asan16ReportDoubleFreeEmPN11__sanitizer18BufferedStackTraceE",
    "_ZN6__asan21ReportFreeNotMallocedEmPN11__sanitizer18BufferedStackTraceE",
    "_ZN6__asan32ReportStringFunctionSizeOverflowEmmPN11__sanitizer18BufferedStackTraceE",
    "_ZN6__asan39ReportStringFunctionMemoryRangesOverlapEPKcS1_mS1_mPN11__sanitizer18BufferedStackTraceE",
    // That of llvm-pass/worker/blocks.c
    "_ZN11__sanitizer12RunFreeHooksEPv",
    // Those of llvm-pass/worker/mappings.c
    "_ZN11__sanitizer13internal_mmapEPvmiiiy",
    "_ZN11__sanitizer15internal_munmapEPvm",
    "_ZN11__sanitizer16internal_madviseEmmi",
];

/// `afl-clang-fast` with the user's arguments, ASan, line tables, the pass and the run-time.
fn compiler_command(language: Language, given: &[OsString]) -> Result<Command> {
    let installation = Installation::find()?;
    let afl_cc = installation.afl(language.afl_compiler())?;
    let mut command = Command::new(&afl_cc);
    // Configure scripts take any extra output for a failure.
    command.env("AFL_QUIET", "1");
    // Its objects may come from no other AFL++.
    command.env("AFL_PATH", installation.afl_objects()?);
    if installation.has_fetched_clang() {
        // They would be loaded in place of the system's.
        command.env("AFL_LLVM_NO_RPATH", "1");
    }
    let arguments = Arguments::read(given);
    if !arguments.has_inputs() {
        command.args(given);
        return Ok(command);
    }

    support::check(&arguments)?;

    if arguments.links_program() && !arguments.only_precompiles_headers() {
        command.arg("-Xlinker").arg(installation.first_object()?);
    }
    // Ours come first where the user's should win, as with -fno-sanitize=address for one file.
    // Without frame pointers, ASan's stacks of allocations break off.
    command.args(["-fsanitize=address", "-fno-omit-frame-pointer"]).args(allowing_undefined(given));
    if arguments.resets_sanitizers() {
        command.arg("-fsanitize=address");
    }
    command.arg("-Wno-unused-command-line-argument").args(ccache::arguments(given)?);
    if arguments.compiles() {
        let mut pass = OsString::from("-fpass-plugin=");
        pass.push(installation.pass(clang_major(&afl_cc, language)?)?);
        // Fortified calls bypass ASan; and what follows -Wp comes after any plain -D.
        command.arg(pass).arg("-Wp,-U_FORTIFY_SOURCE");
        // Merged tails would give two sites one address.
        command.args(["-mllvm", "-enable-tail-merge=false"]);
        // With -gsplit-dwarf, a stack's inlined frames must not go with the .dwo files.
        command.arg("-fsplit-dwarf-inlining");
        if !arguments.has_line_tables() {
            command.arg("-gline-tables-only");
        }
        if arguments.asks_for_lto() {
            // Inlining at link time would move labels out of the functions that they follow.
            command.args(["-fno-lto", "-fno-whole-program-vtables"]);
        }
    }
    if arguments.only_precompiles_headers() {
        // Without it, afl-cc adds its run-time and so asks clang for a second output.
        command.arg("-c");
    } else if arguments.links_library() {
        // For ways to forbid undefined symbols that are not taken out, as in the linker's own files.
        command.arg("-Wl,--unresolved-symbols=ignore-all");
    } else if arguments.links_program() {
        // Through -Xlinker, so that an earlier -x does not make it a source file.
        command.arg("-Xlinker").arg(installation.runtime()?);
        if arguments.last_of(&["-nodefaultlibs"]).is_some() {
            // The user's own list comes before the run-time, which needs their static parts.
            command.args(["-lc", "-lgcc"]);
        }
        for hook in ["load", "unload", "branch", "compare", "load_gauges", "gauge", "fail"] {
            command.arg(format!("-Wl,--export-dynamic-symbol=__bayzzer_{hook}"));
        }
        // A mutator's library needs the first, and we look for the others in a stripped program too.
        for name in ["Mutate", "CustomMutator", "CustomCrossOver"] {
            command.arg(format!("-Wl,--export-dynamic-symbol=LLVMFuzzer{name}"));
        }
        let reports = [1, 2, 4, 8, 16]
            .map(|size| ["load", "store"].map(|access| format!("__asan_report_{access}{size}")));
        for function in WRAPPED.into_iter().chain(reports.as_flattened().iter().map(|each| &**each))
        {
            command.arg(format!("-Wl,--wrap={function}"));
        }
    }
    Ok(command)
}

/// The whole of a wrapper's `main`. It returns only on failure.
pub fn run_compiler(language: Language) -> ExitCode {
    let given: Vec<OsString> = env::args_os().skip(1).collect();
    let outcome: Result<()> = compiler_command(language, &given).and_then(|mut command| {
        Err(command.exec()).cannot("run", Path::new(command.get_program()))
    });
    if let Err(error) = outcome {
        notify(error);
    }
    ExitCode::FAILURE
}
