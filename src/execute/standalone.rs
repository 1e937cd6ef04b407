//! A worker for a command that has no AFL++ beside it.

use super::{Probes, Quarantine, Worker};
use crate::{
    error::{Error, Result},
    layout,
    program::{Binary, link},
    replay::{RunRecord, Runner},
    shared::ProbeMap,
    steer::{Agreement, Batch, Ending, Outcome, Run},
    toolchain::Sign,
};
use std::{ffi::OsStr, path::Path, process::Command, sync::Arc, time::Instant};

pub(crate) struct Standalone {
    pub probes: Probes,
    /// It replays, as any other does.
    pub runner: Runner,
    pub worker: Worker,
    outcome: Outcome,
}

impl Standalone {
    pub fn new(record: RunRecord, binary: &Binary) -> Result<Self> {
        let program = Arc::new(link(binary)?.program);
        let runner = Runner::new(record, Some(Arc::clone(&program).into()));
        let is_deferred = Sign::Deferred.is_in(&binary.path)?;
        let opened = Vec::from_iter(binary.opened.iter().map(|library| library.as_os_str()));
        let runner = runner.changed(|mut record| {
            let opened = Some(opened.join(OsStr::new("\n"))).filter(|list| !list.is_empty());
            record.environment.extend(opened.map(|list| (layout::OPEN_VARIABLE.into(), list)));
            record
        });
        // AFL++ sets this for a program that starts its fork server itself.
        let of_worker = runner.changed(|mut record| {
            record
                .environment
                .extend(is_deferred.then(|| ("__AFL_DEFER_FORKSRV".into(), "1".into())));
            record
        });
        let probes = Probes::new(ProbeMap::create(&program)?, program, &[], runner.secrets.clone());
        Ok(Self {
            probes: probes.seeing_every_block(),
            runner,
            worker: Worker::new(of_worker, Quarantine::LARGE),
            outcome: Outcome::default(),
        })
    }

    pub fn run(&mut self, batch: &Batch) -> Result<&Outcome> {
        let Self { worker, probes, outcome, .. } = self;
        match worker.run((batch, Instant::now()), Agreement::default(), probes, outcome) {
            Ok(()) => Ok(outcome),
            Err(why) => Err(Error::new(
                format!("the worker cannot be used, as {why}"),
                "name a program that `bayzzer status` shows to run in the worker",
            )),
        }
    }

    /// Runs the batch's first input in a process of its own, so its readings take in the program's
    /// start. It shows no features.
    pub fn run_alone(&mut self, batch: &Batch) -> Result<&Outcome> {
        let Self { probes, runner, outcome, .. } = self;
        let probes = probes.with_new_map()?;
        probes.switch_on(&batch.watch);
        let lend = |command: &mut Command, _: &Path| probes.map.lend_to(command);
        let ending = match runner.trace(&[batch.input(0)], batch.limit, &|| false, lend)?.status {
            Some(status) if status.code().is_some() => Ending::Finished,
            Some(_) => Ending::Crashed(0),
            None => Ending::Cut,
        };
        outcome.clear();
        outcome.runs.push(Run { ending, ..Run::default() });
        probes.read(&batch.watch, |_, _| 0, &mut outcome.readings);
        Ok(outcome)
    }
}
