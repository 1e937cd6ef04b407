//! Writes down what an instance finds: its triggers, once a replay has confirmed them; its other
//! faults; the seeds that only it has; and how it is doing.

mod confirmer;
mod inspector;
mod recorder;
mod seed_files;
mod triggers;

pub(crate) use recorder::Recorder;

use crate::{
    campaign::{Background, SharedState},
    error::{Error, Result},
    execute::Probes,
    program::SiteId,
    replay::Runner,
    steer::Engine,
    store::{AflFolder, InstanceFolder},
};
use confirmer::Confirmer;
use inspector::Inspection;
use std::{fs, sync::Arc, time::Duration};
use triggers::TriggerStore;

/// How long a stopping fuzzer waits for replays.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(3);

pub(crate) struct Journal {
    pub recorder: Recorder,
    pub state: Arc<SharedState>,
    /// Whether a trigger is fit to be mutated. What another mutator has packed is not.
    pub lends_triggers: bool,
    folder: InstanceFolder,
    triggers: TriggerStore,
    inspection: Option<Inspection>,
    /// In the order in which they are to stop.
    threads: Vec<Background>,
}

impl Journal {
    /// It `inspects` saved inputs in the background, if told to.
    pub fn open(
        folder: &InstanceFolder,
        recorder: Recorder,
        (state, threads): (Arc<SharedState>, Vec<Background>),
        (probes, runner): (&Probes, &Runner),
        inspects: bool,
    ) -> Result<Self> {
        let (program, build) = (Arc::clone(&probes.program), recorder.build());
        let inspection = inspects.then(|| Inspection::start(folder, runner, build, &state));
        let confirmer = Confirmer::start(runner.clone(), state.board().shape().flags > 0, &state)?;
        let triggers = TriggerStore::resume(folder.clone(), program, build, confirmer)?;
        let (folder, inspection) = (folder.clone(), inspection.transpose()?);
        Ok(Self { recorder, state, lends_triggers: true, folder, triggers, inspection, threads })
    }

    /// The input has crashed there under AFL++. Says whether the site is new; if so,
    /// [`Self::save`] should follow at once.
    pub fn crashed(&mut self, site: SiteId, kind: String, input: &[u8], age: Duration) -> bool {
        self.inspection.iter().for_each(|inspection| inspection.explain(input));
        self.triggers.crashed(site, kind, input, age)
    }

    /// The input is the first to crash at some place that is no site, as an abort or a division is.
    pub fn crashed_elsewhere(&mut self, input: &[u8], age: Duration) {
        let saved = AflFolder(self.folder.afl_folder()).add_trigger(input, age);
        saved.unwrap_or_else(|error| self.recorder.report(error));
    }

    /// Also tells the engine of the triggers that have been confirmed.
    pub fn save(&mut self, engine: &mut Engine, age: Duration, is_last: bool) {
        if let Some(inspection) = &mut self.inspection {
            is_last.then(|| inspection.thread.stop());
            for (site, kind, input) in inspection.triggers.try_iter() {
                self.triggers.crashed(site, kind, &input, age);
            }
        }
        let triggered = self.triggers.collect(PATIENCE_AT_EXIT * u32::from(is_last), age);
        // The input is on disk before anything else tells of it.
        let kept = self.triggers.save();
        for site in triggered {
            let path = self.triggers.input_path(site).filter(|_| self.lends_triggers);
            engine.triggered(site, path.and_then(|path| fs::read(path).ok()).as_deref());
        }
        let recorded = self.recorder.record(engine, age, is_last);
        let inspector = self.inspection.iter().map(|each| &each.thread).filter(|_| !is_last);
        let stopped = self.threads.iter().chain(inspector).any(Background::has_failed).then(|| {
            Error::new(
                "a thread has failed, so this instance may no longer rank sites or save its evidence",
                "report this as a bug in Bayzzer",
            )
        });
        if is_last {
            self.threads.iter_mut().for_each(Background::stop);
        }
        let problem = kept.and(recorded).err().or_else(|| self.state.problem.lock().take());
        problem.or(stopped).into_iter().for_each(|error| self.recorder.report(error));
    }
}
