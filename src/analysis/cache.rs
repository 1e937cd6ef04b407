//! Makes a binary's analysis, keeps it beside the binary, and notices when it is stale.

use super::{Analysis, DerivationGraph, ValueFlow, value_flow::Job};
use crate::{
    error::{IoContext, Result, notify, printable},
    files,
    program::{Binary, link},
    toolchain::cache_folder,
};
use indicatif::ProgressBar;
use std::{
    fs::File,
    io::ErrorKind,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::Duration,
};
use xxhash_rust::xxh64::xxh64;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub value_flow: ValueFlow,
    /// Libraries that the program opens at run time.
    pub libraries: Vec<PathBuf>,
    pub emit_facts: Option<PathBuf>,
}

/// Analyses a binary afresh. Returns the analysis and the file that it was written to.
pub fn analyze(path: &Path, request: &Request) -> Result<(Analysis, PathBuf)> {
    let binary = Binary::read(path, &request.libraries)?;
    let _lock = lock(path)?;
    make(&binary, request)
}

/// The binary's stored analysis, made first if it is missing or stale.
pub fn analysis_for(path: &Path, request: &Request) -> Result<Analysis> {
    let binary = Binary::read(path, &request.libraries)?;
    let _lock = lock(path)?;
    let mut reason = "has no analysis yet";
    for stored in
        [beside(path), in_cache(path)].into_iter().flatten().filter(|stored| stored.exists())
    {
        let analysis = Analysis::load(&stored)?;
        if analysis.fingerprint == binary.fingerprint() {
            return Ok(analysis);
        }
        reason = "has changed, so its analysis is stale";
    }
    notify(printable(&format!("{} {reason}; analysing it", path.display())));
    Ok(make(&binary, request)?.0)
}

/// Instances that start together analyse once. The binary itself is the lock, as its folder may
/// be read-only.
fn lock(path: &Path) -> Result<File> {
    let file = File::open(path).cannot("read", path)?;
    // Some network file systems refuse. The work is then done twice, which is harmless.
    let _ = file.lock();
    Ok(file)
}

fn beside(binary: &Path) -> Result<PathBuf> {
    let mut path = binary.canonicalize().cannot("read", binary)?.into_os_string();
    path.push(".bayzzer");
    Ok(path.into())
}

fn in_cache(binary: &Path) -> Result<PathBuf> {
    let key = xxh64(beside(binary)?.as_os_str().as_bytes(), 0);
    Ok(cache_folder()?.join(format!("{key:016x}.bayzzer")))
}

fn make(binary: &Binary, request: &Request) -> Result<(Analysis, PathBuf)> {
    let progress = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(120));
    progress.set_message(format!("reading {} translation units", binary.units.len()));
    let linked = link(binary)?;

    progress.set_message(format!("following values to {} sites", linked.program.site_count()));
    let job = Job::prepare(binary, &linked)?;
    let (back_end, mut facts) = job.run(request.value_flow)?;
    if let Some(folder) = &request.emit_facts {
        job.copy_facts(folder)?;
    }

    progress.set_message(format!("running Datalog on {} flows", facts.flows.len()));
    facts.order_sites(linked.program.sites().map(|(_, site)| site.name.to_string()).collect());
    let analysis = Analysis {
        fingerprint: binary.fingerprint(),
        back_end,
        program: linked.program,
        derivations: DerivationGraph::derive(&facts),
    };
    let stored = store(&binary.path, &analysis.to_bytes())?;
    Ok((analysis, stored))
}

fn store(binary: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let mut path = beside(binary)?;
    let mut outcome = files::replace(&path, bytes);
    if outcome.as_ref().is_err_and(|failure| {
        matches!(failure.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
    }) {
        path = in_cache(binary)?;
        outcome = files::replace(&path, bytes);
    }
    outcome.cannot("write", &path)?;
    Ok(path)
}
