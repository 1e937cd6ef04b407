//! Keeps one input for each triggered site. AFL++ discards a crash whose coverage it has seen,
//! even at a new site.

use super::replay::{Claim, Replayer, Verdict};
use crate::{
    error::Result,
    program::{Program, SiteId},
    store::{InstanceFolder, Replay, Trigger},
};
use std::{
    collections::{BTreeMap, HashMap},
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

/// How many crashing inputs are replayed, for one site, in search of one that crashes alone.
const MOST_REPLAYS: u32 = 32;

struct Kept {
    trigger: Trigger,
    replays: u32,
    replaying: bool,
    /// The input, from when the trigger changes until it is safely on disk.
    unsaved: Option<Vec<u8>>,
}

pub(super) struct Keeper {
    folder: InstanceFolder,
    program: Arc<Program>,
    replayer: Replayer,
    kept: BTreeMap<SiteId, Kept>,
}

impl Keeper {
    /// Takes over the triggers of earlier runs whose sites the program still has.
    pub fn resume(
        folder: InstanceFolder,
        program: Arc<Program>,
        replayer: Replayer,
    ) -> Result<Self> {
        let mut earlier: HashMap<_, _> =
            folder.triggers()?.into_iter().map(|trigger| (trigger.site.clone(), trigger)).collect();
        let mut keeper =
            Self { folder, program: Arc::clone(&program), replayer, kept: BTreeMap::new() };
        for (id, site) in program.sites() {
            let Some(trigger) = earlier.remove(&site.name.to_string()) else {
                continue;
            };
            let path = keeper.folder.input_path(&trigger);
            // If the input is gone, the site must be found again.
            let Ok(input) = fs::read(&path) else { continue };
            let trigger = Trigger { file: site.file.to_owned(), line: site.line, ..trigger };
            keeper.kept.insert(id, Kept { trigger, replays: 0, replaying: false, unsaved: None });
            // The program may have been rebuilt, and the fault fixed.
            keeper.replay(id, input);
        }
        Ok(keeper)
    }

    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        self.kept.keys().copied()
    }

    /// Says whether the site is new. If so, [`Self::save`] should follow at once.
    pub fn crashed(&mut self, id: SiteId, kind: String, input: &[u8], age: Duration) -> bool {
        let is_new = !self.kept.contains_key(&id);
        let kept = self.kept.entry(id).or_insert_with(|| {
            let site = self.program.site(id);
            let trigger = Trigger {
                site: site.name.to_string(),
                file: site.file.to_owned(),
                line: site.line,
                function: site.function.to_owned(),
                kind,
                seconds: age.as_secs_f64(),
                replay: Replay::Untried,
            };
            Kept { trigger, replays: 0, replaying: false, unsaved: Some(input.to_vec()) }
        });
        if kept.trigger.replay != Replay::Confirmed
            && !kept.replaying
            && kept.replays < MOST_REPLAYS
        {
            self.replay(id, input.to_vec());
        }
        is_new
    }

    /// Takes in finished replays, waiting at most `patience` for the others. Returns the sites
    /// that only a replay triggered.
    pub fn collect(&mut self, patience: Duration, age: Duration) -> Vec<SiteId> {
        let deadline = Instant::now() + patience;
        let mut new_sites = Vec::new();
        while self.kept.values().any(|kept| kept.replaying) {
            let left = deadline.saturating_duration_since(Instant::now());
            let Ok(verdict) = self.replayer.verdicts.recv_timeout(left) else {
                break;
            };
            new_sites.extend(self.judge(verdict, age));
        }
        new_sites
    }

    /// What cannot be written, as on a full disk, stays for the next call.
    pub fn save(&mut self) -> Result<()> {
        for kept in self.kept.values_mut() {
            if let Some(input) = &kept.unsaved {
                self.folder.save_trigger(&kept.trigger, input)?;
                kept.unsaved = None;
            }
        }
        Ok(())
    }

    fn replay(&mut self, site: SiteId, input: Vec<u8>) {
        if let Some(kept) = self.kept.get_mut(&site) {
            kept.replays += 1;
            kept.replaying = self.replayer.claims.send(Claim { site, input }).is_ok();
        }
    }

    fn judge(&mut self, (claim, outcome): Verdict, age: Duration) -> Option<SiteId> {
        let kept = self.kept.get_mut(&claim.site)?;
        kept.replaying = false;
        let crash = outcome.ok()?.and_then(|crash| Some((crash.site?, crash.kind)));
        match crash {
            Some((site, kind)) if site == claim.site => {
                kept.trigger = Trigger { kind, replay: Replay::Confirmed, ..kept.trigger.clone() };
                kept.unsaved = Some(claim.input);
                None
            }
            elsewhere => {
                kept.trigger.replay = Replay::Failed;
                // The first input is the one to keep, unless a later one does better.
                if kept.replays == 1 {
                    kept.unsaved = Some(claim.input.clone());
                }
                let (site, kind) = elsewhere?;
                self.crashed(site, kind, &claim.input, age).then_some(site)
            }
        }
    }
}
