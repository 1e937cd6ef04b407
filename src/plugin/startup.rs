//! Everything that can stop a campaign happens here, before AFL++ starts the target.

use super::{
    Settings,
    adapter::{Adapter, Options},
    assembly::{Parts, assemble},
    chain::Chain,
    check_afl_environment,
    delivery::Delivery,
    fuzzed_program::FuzzedProgram,
    new_seeds,
    settings::{check_afl_command, inspects, puts_findings_first},
    short_entries,
};
use crate::{
    campaign::{Arrival, Cores, join},
    error::{Error, IoContext, Result, notify},
    files, layout,
    replay::{Runner, StoredRun},
    shared::{ProbeMap, ignore_warnings},
    steer::{Config, Mechanism, Policy},
    store::InstanceFolder,
    toolchain::{AflCommand, afl},
};
use rustix::io::{FdFlags, fcntl_setfd};
use std::{
    env,
    ffi::OsStr,
    os::fd::{AsRawFd, BorrowedFd},
    path::{Path, PathBuf},
};

/// None in `afl-showmap` and `afl-tmin`, which load the plugin too if the variable is exported.
pub(super) fn start(random_seed: u64) -> Result<Option<Adapter>> {
    let Some(afl_folder) = afl::instance_folder() else {
        return check_is_no_fuzzer().map(|()| None);
    };
    keep_lock_from_children(&afl_folder);
    if env::var_os(afl::TARGET_VARIABLES).is_some() {
        // `bayzzer fuzz` is our parent. AFL++ has a handler of its own, which the target would lose.
        ignore_warnings();
    }
    let (Settings { steering: config, analysis: request }, inspects) =
        (Settings::from_environment()?, inspects()?);
    check_afl_environment()?;
    let command = AflCommand::of_this_process()?;
    check_afl_command(&command)?;
    let resumed_queue = new_seeds::resumed_queue(&afl_folder);
    let given_seeds = Path::new(command.option(b'i').unwrap_or_default());
    let value_flow = request.value_flow;
    let FuzzedProgram { record, analysed, pending_svf, literals, has_own_mutator, has_worker } =
        FuzzedProgram::of(&command, resumed_queue.as_deref().unwrap_or(given_seeds), request)?;
    let analysis = &analysed.analysis;
    if config.policy == Policy::SastFuzz && analysis.placement.flags.is_empty() {
        return Err(Error::new(
            "the policy sastfuzz needs findings, and the program's analysis has none that could be placed",
            "run `bayzzer analyze BINARY --findings PATH` first",
        ));
    }
    let mut first_sites = Vec::new();
    if puts_findings_first()? {
        first_sites.extend(analysis.placement.flags.iter().flat_map(|flag| &flag.sites));
        if first_sites.is_empty() {
            return Err(Error::new(
                "BAYZZER_FINDINGS=first needs a finding on a line with a site, and the program's analysis has none",
                "run `bayzzer analyze BINARY --findings PATH` first, or unset BAYZZER_FINDINGS",
            ));
        }
    }
    let greeting = format!(
        "steering towards {} sites ({} value flow{}) and {} flagged blocks",
        analysis.program.site_count(),
        analysis.back_end,
        if pending_svf.is_some() { ", until SVF has finished" } else { "" },
        analysis.placement.flags.len()
    );

    // AFL++ starts afresh if it was killed before it first wrote its statistics. We need not.
    let resuming = resumed_queue.is_some() || command.variable("AFL_AUTORESUME").is_some();
    let (folder, lock) = InstanceFolder::claim(&afl_folder, resuming)?;
    StoredRun::check_same_program(&folder, &command, |_| {
        Ok((record.clone(), analysis.fingerprint, analysis.program.provenance.clone()))
    })?;
    let runner = Runner::new(record.clone(), None);
    // Before our threads start, since this changes the environment.
    let probe_map = ProbeMap::create(&analysis.program)?;
    pass_to_targets(&probe_map, &analysed.opened)?;
    let cores = Cores::of_this_fuzzer().filter(|_| binds_itself(&command));
    let arrival = Arrival {
        analysed,
        pending_svf,
        value_flow,
        record,
        policy: config.policy,
        first_sites,
        propagates: config.has(Mechanism::Propagation),
        cores,
    };
    let joined = join(&folder, arrival)?;
    if joined.is_new_build {
        // AFL++ notices a new program, but not a new library.
        new_seeds::forgo_fast_resume(folder.afl_folder());
    }
    new_seeds::take_in(given_seeds, &folder, joined.is_new_build)?;
    resumed_queue.iter().for_each(|queue| new_seeds::recount(queue, folder.afl_folder()));

    let chain = Chain::of(&command);
    let keeps_original = command.variable(afl::KEEP_ORIGINAL).is_some();
    let are_entries_plain = !chain.has_others && !keeps_original;
    if let Some(queue) = resumed_queue.filter(|_| are_entries_plain) {
        short_entries::prepare_resume(&queue, command.lengths(), folder.afl_folder());
    }
    let config = Config {
        input_lengths: command.lengths(),
        hang_limit: command.hang_limit(),
        shrinks: ["AFL_DISABLE_TRIM", "AFL_NO_TRIM"]
            .iter()
            .all(|name| command.variable(name).is_none()),
        is_chained: chain.has_others,
        ..config
    };
    let options = Options {
        afl_folder: folder.afl_folder().to_owned(),
        lengths: command.lengths(),
        are_entries_plain,
        saves_unfitted: keeps_original && !chain.has_others,
        input_file: Delivery::file_of(&command, folder.afl_folder()),
        chain,
    };
    let parts = Parts {
        config,
        random_seed,
        probe_map,
        runner,
        literals,
        has_own_mutator,
        has_worker,
        inspects,
    };
    let steering = assemble(&folder, joined, &command, parts)?;
    folder.make_reserve();
    notify(greeting);
    Ok(Some(Adapter::new(steering, options, lock)))
}

/// AFL++'s other tools name no folder. An `afl-fuzz` that names none must not run on unsteered.
fn check_is_no_fuzzer() -> Result<()> {
    let own = env::current_exe().cannot("read", Path::new("/proc/self/exe"))?;
    if !own.file_name().is_some_and(|name| name.to_string_lossy().contains("fuzz")) {
        return Ok(());
    }
    Err(Error::new(
        format!(
            "{} does not set AFL_CUSTOM_INFO_OUT, so Bayzzer cannot find its folder",
            own.display()
        ),
        "use an AFL++ that Bayzzer supports, such as that of scripts/install.sh --afl bundled",
    ))
}

/// If not, a binding to one core is the user's, and holds for our threads too.
fn binds_itself(command: &AflCommand) -> bool {
    command.variable("AFL_NO_AFFINITY").is_none() || command.variable("AFL_TRY_AFFINITY").is_some()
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
