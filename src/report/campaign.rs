//! A campaign as a whole, read from its output folder while it runs or afterwards.

use crate::{
    analysis::{Analysis, Ranking},
    error::{Error, Result},
    findings::Finding,
    program::SiteId,
    shared::{Board, SiteProgress},
    store::{InstanceFolder, Progress},
};
use serde::Serialize;
use std::path::{Path, PathBuf};

pub struct InstanceView {
    pub folder: InstanceFolder,
    pub progress: Progress,
    pub is_running: bool,
}

pub struct CampaignView {
    pub out: PathBuf,
    pub analysis: Analysis,
    /// Never empty. The first speaks for the campaign.
    pub instances: Vec<InstanceView>,
    /// These two are by site, and over all instances.
    pub ranking: Ranking,
    pub sites: Vec<SiteProgress>,
}

/// What became of an analyser's finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// A site on its line was triggered.
    Confirmed,
    /// Its code ran, with no crash there.
    Exercised,
    NeverReached,
    /// It is ambiguous or unmatched, so it was no target.
    NotPlaced,
}

pub struct FindingFate<'a> {
    pub finding: &'a Finding,
    /// `matched`, `moved`, `ambiguous`, `unreachable` or `unmatched`.
    pub outcome: String,
    /// The file and line of the program where it was placed.
    pub place: Option<(&'a str, u32)>,
    /// The sites on that line.
    pub sites: Vec<SiteId>,
    pub fate: Fate,
}

impl CampaignView {
    pub fn open(out: &Path) -> Result<Self> {
        let analysis = Analysis::load(&InstanceFolder::find_all(out)?[0].analysis_path())?;
        let ranking = Ranking { probabilities: Vec::new(), evidence: Vec::new(), converged: true };
        let mut view =
            Self { out: out.to_owned(), analysis, instances: vec![], ranking, sites: vec![] };
        view.refresh()?;
        Ok(view)
    }

    /// Reads again what changes while a campaign runs.
    pub fn refresh(&mut self) -> Result<()> {
        self.instances.clear();
        for folder in InstanceFolder::find_all(&self.out)? {
            let (progress, is_running) = (folder.progress()?, folder.is_running());
            self.instances.push(InstanceView { folder, progress, is_running });
        }
        let board = Board::open(&self.instances[0].folder.ranking_path())?;
        self.ranking = board.ranking().ok_or(Error::new("no ranking yet", "try again"))?;
        self.sites = board.progress().collect();
        Ok(())
    }

    pub fn finding_fates(&self) -> Vec<FindingFate<'_>> {
        Vec::new()
    }
}
