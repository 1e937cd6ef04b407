//! A campaign as a whole, read from its output folder while it runs or afterwards.

use crate::{
    analysis::{Analysis, Model, Ranking, SiteNetwork, stored_analysis},
    error::{Error, Result, notify},
    files,
    findings::{Finding, Outcome},
    program::SiteId,
    shared::{Board, SiteProgress, board_path},
    store::{InstanceFolder, Ledger, Progress, Trigger},
};
use serde::Serialize;
use std::{
    cmp::Reverse,
    collections::HashSet,
    path::{Path, PathBuf},
};

pub struct InstanceView {
    pub folder: InstanceFolder,
    pub progress: Progress,
    pub is_running: bool,
    pub triggers: Vec<Trigger>,
}

pub struct CampaignView {
    pub out: PathBuf,
    /// That of its program's file.
    pub name: String,
    pub analysis: Analysis,
    /// Never empty. The first speaks for the campaign.
    pub instances: Vec<InstanceView>,
    /// These two are by site, and over all instances.
    pub ranking: Ranking,
    pub sites: Vec<SiteProgress>,
    /// By flagged block.
    pub flags: Vec<SiteProgress>,
    /// That of `analysis`, as instances name it.
    pub(crate) checksum: u64,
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

impl InstanceView {
    fn program_path(&self) -> PathBuf {
        files::real_name(self.progress.invocation.words.first().map_or("", String::as_str).as_ref())
    }
}

impl CampaignView {
    pub fn open(out: &Path) -> Result<Self> {
        let mut view = Self::unranked(out)?;
        view.rank();
        Ok(view)
    }

    /// Runs no inference, so the ranking may be behind the evidence, or empty.
    pub fn unranked(out: &Path) -> Result<Self> {
        let instances = read_instances(out)?;
        let (analysis, checksum) = read_analysis(&instances)?;
        let ranking = Ranking { probabilities: Vec::new(), evidence: Vec::new(), converged: true };
        let (out, sites, flags) = (out.to_owned(), Vec::new(), Vec::new());
        let name =
            instances[0].program_path().file_name().unwrap_or_default().display().to_string();
        let mut view = Self { out, name, analysis, checksum, instances, ranking, sites, flags };
        view.read_evidence();
        Ok(view)
    }

    /// Reads again what changes while a campaign runs. After a rebuild, that is the analysis too.
    pub fn refresh(&mut self) -> Result<()> {
        let instances = read_instances(&self.out)?;
        if instances[0].progress.analysis != self.checksum {
            (self.analysis, self.checksum) = read_analysis(&instances)?;
            self.ranking.evidence.clear();
        }
        self.instances = instances;
        self.read_evidence();
        self.rank();
        Ok(())
    }

    /// The program that the campaign fuzzed.
    pub fn program_path(&self) -> PathBuf {
        self.instances[0].program_path()
    }

    fn read_evidence(&mut self) {
        let (keys, site_count) = (self.analysis.keys(), self.analysis.program.site_count());
        let board = self.board().filter(|board| board.progress().count() == keys.len());
        let since = board.as_ref().map_or(u64::MAX, Board::created);
        let mut ledger = Ledger::default();
        for instance in &self.instances {
            if let Ok(Some(file)) = instance.folder.evidence().map_err(notify) {
                ledger.merge(
                    &file.with_keys_of(&self.analysis).for_build(self.analysis.fingerprint, since),
                );
            }
        }
        let shared = |slot| board.as_ref().map(|board| board.progress_of(slot)).unwrap_or_default();
        let slots =
            keys.iter().enumerate().map(|(slot, &key)| shared(slot).absorb(ledger.total(key)));
        self.sites = slots.collect();
        self.flags = self.sites.split_off(site_count);

        // A trigger is on disk before the evidence is.
        let build = Trigger::build_of(self.analysis.fingerprint);
        let triggers = self.instances.iter().flat_map(|instance| &instance.triggers);
        let triggered: HashSet<u64> = triggers
            .filter(|trigger| trigger.replay.counts() && trigger.build == build)
            .filter_map(|trigger| u64::from_str_radix(&trigger.site, 16).ok())
            .collect();
        for ((_, site), progress) in self.analysis.program.sites().zip(&mut self.sites) {
            progress.triggered |= triggered.contains(&site.name.0);
            progress.reached |= progress.triggered;
        }
        let is_wanted = self.instances[0].is_running || self.ranking.evidence.is_empty();
        if let Some(ranking) = board.filter(|_| is_wanted).and_then(|board| board.ranking()) {
            self.ranking = ranking;
        }
    }

