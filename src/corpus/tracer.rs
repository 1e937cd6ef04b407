//! Runs files on a campaign's program as it is now: in the worker, or else each alone.

use crate::{
    campaign::CampaignView,
    error::{IoContext, Result},
    execute::Standalone,
    files,
    program::Binary,
    replay::StoredRun,
    steer::{Batch, Ending, Origin, Outcome, Run, Watch},
    store::{AflFolder, Saved},
    toolchain::{LARGEST_INPUT, Lengths},
};
use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

pub(super) const IN_A_BATCH: usize = 256;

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

/// None if it did not finish. Without a worker, blocks stand for edges.
pub(super) fn edges_of(run: &Run, outcome: &Outcome) -> Option<Vec<usize>> {
    let edges = outcome.features_of(run).iter().map(|feature| feature.edge());
    let blocks = outcome.readings.coverage.blocks.iter().map(|block| block.index());
    (run.ending == Ending::Finished).then(|| edges.chain(blocks).collect())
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

    /// `visit` gets each outcome, in the order of the files.
    pub fn run(
        &mut self,
        files: &[&Path],
        watch: &Watch,
        mut visit: impl FnMut(&Outcome),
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
            visit(outcome);
            done += waiting.drain(..outcome.runs.len()).count();
        }
        Ok(())
    }

    /// The edges that the input takes without help from what other inputs have left in memory.
    /// It runs twice, for those that follow a set-up. None if it does not finish.
    pub fn own_edges(&mut self, input: &[u8]) -> Option<Vec<usize>> {
        self.program.worker.renew();
        let mut edges = [self.edges(input)?, self.edges(input)?].concat();
        edges.sort_unstable();
        edges.dedup();
        Some(edges)
    }

    /// In order. None if it does not finish, or there is no worker.
    pub fn edges(&mut self, input: &[u8]) -> Option<Vec<usize>> {
        let mut batch = self.batch(Watch::Features);
        batch.push(input, Origin::default());
        let outcome = self.has_worker.then(|| self.program.run(&batch).ok()).flatten();
        self.has_worker = outcome.is_some();
        outcome.and_then(|outcome| edges_of(&outcome.runs[0], outcome))
    }

    pub fn batch(&self, watch: Watch) -> Batch {
        let mut batch = Batch::new(self.lengths);
        (batch.watch, batch.limit) = (watch, self.program.runner.record.hang_limit);
        batch
    }
}
