//! Everything that can stop a campaign happens here, before AFL++ starts the target.

use super::{
    Settings,
    aimer::Aimer,
    check_afl_environment,
    command_line::CommandLine,
    commons::SharedKnowledge,
    exchange::{Exchange, Importer},
    hangs::Hangs,
    inference,
    instance::Instance,
    joining::{Joined, join},
    keeper::Keeper,
    mutator::Mutator,
    parts::Parts,
    reader::Reader,
    recorder::Recorder,
    replay::Replayer,
    settings::may_replace_inputs,
    subject::Subject,
    watch::Watch,
};
use crate::{
    analysis::{Analysed, Analysis, Model, SiteNetwork},
    error::{Error, IoContext, Result, notify},
    files,
    findings::FlagId,
    layout,
    schedule::{Mechanism, Scheduler, Terrain, policy::PolicyName},
    shared::ProbeMap,
    store::InstanceFolder,
};
use rustix::io::{FdFlags, fcntl_setfd};
use std::{
    collections::HashMap,
    env,
    ffi::OsStr,
    os::fd::{AsRawFd, BorrowedFd},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

/// None in `afl-showmap` and `afl-tmin`, which load the plugin too if the variable is exported.
pub(super) fn start(random_seed: u64) -> Result<Option<Instance>> {
    let Some(afl_folder) = env::var_os("__AFL_OUT_DIR").map(PathBuf::from) else {
        return Ok(None);
    };
    keep_lock_from_children(&afl_folder);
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

    let is_directed = settings.schedule.policy == PolicyName::SastFuzz;
    if is_directed && analysis.placement.flags.is_empty() {
        return Err(Error::new(
            "the policy sastfuzz needs findings, and the program's analysis has none that could be placed",
            "run `bayzzer analyze BINARY --findings PATH` first",
        ));
    }

    // AFL++ starts afresh if it was killed before it first wrote its statistics. We need not.
    let resuming = resumed_queue.is_some()
        || env::var_os("AFL_AUTORESUME").is_some_and(|value| !value.is_empty());
    let (folder, lock) = InstanceFolder::claim(&afl_folder, resuming)?;
    let Joined { commons, progress, file, keys } =
        join(&folder, &analysis, invocation, settings.schedule.policy)?;
    let (shape, binary) = (commons.board().shape(), analysis.fingerprint);
    let age = Duration::try_from_secs_f64(progress.seconds).unwrap_or_default();

    // Before our threads start, since this changes the environment.
    let probes = ProbeMap::create(&analysis.program)?;
    pass_to_targets(&probes, &opened)?;
    let watch = Watch::new(&analysis.program, &analysis.placement.flags, is_directed);

    let network = SiteNetwork::of(&analysis, Model::default());
    let Analysis { program, placement, back_end, derivations, .. } = analysis;
    // The engine is about to be built, which is when memory peaks.
    drop(derivations);
    let inference = inference::start(network, Arc::clone(&commons))?;
    let importer = Importer::new(folder.out(), binary, Arc::clone(&keys));
    let exchange = Exchange::start(Arc::clone(&commons), folder.clone(), file, importer)?;
    let knowledge = SharedKnowledge::new(Arc::clone(&commons), inference.thread().clone());
    let mut random = fastrand::Rng::with_seed(random_seed);
    let (calls, flow, flags) = (&program.calls, &program.flow, &placement.flags);
    let terrain = Terrain { site_count: shape.sites, calls, flow, flags };
    let mut scheduler = Scheduler::new(settings.schedule, terrain, knowledge, random.fork(), age);
    restore_flags(&mut scheduler, &folder, &keys[shape.sites..]);
    notify(format!(
        "steering towards {} sites ({back_end} value flow) and {} flagged blocks",
        shape.sites, shape.flags
    ));

    let mut mechanisms = settings.schedule.mechanisms;
    if is_directed || !may_replace_inputs() {
        mechanisms = mechanisms.without(Mechanism::Tactics);
    }
    let program = Arc::new(program);
    let replayer = Replayer::start(target, Arc::clone(&program), folder.path())?;
    Ok(Some(Instance::new(Parts {
        keeper: Keeper::resume(folder.clone(), Arc::clone(&program), binary, replayer)?,
        recorder: Recorder::new(progress, folder, commons, keys[shape.sites..].to_vec()),
        mutator: Mutator::new(mechanisms, random.fork()),
        aimer: Aimer::new(random),
        // With -w, AFL++ runs inputs again under other sanitizers.
        hangs: Hangs::rationed(
            mechanisms.has(Mechanism::Charges) && command_line.option(b'w').is_none(),
        ),
        reader: Reader::new(program, probes, watch, mechanisms),
        scheduler,
        inference,
        exchange,
        age,
        longest_input: command_line.longest_input(),
        _lock: lock,
    })))
}

fn restore_flags(
    scheduler: &mut Scheduler<SharedKnowledge>,
    folder: &InstanceFolder,
    keys: &[u64],
) {
    let Some(director) = scheduler.director() else { return };
    let earlier: HashMap<_, _> = folder.notes().flags.into_iter().collect();
    for (flag, key) in (0..).map(FlagId).zip(keys) {
        if let Some(&state) = earlier.get(key) {
            director.restore(flag, state);
        }
    }
}

/// AFL++ locks its folder through a descriptor that our child processes would inherit. One that
/// outlived a killed fuzzer would then keep it from resuming.
fn keep_lock_from_children(afl_folder: &Path) {
    let Ok(afl_folder) = afl_folder.canonicalize() else { return };
    for entry in files::entries(Path::new("/proc/self/fd")).unwrap_or_default() {
        if entry.read_link().is_ok_and(|file| file == afl_folder)
            && let Some(number) = entry.file_name().and_then(|name| name.to_str()?.parse().ok())
        {
            // SAFETY: AFL++ keeps it open to the end.
            let _ = fcntl_setfd(unsafe { BorrowedFd::borrow_raw(number) }, FdFlags::CLOEXEC);
        }
    }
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
