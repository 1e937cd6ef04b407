//! SVF's run for an analysis that has been made with the built-in graph for now.

use super::{Analysis, BackEnd, DerivationGraph, cache::Place, derive, svf, value_flow::Job};
use crate::{
    error::Result,
    program::{Binary, Executable, link},
};
use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::Command,
    thread,
    time::Duration,
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct PendingSvf {
    pub(super) program: PathBuf,
    pub(super) opened: Vec<PathBuf>,
    pub(super) fingerprint: u64,
    pub(super) time: Option<Duration>,
    /// Locked by the one instance that runs SVF, and removed when that need not be tried again.
    pub(super) note: PathBuf,
}

impl PendingSvf {
    /// Runs SVF and stores its result, or waits for the instance that does. None if there is no
    /// result: the caller is stopping, the other instance failed, or the program has changed.
    pub fn finish(
        &self,
        is_stopping: &dyn Fn() -> bool,
        prepare: &dyn Fn(&mut Command),
    ) -> Result<Option<DerivationGraph>> {
        if let Ok(note) = File::open(&self.note) {
            while matches!(note.try_lock(), Err(TryLockError::WouldBlock)) {
                if is_stopping() {
                    return Ok(None);
                }
                thread::sleep(POLL_INTERVAL);
            }
            if is_linked(&note) {
                return self.run(&note, svf::Control { is_stopping, prepare });
            }
        }
        let stored = self.stored_in(&Place::lock(&self.program)?);
        Ok(stored.filter(|each| each.back_end == BackEnd::Svf).map(|each| each.derivations))
    }

    fn run(&self, note: &File, control: svf::Control) -> Result<Option<DerivationGraph>> {
        let binary = Binary::read(&Executable::at(&self.program)?, &self.opened)?;
        if binary.fingerprint() != self.fingerprint {
            return Ok(None);
        }
        let linked = link(&binary)?;
        let facts =
            Job::prepare(&binary, &linked)?.run_svf(svf::Budget::in_background(self.time), control);
        if (control.is_stopping)() {
            return Ok(None);
        }
        let derivations = facts.map(|facts| derive(facts, &linked.program));

        let place = Place::lock(&self.program)?;
        // If it is gone, the user has analysed the program meanwhile, and that stands.
        let is_due = is_linked(note) && fs::remove_file(&self.note).is_ok();
        let derivations = derivations?;
        let Some(stored) = self.stored_in(&place).filter(|_| is_due) else {
            return Ok(Some(derivations));
        };
        let refined = Analysis { back_end: BackEnd::Svf, derivations, ..stored };
        place.store(&refined.to_bytes())?;
        Ok(Some(refined.derivations))
    }

    fn stored_in(&self, place: &Place) -> Option<Analysis> {
        place.load().filter(|stored| stored.fingerprint == self.fingerprint)
    }
}

fn is_linked(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() > 0)
}
