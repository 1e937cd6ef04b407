//! Puts a starting instance together.

use super::{dictionary, hang_gate::HangGate, steering::Steering, turns::Turns};
use crate::{
    campaign::{Joined, SiblingQueues},
    error::Result,
    execute::{HarnessMutator, Probes, Quarantine, Worker},
    journal::{Journal, Recorder},
    mutate::Literals,
    papers,
    replay::Runner,
    shared::ProbeMap,
    steer::{
        Config, Engine, Mechanism, ProgramView, World,
        task::{Harness, Import},
    },
    store::InstanceFolder,
    toolchain::AflCommand,
};
use std::{sync::Arc, time::Duration};

pub(super) struct Parts {
    pub config: Config,
    pub random_seed: u64,
    /// That of AFL++'s own processes.
    pub probe_map: ProbeMap,
    pub runner: Runner,
    pub literals: Literals,
    pub has_own_mutator: bool,
    pub has_worker: bool,
    /// Whether saved inputs are examined in the background.
    pub inspects: bool,
}

pub(super) fn assemble(
    folder: &InstanceFolder,
    joined: Joined,
    command: &AflCommand,
    parts: Parts,
) -> Result<Steering> {
    let goes_on = !joined.is_new_build;
    let Joined {
        state, knowledge, threads, progress, program, placement, build, flag_keys, ..
    } = joined;
    let Parts { config, mut runner, .. } = parts;
    let (program, flags) = (Arc::new(program), &placement.flags);
    runner.code = Some(Arc::clone(&program).into());

    let age = Duration::try_from_secs_f64(progress.seconds).unwrap_or_default();
    let view = ProgramView {
        site_count: program.site_count(),
        calls: &program.calls,
        flow: &program.flow,
        flags,
    };
    let random = fastrand::Rng::with_seed(parts.random_seed);
    let mut world = World::new(config, &view, Box::new(knowledge), random, age);
    dictionary::words(command).iter().for_each(|word| world.editor.add_word(word));
    world.editor.literals = parts.literals;
    let mut tasks = papers::tasks(&config, &view, age);
    if parts.has_own_mutator && config.has(Mechanism::HarnessMutator) {
        let mutator = HarnessMutator::new(runner.clone(), Arc::clone(&state));
        tasks.push(Box::new(Harness::new(Box::new(mutator))));
    }
    if config.has(Mechanism::Siblings)
        && let Some(mut queues) = SiblingQueues::of(folder)
    {
        tasks.push(Box::new(Import::new(Box::new(move || queues.next_news()))));
    }
    let mut engine = Engine::new(world, tasks);
    let mut recorder = Recorder::new(progress, folder.clone(), Arc::clone(&state), build);
    recorder.resume(&mut engine, flag_keys);

    let probes = Probes::new(parts.probe_map, program, flags, Arc::clone(&runner.secrets));
    let journal =
        Journal::open(folder, recorder, (state, threads), (&probes, &runner), parts.inspects)?;
    let worker = match (config.has(Mechanism::Worker), runner.can_run()) {
        (false, _) => Err("BAYZZER_WITHOUT switches that off".into()),
        _ if !parts.has_worker => Err("another release linked the program; link it again".into()),
        (_, false) => Err("the program reads one fixed file, which belongs to AFL++".into()),
        _ => Ok(Worker::new(runner, Quarantine::SMALL)),
    };
    let has_cmplog = command.option(b'c').is_some_and(|program| program != "-");
    let hang_gate = HangGate::new(age, config.hang_limit, goes_on);
    let turns = Turns::new(has_cmplog, config.has(Mechanism::Yields), hang_gate);
    Ok(Steering::new(engine, journal, probes, worker, turns, command.most_runs()))
}
