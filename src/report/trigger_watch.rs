//! Notices that a running campaign has triggered a flagged line.

use super::Verdicts;
use crate::{
    campaign::CampaignView,
    store::{FaultList, InstanceFolder},
};
use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

pub struct TriggerWatch {
    out: PathBuf,
    started: SystemTime,
    /// At the last look at the verdicts, which reads the whole analysis.
    fault_count: usize,
}

impl TriggerWatch {
    pub fn new(out: &Path) -> Self {
        Self { out: out.to_owned(), started: SystemTime::now(), fault_count: 0 }
    }

    pub fn is_triggered(&mut self) -> bool {
        let mut folders = InstanceFolder::find_all(&self.out).unwrap_or_default();
        // Until an instance has resumed, its files are of an earlier build, or of other findings.
        folders.retain(|folder| folder.progress_modified() > Some(self.started));
        let faults_of = |folder: &InstanceFolder| {
            let triggers = folder.triggers().unwrap_or_default();
            triggers.iter().filter(|each| each.replay.counts()).count()
                + FaultList::of(folder).faults.len()
        };
        let count = folders.iter().map(faults_of).sum();
        if count == self.fault_count {
            return false;
        }
        let Ok(view) = CampaignView::unranked(&self.out) else { return false };
        self.fault_count = count;
        Verdicts::of(&view).has_trigger()
    }
}
