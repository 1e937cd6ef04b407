//! Everything that can stop a campaign happens here, before AFL++ starts the target.

use super::{
    Settings, check_afl_environment,
    command_line::CommandLine,
    inference::BackgroundRanker,
    instance::{Instance, Parts},
    keeper::Keeper,
    replay::Replayer,
    subject::Subject,
};
use crate::{
    analysis::{Analysed, Model, SiteNetwork},
    error::{IoContext, Result, notify},
    files, layout,
    schedule::{Scheduler, Stage},
    shared::{Board, ProbeMap},
    store::{InstanceFolder, Progress},
};
use rustix::io::{FdFlags, fcntl_setfd};
use std::{
    env,
    ffi::OsStr,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

/// None in `afl-showmap` and `afl-tmin`, which load the plugin too if the variable is exported.
pub(super) fn start(random_seed: u64) -> Result<Option<Instance>> {
    let Some(afl_folder) = env::var_os("__AFL_OUT_DIR").map(PathBuf::from) else {
        return Ok(None);
    };
    let settings = Settings::from_environment()?;
    check_afl_environment()?;
    let command_line = CommandLine::of_this_process()?;
    // By now AFL++ has moved the queue there if it is resuming.
    let resumed_queue = Some(afl_folder.join("_resume")).filter(|queue| queue.exists());
    let seeds = resumed_queue
        .as_deref()
        .unwrap_or(Path::new(command_line.option(b'i').unwrap_or_default()));
    let Subject { target, invocation, analysed: Analysed { analysis, opened, .. } } =
        Subject::of(&command_line, seeds, settings.analysis)?;

    let (folder, lock) = InstanceFolder::claim(&afl_folder, resumed_queue.is_some())?;
    files::replace(&folder.analysis_path(), &analysis.to_bytes())
        .cannot("write", &folder.analysis_path())?;
    let network = SiteNetwork::new(&analysis.derivations, Model::default());
    let program = Arc::new(analysis.program);
    let board = Arc::new(Board::create(
        &folder.ranking_path(),
        analysis.fingerprint,
        program.site_count(),
    )?);

    let earlier = folder.has_progress().then(|| folder.progress()).transpose()?;
    let progress = Progress {
        invocation,
        policy: settings.schedule.policy,
        stage: Stage::ExploreBetweenFunctions,
        seconds: earlier.as_ref().map_or(0.0, |earlier| earlier.seconds),
        counters: earlier.map(|earlier| earlier.counters).unwrap_or_default(),
        problem: None,
    };
    folder.save_progress(&progress)?;
    let age = Duration::try_from_secs_f64(progress.seconds).unwrap_or_default();

    // Before our threads start, since this changes the environment.
    let probes = ProbeMap::create(&program)?;
    pass_to_targets(&probes, &opened)?;

    let ranker = BackgroundRanker::start(network, Arc::clone(&board), program.site_count())?;
    let random = fastrand::Rng::with_seed(random_seed);
    let mut scheduler = Scheduler::new(
        settings.schedule,
        program.site_count(),
        program.calls.clone(),
        ranker,
        random,
        age,
    );
    let replayer = Replayer::start(target, Arc::clone(&program), folder.path())?;
    let keeper = Keeper::resume(folder.clone(), Arc::clone(&program), replayer)?;
    for site in keeper.sites() {
        scheduler.triggered(site, age);
    }
    notify(format!(
        "steering towards {} sites ({} value flow)",
        program.site_count(),
        analysis.back_end
    ));
    let longest_input = command_line.longest_input();
    Ok(Some(Instance::new(Parts {
        program,
        scheduler,
        probes,
        board,
        keeper,
        folder,
        progress,
        age,
        longest_input,
        _lock: lock,
    })))
}

/// Fork servers start after this, and inherit the descriptor and the variables.
fn pass_to_targets(probes: &ProbeMap, opened: &[PathBuf]) -> Result<()> {
    fcntl_setfd(probes.descriptor(), FdFlags::empty())
        .map_err(std::io::Error::from)
        .cannot("share", Path::new("the probe map"))?;
    // SAFETY: afl-fuzz has one thread, and ours have not started.
    unsafe { env::set_var(ProbeMap::VARIABLE, probes.descriptor().as_raw_fd().to_string()) };
    if !opened.is_empty() {
        let lines: Vec<_> = opened.iter().map(|library| library.as_os_str()).collect();
        // SAFETY: as above.
        unsafe { env::set_var(layout::OPEN_VARIABLE, lines.join(OsStr::new("\n"))) };
    }
    Ok(())
}
