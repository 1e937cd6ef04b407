//! Works out which program AFL++ is about to fuzz and how, and gets its analysis.

use crate::{
    analysis::{Analysed, PendingSvf, Request, analysis_at_once},
    error::{Error, IoContext, Result, notify, printable},
    files::is_same_file,
    mutate::Literals,
    program::{Binary, Executable, is_instrumented},
    replay::{RunRecord, Runner, discovery},
    toolchain::{AflCommand, afl, find_program},
};
use std::{
    env,
    path::{Path, PathBuf},
};

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

pub(super) struct FuzzedProgram {
    pub record: RunRecord,
    pub analysed: Analysed,
    pub pending_svf: Option<PendingSvf>,
    pub literals: Literals,
    pub has_own_mutator: bool,
    pub has_worker: bool,
}

impl FuzzedProgram {
    pub fn of(command: &AflCommand, seeds: &Path, mut request: Request) -> Result<Self> {
        let path = path_of(command)?;
        let executable = Executable::at(&path)?;
        if executable.library_path.is_some() && command.variable("AFL_SKIP_BIN_CHECK").is_none() {
            return Err(Error::new(
                format!("{} is a libtool script, which AFL++ does not fuzz", path.display()),
                "use `bayzzer fuzz`, which runs the program behind it; or configure with --disable-shared",
            ));
        }
        let binary = Binary::read(&executable, &[])?;
        let here = env::current_dir().cannot("read", Path::new("."))?;
        let mut record = RunRecord::of(command, here, path.clone(), binary.has_driver());
        request.libraries.extend(discovery::preloaded());
        if binary.may_open_libraries() {
            request.libraries.extend(discovery::loaded(&Runner::new(record.clone(), None), seeds));
        }
        let (analysed, pending_svf) = analysis_at_once(&path, &request)?;
        // It may be set only for the plugin's sake.
        if let Some(folders) = command.variable(LIBRARY_PATH) {
            let is_there = |library: &PathBuf| {
                env::split_paths(folders).any(|each| library.parent() == Some(&each))
            };
            if binary.has_libraries
                || binary.may_open_libraries()
                || executable.linked_libraries()?.iter().any(is_there)
            {
                record.environment.insert(LIBRARY_PATH.into(), folders.to_owned());
            }
        }
        Ok(Self {
            record,
            analysed,
            pending_svf,
            literals: binary.literals().collect(),
            has_own_mutator: binary.has_own_mutator(),
            has_worker: binary.has_worker,
        })
    }
}

fn path_of(command: &AflCommand) -> Result<PathBuf> {
    let named = find_program(&command.target[0])?;
    // "0" means the target itself, and "-" none.
    let Some(cmplog) = command.option(b'c').filter(|value| *value != "0" && *value != "-") else {
        return Ok(named);
    };
    let version = afl::version(Path::new("/proc/self/exe"))?;
    if afl::is_newer_than_known(&version) && !is_same_file(&named, cmplog.as_ref()) {
        notify(Error::new(
            format!(
                "AFL++ {version} may run the program after -c in place of the target, as 4.30c to 5.02c do"
            ),
            "if no site is reached, build the target itself with AFL_LLVM_CMPLOG=1 and give -c 0",
        ));
    }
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
