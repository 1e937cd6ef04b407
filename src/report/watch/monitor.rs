//! Reads a campaign again and again, and keeps the last good reading.

use super::ranks::Ranks;
use crate::{
    campaign::{CampaignView, Campaigns},
    error::{Error, Result},
    report::{HarnessRow, NearMiss, Overview, Status, status::OtherFaults},
};
use rustix::stdio::dup2_stderr;
use std::{
    collections::VecDeque,
    fs::File,
    io,
    os::fd::AsFd,
    path::{Path, PathBuf},
};

/// More than a terminal has columns.
const MOST_SPEEDS: usize = 512;

pub(super) struct Monitor {
    pub out: PathBuf,
    /// None until the campaign has started.
    pub status: Option<Status>,
    pub others: OtherFaults,
    pub near_misses: Vec<NearMiss>,
    pub ranks: Ranks,
    /// Empty unless it is a project, which has these in place of ranks.
    pub harnesses: Vec<HarnessRow>,
    /// Executions a second between readings, newest first.
    pub speeds: VecDeque<u64>,
    /// Why the latest reading failed.
    pub failure: Option<Error>,
    /// Kept, since loading the analysis is the costly part.
    view: Option<CampaignView>,
}

impl Monitor {
    pub fn new(out: &Path) -> Self {
        let (others, near_misses, ranks, harnesses, speeds) = Default::default();
        Self {
            out: out.to_owned(),
            status: None,
            others,
            near_misses,
            ranks,
            harnesses,
            speeds,
            failure: None,
            view: None,
        }
    }

    pub fn read(&mut self) {
        self.failure = without_stderr(|| self.try_read()).err();
    }

    fn try_read(&mut self) -> Result<()> {
        let Overview { status, others, near_misses, harnesses, .. } =
            match Campaigns::of(&self.out)?.clock() {
                Some(_) => Overview::of(&self.out)?,
                None => {
                    let view = match &mut self.view {
                        Some(view) => view.refresh().map(|()| view)?,
                        none => none.insert(CampaignView::open(&self.out)?),
                    };
                    let overview = Overview::from_view(view);
                    self.ranks.update(view, overview.status.seconds);
                    overview
                }
            };
        self.harnesses = harnesses;
        self.harnesses.sort_by_key(|row| (row.problem.is_none(), row.running == 0));
        self.note_speed(&status);
        (self.status, self.others, self.near_misses) = (Some(status), others, near_misses);
        Ok(())
    }

    fn note_speed(&mut self, now: &Status) {
        let Some(last) = self.status.as_ref().filter(|last| last.seconds < now.seconds) else {
            return;
        };
        let executions = now.counters.executions.saturating_sub(last.counters.executions);
        self.speeds.push_front((executions as f64 / (now.seconds - last.seconds)) as u64);
        self.speeds.truncate(MOST_SPEEDS);
    }
}

/// The readers warn of damaged records on stderr, which would scroll the screen every second.
fn without_stderr<T>(work: impl FnOnce() -> T) -> T {
    let original = io::stderr().as_fd().try_clone_to_owned();
    if let (Ok(_), Ok(nowhere)) = (&original, File::options().write(true).open("/dev/null")) {
        let _ = dup2_stderr(nowhere);
    }
    let outcome = work();
    let _ = original.map(dup2_stderr);
    outcome
}
