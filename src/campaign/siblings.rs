//! What the other harnesses of a project have for this one: evidence on shared sites, and inputs.

use crate::{
    analysis::Analysis,
    files,
    shared::SiteProgress,
    steer::task::Inputs,
    store::{InstanceFolder, Record, Roster, Saved},
    toolchain::LARGEST_INPUT,
};
use rustc_hash::FxHashMap;
use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

/// By key, over all harnesses: triggers and executions. What another harness reaches, this one may
/// still not. None unless the campaign `out` is part of a project.
pub(super) fn evidence(out: &Path, build: u64, keys: &[u64]) -> Option<Vec<SiteProgress>> {
    let project = out.parent()?;
    let roster = Roster::load(project).ok()??;
    let sites = keys.iter().copied().zip(0..).filter(|&(key, _)| Analysis::is_key_of_site(key));
    let slots: FxHashMap<u64, usize> = sites.collect();
    let mut all = vec![SiteProgress::default(); keys.len()];
    let campaigns =
        roster.harnesses.keys().map(|name| InstanceFolder::find_all(&project.join(name)));
    for file in campaigns.flatten().flatten().filter_map(|folder| folder.evidence().ok()?) {
        for (key, Record { triggered, executions, .. }) in
            file.for_build(build, roster.started).records
        {
            if let Some(&slot) = slots.get(&key) {
                all[slot].triggered |= triggered;
                all[slot].executions = all[slot].executions.saturating_add(executions);
            }
        }
    }
    Some(all)
}

/// The queues of the other harnesses' instances.
pub(crate) struct SiblingQueues {
    own: PathBuf,
    /// By queue: when it had last changed, as of its last reading.
    read: FxHashMap<PathBuf, SystemTime>,
    /// Those that have changed since, the latest last.
    changed: Vec<(SystemTime, PathBuf)>,
}

impl SiblingQueues {
    /// None unless that instance's campaign is part of a project.
    pub fn of(instance: &InstanceFolder) -> Option<Self> {
        let (own, (read, changed)) = (instance.out().to_owned(), Default::default());
        let mut queues = Roster::is_in(own.parent()?).then_some(Self { own, read, changed })?;
        queues.look();
        Some(queues)
    }

    /// The entries that one queue has gained, the newest first. The queue that changed last comes
    /// first, as it has had the others' best. After the last comes None, and a new look at all.
    pub fn next_news(&mut self) -> Option<Inputs> {
        let Some((changed, queue)) = self.changed.pop() else {
            self.look();
            return None;
        };
        let before = self.read.insert(queue.clone(), changed);
        let entries = files::entries(&queue).unwrap_or_default().into_iter().rev();
        let news = entries.filter(move |entry| files::modified(entry) >= before);
        Some(Box::new(news.flat_map(|entry| files::read_start(&entry, LARGEST_INPUT))))
    }

    fn look(&mut self) {
        let Some(project) = self.own.parent() else { return };
        let roster = Roster::load(project).ok().flatten().unwrap_or_default();
        let others = roster.harnesses.keys().map(|name| project.join(name));
        let instances =
            others.filter(|out| *out != self.own).flat_map(|out| InstanceFolder::find_all(&out));
        let queues = instances.flatten().map(|it| it.afl_folder().join(Saved::Entry.folder_name()));
        self.changed = queues.filter_map(|queue| Some((files::modified(&queue)?, queue))).collect();
        self.changed.retain(|(changed, queue)| self.read.get(queue) != Some(changed));
        self.changed.sort();
    }
}
