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
    /// Those that there were at the last look at the verdicts, which reads the whole analysis.
    faults: Vec<String>,
}

impl TriggerWatch {
    pub fn new(out: &Path) -> Self {
        Self { out: out.to_owned(), started: SystemTime::now(), faults: Vec::new() }
    }

    pub fn is_triggered(&mut self) -> bool {
        let mut folders = InstanceFolder::find_all(&self.out).unwrap_or_default();
        // Until an instance has resumed, its files are of an earlier build, or of other findings.
        folders.retain(|folder| folder.progress_modified() > Some(self.started));
        let mut faults = Vec::new();
        for folder in &folders {
            let triggers = folder.triggers().unwrap_or_default().into_iter();
            let standing = triggers.filter(|each| each.replay.counts());
            faults.extend(standing.map(|each| each.site + &each.build));
            faults.extend(FaultList::of(folder).faults.into_iter().map(|each| each.input));
        }
        if faults == self.faults {
            return false;
        }
        let Ok(view) = CampaignView::unranked(&self.out) else { return false };
        self.faults = faults;
        Verdicts::of(&view).has_trigger()
    }
}