    /// A running campaign's ranking is the one that steers it. Any other is brought up to date.
    fn rank(&mut self) {
        let evidence: Vec<_> = self.sites.iter().map(|site| site.evidence()).collect();
        let is_live =
            self.instances[0].is_running && self.board().is_some_and(|board| board.published() > 0);
        if self.ranking.evidence.len() != evidence.len()
            || (!is_live && self.ranking.evidence != evidence)
        {
            let network = SiteNetwork::of(&self.analysis, Model::default());
            self.ranking = network.rank(evidence, |site| self.sites[site].effort(), || false);
        }
    }

    fn board(&self) -> Option<Board> {
        let InstanceView { folder, progress, .. } = &self.instances[0];
        (progress.analysis == self.checksum)
            .then(|| Board::open(&board_path(folder.out(), &progress.board)).ok())?
    }

    pub fn finding_fates(&self) -> Vec<FindingFate<'_>> {
        let (program, placement) = (&self.analysis.program, &self.analysis.placement);
        let fates = placement.findings.iter().map(|placed| {
            let flagged = placed.flag.iter().flat_map(|flag| &placement.flags[flag.index()].sites);
            let place = placed.place.map(|(file, line)| (program.lines.path(file), line));
            let is_on_line =
                |site: &SiteId| Some((program.site(*site).file, program.site(*site).line)) == place;
            let sites: Vec<_> = flagged.copied().filter(is_on_line).collect();
            let fate = match placed.flag {
                _ if sites.iter().any(|site| self.sites[site.index()].triggered) => Fate::Confirmed,
                Some(flag) if self.flags[flag.index()].reached => Fate::Exercised,
                None if placed.outcome != Outcome::Unreachable => Fate::NotPlaced,
                _ => Fate::NeverReached,
            };
            FindingFate {
                finding: &placed.finding,
                outcome: placed.outcome.to_string(),
                place,
                sites,
                fate,
            }
        });
        fates.collect()
    }
}

/// Running ones first, then the one that ran last. One that is damaged does not hide the others.
fn read_instances(out: &Path) -> Result<Vec<InstanceView>> {
    let (mut instances, mut errors) = (Vec::new(), Vec::new());
    for folder in InstanceFolder::find_all(out)? {
        match folder.progress().and_then(|progress| Ok((progress, folder.triggers()?))) {
            Ok((progress, triggers)) => {
                instances.push(InstanceView {
                    is_running: !progress.is_paused && folder.is_running(),
                    folder,
                    progress,
                    triggers,
                });
            }
            Err(error) => errors.push(error),
        }
    }
    if instances.is_empty() {
        return Err(errors.remove(0));
    }
    errors.into_iter().for_each(notify);
    instances.sort_by_cached_key(|each| {
        (!each.is_running, Reverse(each.folder.progress_modified().filter(|_| !each.is_running)))
    });
    Ok(instances)
}

fn read_analysis(instances: &[InstanceView]) -> Result<(Analysis, u64)> {
    let read = |instance: &InstanceView| {
        Ok((Analysis::load(&instance.folder.analysis_path())?, instance.progress.analysis))
    };
    let leader = &instances[0];
    // The one beside the program serves too, if it is of the build that was fuzzed.
    let original = || {
        let fuzzed = leader.folder.evidence().ok()??.binary;
        let found =
            stored_analysis(&leader.program_path()).filter(|each| each.fingerprint == fuzzed)?;
        Some((found, leader.progress.analysis))
    };
    read(leader).or_else(|error: Error| {
        let other = instances[1..].iter().map(read).find_map(Result::ok).or_else(original);
        other.ok_or(Error { fix: "resume the campaign, which writes it again".into(), ..error })
    })
}
