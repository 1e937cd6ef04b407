//! Works out which program AFL++ is about to fuzz, and gets its analysis.

use super::{command_line::CommandLine, discovery, target::Target};
use crate::{
    analysis::{Analysed, Request, analysis_for},
    error::{Error, Result, notify, printable},
    program::{Binary, Executable, is_instrumented},
    store::Invocation,
    toolchain::{afl, find_program},
};
use std::{
    env,
    path::{Path, PathBuf},
};

pub(super) struct Subject {
    pub target: Target,
    pub invocation: Invocation,
    pub analysed: Analysed,
}

impl Subject {
    pub fn of(command_line: &CommandLine, seeds: &Path, mut request: Request) -> Result<Self> {
        let path = fuzzed_program(command_line)?;
        let executable = Executable::at(&path)?;
        if executable.library_path.is_some() && env::var_os("AFL_SKIP_BIN_CHECK").is_none() {
            return Err(Error::new(
                format!("{} is a libtool script, which AFL++ does not fuzz", path.display()),
                "use `bayzzer fuzz`, which runs the program behind it; or configure with --disable-shared",
            ));
        }
        let binary = Binary::read(&executable, &[])?;
        let target = Target::new(path.clone(), command_line, binary.has_driver());
        request.libraries.extend(discovery::preloaded());
        if binary.may_open_libraries() {
            request.libraries.extend(discovery::loaded(&target, seeds));
        }
        let analysed = analysis_for(&path, &request)?;
        let invocation = target.invocation(binary.has_libraries || !analysed.opened.is_empty());
        Ok(Self { target, invocation, analysed })
    }
}

fn fuzzed_program(command_line: &CommandLine) -> Result<PathBuf> {
    let named = find_program(&command_line.target[0])?;
    // "0" means the target itself, and "-" none.
    let Some(cmplog) = command_line.option(b'c').filter(|value| *value != "0" && *value != "-")
    else {
        return Ok(named);
    };
    let version = afl::version(Path::new("/proc/self/exe"))?;
    if !afl::fuzzes_cmplog_program(&version) {
        return Ok(named);
    }
    let cmplog = find_program(cmplog)?;
    let fact = format!("AFL++ {version} runs {} in place of the target", cmplog.display());
    if !is_instrumented(&cmplog) {
        return Err(Error::new(
            format!("{fact}, and it was not built by bayzzer-cc"),
            "build the program after -c with AFL_LLVM_CMPLOG=1 and bayzzer-cc",
        ));
    }
    notify(printable(&format!("{fact}, so its sites are the ones that are ranked")));
    Ok(cmplog)
}
