//! Runs SVF beside the fuzzer, which has started on the built-in graph, and takes its result in.

use super::{Background, Load, SharedState, resume::keep_copy};
use crate::{
    analysis::{Analysis, BackEnd, Model, PendingSvf, SiteNetwork},
    error::{Result, notify},
    shared::end_with_parent,
    store::InstanceFolder,
};
use rustix::process::{Signal, setpriority_process};
use std::{
    os::unix::process::CommandExt,
    process::Command,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const LOWEST_PRIORITY: i32 = 19;

pub(super) fn start(
    pending: PendingSvf,
    folder: InstanceFolder,
    state: &Arc<SharedState>,
) -> Result<Background> {
    let mut pending = Some(pending);
    Background::start("bayzzer-svf", Load::StartsProcesses, state, move |state, is_stopping| {
        if !state.is_fuzzing.load(Relaxed) || is_stopping() {
            return POLL_INTERVAL;
        }
        if let Some(pending) = pending.take() {
            // It is this thread's, and its children's. Without a free core, fuzzing comes first.
            let _ = setpriority_process(Some(rustix::thread::gettid()), LOWEST_PRIORITY);
            if let Err(error) = refine(&pending, &folder, state, is_stopping) {
                notify(format!("keeping the built-in value flow, because {}", error.cause));
            }
        }
        Duration::MAX
    })
}

fn refine(
    pending: &PendingSvf,
    folder: &InstanceFolder,
    state: &SharedState,
    is_stopping: &dyn Fn() -> bool,
) -> Result<()> {
    // In a group of its own, so that Ctrl-C does not look like a failure of SVF.
    let prepare = |command: &mut Command| end_with_parent(command.process_group(0), Signal::KILL);
    let Some(derivations) = pending.finish(is_stopping, &prepare)? else { return Ok(()) };
    let mut analysis = Analysis::load(&folder.analysis_path())?;
    (analysis.back_end, analysis.derivations) = (BackEnd::Svf, derivations);
    state.analysis.store(keep_copy(&analysis, folder)?, Relaxed);
    *state.better_network.lock() = Some(SiteNetwork::of(&analysis, Model::default()));
    state.note_stale_sites(&analysis);
    notify("SVF has finished, and its value flow now ranks the sites");
    Ok(())
}
