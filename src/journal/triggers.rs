//! Keeps one input for each triggered site. AFL++ discards a crash whose coverage it has seen,
//! even at a new site. A target can write anything to the probe map, so a crash counts only once
//! its input has been run alone.

use super::confirmer::{Answer, Claim, Confirmer, Crash};
use crate::{
    error::Result,
    program::{Program, SiteId},
    store::{AflFolder, InstanceFolder, Replay, Trigger},
};
use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

/// How many crashing inputs are replayed, for one site, in search of one that crashes alone.
const MOST_REPLAYS: u32 = 32;

struct Kept {
    trigger: Trigger,
    /// None if this build has no such site.
    site: Option<SiteId>,
    replays: u32,
    replaying: bool,
    /// The input, from when the trigger changes until it is safely on disk.
    unsaved: Option<Vec<u8>>,
}

pub(super) struct TriggerStore {
    folder: InstanceFolder,
    program: Arc<Program>,
    /// The fingerprint of the program, as triggers name it.
    build: String,
    confirmer: Confirmer,
    /// By the site's name.
    kept: BTreeMap<String, Kept>,
    /// Sites that count as triggered, and that [`Self::collect`] has not yet returned.
    established: Vec<SiteId>,
}

impl TriggerStore {
    /// Takes over the inputs of earlier runs. Those that this build has not confirmed are replayed.
    pub fn resume(
        folder: InstanceFolder,
        program: Arc<Program>,
        binary: u64,
        confirmer: Confirmer,
    ) -> Result<Self> {
        let mut records: HashMap<_, _> =
            folder.triggers()?.into_iter().map(|trigger| (trigger.site.clone(), trigger)).collect();
        let inputs = folder.trigger_inputs()?;
        let is_wanted = |name: &String| inputs.contains_key(name);
        let names = program.sites().map(|(id, site)| (site.name.to_string(), id));
        let sites: HashMap<_, _> = names.filter(|(name, _)| is_wanted(name)).collect();
        let (build, kept, established) = (Trigger::build_of(binary), BTreeMap::new(), Vec::new());
        let mut store = Self { folder, program, build, confirmer, kept, established };
        for (name, input) in inputs {
            let site = sites.get(&name).copied();
            let anew = || Some(store.new_trigger(site?, String::new(), Duration::ZERO));
            let Some(trigger) = records.remove(&name).or_else(anew) else { continue };
            let stands = trigger.build == store.build && trigger.replay == Replay::Confirmed;
            let kept = Kept { trigger, site, replays: 0, replaying: false, unsaved: None };
            store.kept.insert(name.clone(), kept);
            if stands {
                store.established.extend(site);
            } else {
                store.replay(Claim { name, input });
            }
        }
        Ok(store)
    }

    /// Says whether the site is new. If so, [`Self::save`] should follow at once.
    pub fn crashed(&mut self, site: SiteId, kind: String, input: &[u8], age: Duration) -> bool {
        let name = self.program.site(site).name.to_string();
        let is_new = !self.kept.contains_key(&name);
        if is_new {
            let (trigger, unsaved) = (self.new_trigger(site, kind, age), Some(input.to_vec()));
            let kept = Kept { trigger, site: Some(site), replays: 0, replaying: false, unsaved };
            self.kept.insert(name.clone(), kept);
        }
        let kept = &self.kept[&name];
        if kept.trigger.replay != Replay::Confirmed
            && !kept.replaying
            && kept.replays < MOST_REPLAYS
        {
            self.replay(Claim { name, input: input.to_vec() });
        }
        is_new
    }

    /// Takes in finished replays, waiting at most `patience` for the others. Returns the sites
    /// that now count as triggered.
    pub fn collect(&mut self, patience: Duration, age: Duration) -> Vec<SiteId> {
        let deadline = Instant::now() + patience;
        while self.kept.values().any(|kept| kept.replaying) {
            let left = deadline.saturating_duration_since(Instant::now());
            let Ok(answer) = self.confirmer.answers.recv_timeout(left) else {
                break;
            };
            self.judge(answer, age);
        }
        std::mem::take(&mut self.established)
    }

    /// Where the input of a site that counts as triggered is.
    pub fn input_path(&self, site: SiteId) -> Option<PathBuf> {
        let kept = self.kept.get(&self.program.site(site).name.to_string())?;
        Some(self.folder.input_path(&kept.trigger))
    }

    /// What cannot be written, as on a full disk, stays for the next call.
    pub fn save(&mut self) -> Result<()> {
        for kept in self.kept.values_mut() {
            if let Some(input) = &kept.unsaved {
                self.folder.save_trigger(&kept.trigger, input)?;
                if kept.trigger.replay == Replay::Confirmed {
                    let age = Duration::try_from_secs_f64(kept.trigger.seconds).unwrap_or_default();
                    AflFolder(self.folder.afl_folder()).add_trigger(input, age)?;
                }
                kept.unsaved = None;
            }
        }
        Ok(())
    }

    fn new_trigger(&self, site: SiteId, kind: String, age: Duration) -> Trigger {
        let site = self.program.site(site);
        Trigger {
            site: site.name.to_string(),
            file: site.file.to_owned(),
            line: site.line,
            function: site.function.to_owned(),
            kind,
            seconds: age.as_secs_f64(),
            replay: Replay::Pending,
            build: self.build.clone(),
            stack: Vec::new(),
        }
    }

    fn replay(&mut self, claim: Claim) {
        if let Some(kept) = self.kept.get_mut(&claim.name) {
            kept.replays += 1;
            kept.replaying = self.confirmer.ask(claim);
        }
    }

    fn judge(&mut self, (Claim { name, input }, crash): Answer, age: Duration) {
        let Some(kept) = self.kept.get_mut(&name) else { return };
        kept.replaying = false;
        let is_from_this_build = kept.trigger.build == self.build;
        let replay = match &crash {
            Ok(Some(Crash { site, kind, stack })) if Some(*site) == kept.site => {
                let site = self.program.site(*site);
                (kept.trigger.file, kept.trigger.line) = (site.file.to_owned(), site.line);
                (kept.trigger.kind, kept.trigger.build) = (kind.clone(), self.build.clone());
                kept.trigger.stack.clone_from(stack);
                Replay::Confirmed
            }
            // One that never crashed alone shows no fix by passing on a later build.
            _ if kept.trigger.replay == Replay::Failed => Replay::Failed,
            Ok(_) if is_from_this_build => Replay::Failed,
            Ok(_) => Replay::Outdated,
            Err(_) => Replay::Untried,
        };
        // The first input is the one to keep, unless a later one does better.
        if kept.replays == 1 || replay == Replay::Confirmed {
            kept.trigger.replay = replay;
            kept.unsaved = Some(input.clone());
        }
        if replay == Replay::Confirmed || (replay == Replay::Untried && is_from_this_build) {
            self.established.extend(kept.site);
        } else if let Ok(Some(Crash { site, kind, .. })) = crash {
            self.crashed(site, kind, &input, age);
        }
    }
}
