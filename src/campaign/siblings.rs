//! What the other harnesses of a project have learnt of the sites that they share with this one.

use crate::{
    analysis::Analysis,
    shared::SiteProgress,
    store::{InstanceFolder, Record, Roster},
};
use rustc_hash::FxHashMap;
use std::path::Path;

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
