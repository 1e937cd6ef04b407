//! Puts a starting instance together.

use super::{
    Instance,
    confirmer::Confirmer,
    credit::Accounts,
    harness::Harness,
    inspector::Inspection,
    kept::KeptSeeds,
    mutator::Mutator,
    probes::Probes,
    recorder::Recorder,
    run_loop::{Clock, Helpers},
    switches::Switches,
    triggers::TriggerStore,
};
use crate::{
    campaign::Joined,
    error::Result,
    findings::FlagId,
    replay::Runner,
    schedule::{Config, ProgramView, Scheduler},
    shared::ProbeMap,
    store::InstanceFolder,
};
use std::{collections::HashMap, sync::Arc, time::Duration};

pub(crate) struct Setup {
    pub config: Config,
    pub random: fastrand::Rng,
    pub probe_map: ProbeMap,
    pub runner: Runner,
    /// Whether an input that we make in the fuzzer's place is what runs, and what is saved.
    pub may_edit: bool,
    /// Whether the harness has a mutator of its own that is to be called.
    pub calls_harness: bool,
    /// Whether a seed may run as it is, in place of a mutant.
    pub may_replace: bool,
    /// Whether saved inputs are examined in the background.
    pub inspects: bool,
}

impl Instance {
    pub fn new(folder: InstanceFolder, joined: Joined, setup: Setup) -> Result<Self> {
        let Joined {
            state,
            knowledge,
            workers,
            progress,
            program,
            placement,
            build,
            flag_keys,
            ..
        } = joined;
        let Setup { config, mut random, mut runner, .. } = setup;
        let age = Duration::try_from_secs_f64(progress.seconds).unwrap_or_default();
        let (calls, flow, flags) = (&program.calls, &program.flow, &placement.flags);
        let view = ProgramView { site_count: program.site_count(), calls, flow, flags };
        let mut scheduler = Scheduler::new(config, view, knowledge, random.fork(), age);
        if let Some(director) = scheduler.director() {
            let earlier: HashMap<_, _> = folder.notes().flags.into_iter().collect();
            for (flag, (key, old_key)) in (0..).map(FlagId).zip(&flag_keys) {
                earlier
                    .get(key)
                    .or(earlier.get(old_key))
                    .inspect(|&&state| director.restore(flag, state));
            }
        }
        let switches = Switches::new(&program, flags, scheduler.needs_blocks());

        let program = Arc::new(program);
        runner.program = Some(Arc::clone(&program));
        let inspection = setup.inspects.then(|| Inspection::start(&folder, &runner, build, &state));
        let harness = setup.calls_harness.then(|| Harness::new(runner.clone(), random.fork()));
        let mut mutator = Mutator::new(config.mechanisms, setup.may_edit, random);
        mutator.harness = harness;
        let confirmer = Confirmer::start(runner, &state)?;
        let flag_keys = flag_keys.into_iter().map(|(key, _)| key).collect();
        let mut instance = Self {
            accounts: Accounts {
                scheduler,
                mutator,
                recorder: Recorder::new(
                    progress,
                    folder.clone(),
                    Arc::clone(&state),
                    flag_keys,
                    build,
                ),
            },
            seeds: Default::default(),
            kept: KeptSeeds::new(&folder),
            probes: Probes::new(Arc::clone(&program), setup.probe_map, switches, config.mechanisms),
            triggers: TriggerStore::resume(folder, program, build, confirmer)?,
            helpers: Helpers { state, inspection: inspection.transpose()?, workers },
            clock: Clock::new(age),
            may_replace: setup.may_replace,
            current: Default::default(),
        };
        instance.take_over_kept_seeds();
        Ok(instance)
    }
}
