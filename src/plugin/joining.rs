//! Makes a starting instance part of its campaign, with all that it learnt before.

use super::{commons::Commons, exchange::Importer, resume::Inheritance};
use crate::{
    analysis::Analysis,
    error::{IoContext, Result, notify},
    files,
    schedule::{Stage, policy::PolicyName},
    shared::{Membership, Shape},
    store::{EvidenceFile, InstanceFolder, Invocation, Ledger, Progress},
};
use std::sync::Arc;
use xxhash_rust::xxh64::xxh64;

pub(super) struct Joined {
    pub commons: Arc<Commons>,
    pub progress: Progress,
    /// The instance's evidence, as it is on disk.
    pub file: EvidenceFile,
    pub keys: Arc<[u64]>,
}

pub(super) fn join(
    folder: &InstanceFolder,
    analysis: &Analysis,
    invocation: Invocation,
    policy: PolicyName,
) -> Result<Joined> {
    let (keys, binary): (Arc<[u64]>, _) = (analysis.keys().into(), analysis.fingerprint);
    let shape =
        Shape { sites: analysis.program.site_count(), flags: analysis.placement.flags.len() };
    let Inheritance { file, records, carried_over } =
        Inheritance::take(folder, binary, &keys, shape.sites)?;
    let earlier = folder.has_progress().then(|| folder.progress().map_err(notify).ok()).flatten();
    let checksum = keep_copy(analysis, folder)?;

    let membership = Membership::join(folder.out(), checksum, shape, |board, name| {
        Importer::new(folder.out(), binary, Arc::clone(&keys)).run(board, name);
        board.ask();
    })?;
    // Before the first export, which takes a failure that the board lacks for a cleared one.
    let mut own = Ledger::default();
    own.merge(&file);
    membership.board.absorb(keys.iter().map(|&key| own.total(key)));

    let progress = Progress {
        invocation,
        policy,
        stage: Stage::ExploreBetweenFunctions,
        seconds: earlier.as_ref().map_or(0.0, |earlier| earlier.seconds),
        harvests: earlier.as_ref().map(|earlier| earlier.harvests.clone()).unwrap_or_default(),
        counters: earlier.map(|earlier| earlier.counters).unwrap_or_default(),
        problem: None,
        analysis: checksum,
        board: membership.name.clone(),
        carried_over,
    };
    folder.save_progress(&progress)?;
    let inferences = progress.counters.inferences.into();
    let commons = Arc::new(Commons { membership, own: records.into(), inferences });
    Ok(Joined { commons, progress, file, keys })
}

/// Returns the copy's checksum.
fn keep_copy(analysis: &Analysis, folder: &InstanceFolder) -> Result<u64> {
    let (path, bytes) = (folder.analysis_path(), analysis.to_bytes());
    files::replace(&path, &bytes).cannot("write", &path)?;
    Ok(xxh64(&bytes, 0))
}
