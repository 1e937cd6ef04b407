//! Runs files on a campaign's program as it is now: in the worker, or else each alone.

use crate::{
    campaign::CampaignView,
    error::{IoContext, Result},
    execute::Standalone,
    files,
    program::Binary,
    replay::StoredRun,
    steer::{Batch, Origin, Outcome, Watch},
    store::{AflFolder, Saved},
    toolchain::{LARGEST_INPUT, Lengths},
};
use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

const IN_A_BATCH: usize = 256;

pub(super) struct Tracer {
    pub program: Standalone,
    /// It turns false for good if the worker fails.
    pub has_worker: bool,
    lengths: Lengths,
}

/// Those of all its instances, with or without the plugin.
pub(super) fn queue_of(view: &CampaignView) -> Vec<PathBuf> {
    let folders =
        [view.out.clone()].into_iter().chain(files::entries(&view.out).unwrap_or_default());
    folders.flat_map(|folder| AflFolder(&folder).inputs(Saved::Entry)).collect()
}

impl Tracer {
    pub fn of(view: &CampaignView) -> Result<Self> {
        let leader = &view.instances[0];
        let StoredRun { record, mut opened, .. } = StoredRun::of(&leader.folder, &leader.progress);
        opened.retain(|library| library.exists());
        let binary = Binary::read(&record.executable(), &opened)?;
        let mut record = record;
        record.set_driver(binary.has_driver());
        let lengths = Lengths { least: 1, greatest: record.longest_input.clamp(1, LARGEST_INPUT) };
        let program = Standalone::new(record, &binary)?;
        let has_worker = binary.has_worker
            && leader.progress.without_worker.is_none()
            && program.runner.can_run();
        Ok(Self { program, has_worker, lengths })
    }

    pub fn read(&self, file: &Path) -> Result<Vec<u8>> {
        files::read_start(file, self.lengths.greatest).cannot("read", file)
    }

    /// `visit` gets each outcome, and the number of the file of its first run.
    pub fn run(
        &mut self,
        files: &[&Path],
        watch: &Watch,
        mut visit: impl FnMut(usize, &Outcome),
    ) -> Result<()> {
        let (mut done, mut waiting) = (0, VecDeque::new());
        while done < files.len() {
            let most = if self.has_worker { IN_A_BATCH } else { 1 };
            let mut batch = self.batch(watch.clone());
            while batch.len() < most.min(files.len() - done) && !batch.is_full() {
                if waiting.len() == batch.len() {
                    waiting.push_back(self.read(files[done + batch.len()])?);
                }
                batch.push(&waiting[batch.len()], Origin::default());
            }
            let outcome = match self.has_worker.then(|| self.program.run(&batch)) {
                Some(Ok(outcome)) => outcome,
                _ => {
                    (self.has_worker, batch.watch) = (false, Watch::Blocks);
                    self.program.run_alone(&batch)?
                }
            };
            visit(done, outcome);
            done += waiting.drain(..outcome.runs.len()).count();
        }
        Ok(())
    }

    /// None if there is no worker.
    pub fn run_in_worker(&mut self, input: &[u8]) -> Option<&Outcome> {
        let mut batch = self.batch(Watch::Features);
        batch.push(input, Origin::default());
        let outcome = self.has_worker.then(|| self.program.run(&batch).ok()).flatten();
        self.has_worker = outcome.is_some();
        outcome
    }

    pub fn batch(&self, watch: Watch) -> Batch {
        let mut batch = Batch::new(self.lengths);
        (batch.watch, batch.limit) = (watch, self.program.runner.record.hang_limit);
        batch
    }
}
