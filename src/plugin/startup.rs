//! Everything that can stop a campaign happens here, before AFL++ starts the target.

use super::{
    Settings,
    adapter::{Adapter, Options},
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
    files,
    instance::{Instance, Setup},
    layout,
    replay::Runner,
    schedule::{Mechanism, SiteMechanism, policy::PolicyName},
    shared::ProbeMap,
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
    let (Settings { schedule: config, analysis: request }, inspects) =
        (Settings::from_environment()?, inspects()?);
    check_afl_environment()?;
    let command = AflCommand::of_this_process()?;
    check_afl_command(&command)?;
    let resumed_queue = new_seeds::resumed_queue(&afl_folder);
    let given_seeds = Path::new(command.option(b'i').unwrap_or_default());
    let value_flow = request.value_flow;
    let FuzzedProgram { record, analysed, pending_svf, has_own_mutator } =
        FuzzedProgram::of(&command, resumed_queue.as_deref().unwrap_or(given_seeds), request)?;
    let analysis = &analysed.analysis;
    if config.policy == PolicyName::SastFuzz && analysis.placement.flags.is_empty() {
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
        propagates: config.mechanisms.allows(SiteMechanism::Propagation),
        cores,
    };
    let joined = join(&folder, arrival)?;
    new_seeds::take_in(given_seeds, &folder, joined.is_new_build)?;

    let chain = Chain::of(&command);
    let keeps_original = command.variable(afl::KEEP_ORIGINAL).is_some();
    let may_edit = may_edit(&chain, keeps_original, has_own_mutator);
    let pads_entries = !chain.has_others() && !keeps_original;
    if let Some(queue) = resumed_queue.filter(|_| pads_entries) {
        short_entries::prepare_resume(&queue, command.lengths(), folder.afl_folder());
    }
    let options = Options {
        afl_folder: folder.afl_folder().to_owned(),
        lengths: command.lengths(),
        pads_entries,
        saves_unfitted: keeps_original && !chain.has_others(),
        input_file: Delivery::file_of(&command, folder.afl_folder()),
        chain,
        // With either setting, AFL++ has other uses for a second run.
        may_defer_second_runs: command.option(b'w').is_none()
            && command.variable("AFL_KEEP_TIMEOUTS").is_none()
            && config.mechanisms.has(Mechanism::Charges)
            && inspects
            && runner.can_run(),
    };
    let setup = Setup {
        config,
        random: fastrand::Rng::with_seed(random_seed),
        probe_map,
        runner,
        may_edit,
        calls_harness: has_own_mutator
            && may_edit
            && config.mechanisms.allows(SiteMechanism::HarnessMutator),
        may_replace: !keeps_original,
        inspects,
    };
    let instance = Instance::new(folder.clone(), joined, setup)?;
    folder.make_reserve();
    notify(greeting);
    Ok(Some(Adapter::new(instance, options, lock)))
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

/// Our inputs are made in the last hook before a run. If they cannot be, this says why.
fn may_edit(chain: &Chain, keeps_original: bool, has_own_mutator: bool) -> bool {
    let harness = if has_own_mutator { ", and the harness's own mutator," } else { "" };
    let off = format!("so Bayzzer's own mutations and solvers{harness} are off");
    if keeps_original {
        notify(Error::new(
            format!("with {0}, AFL++ would not save what ran, {off}", afl::KEEP_ORIGINAL),
            "unset it, unless another mutator needs it",
        ));
    } else if let Some(name) = chain.earlier_post_processor() {
        notify(Error::new(
            format!("{name} post-processes each input before Bayzzer's turn, {off}"),
            format!("put {} first in {}", afl::PLUGIN, afl::MUTATORS),
        ));
    } else {
        return true;
    }
    false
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
