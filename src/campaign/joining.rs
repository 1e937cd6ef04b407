//! Makes a starting instance part of its campaign, with all that it learnt before.

use super::{
    Background, Cores, SharedKnowledge, SharedState,
    exchange::{self, Importer},
    inference, refinement,
    resume::{Inheritance, keep_copy},
};
use crate::{
    analysis::{Analysed, Analysis, Model, PendingSvf, SiteNetwork, ValueFlow},
    error::{Error, Result, notify},
    findings::Placement,
    program::{Program, SiteId},
    replay::{RunRecord, StoredRun},
    shared::{Membership, Shape},
    steer::{Policy, Stage},
    store::{FaultList, InstanceFolder, Ledger, Progress, SiteWork},
};
use std::sync::Arc;
use xxhash_rust::xxh64::xxh64;

/// What an instance brings to its campaign.
pub(crate) struct Arrival {
    pub analysed: Analysed,
    pub pending_svf: Option<PendingSvf>,
    pub value_flow: ValueFlow,
    pub record: RunRecord,
    pub policy: Policy,
    /// These come before all others, whatever the ranking learns.
    pub first_sites: Vec<SiteId>,
    /// Whether evidence on a site bears on others.
    pub propagates: bool,
    pub cores: Option<Cores>,
}

pub(crate) struct Joined {
    pub state: Arc<SharedState>,
    pub knowledge: SharedKnowledge,
    /// In the order in which they are to stop.
    pub threads: Vec<Background>,
    pub progress: Progress,
    pub program: Program,
    pub placement: Placement,
    pub build: u64,
    /// It does not go on from a run of this same build.
    pub is_new_build: bool,
    /// Of each flagged block: its key, and the one that earlier releases gave it.
    pub flag_keys: Vec<(u64, u64)>,
}

/// This starts threads, so the environment must not be changed by us afterwards.
pub(crate) fn join(folder: &InstanceFolder, arrival: Arrival) -> Result<Joined> {
    let Arrival { analysed: Analysed { analysis, opened, .. }, record, policy, .. } = arrival;
    if StoredRun::is_newer(folder) || FaultList::is_newer(folder) || SiteWork::is_newer(folder) {
        let cause = format!("{} was written by a newer Bayzzer", folder.path().display());
        return Err(Error::new(cause, "upgrade Bayzzer"));
    }
    let (keys, build): (Arc<[u64]>, _) = (analysis.keys().into(), analysis.fingerprint);
    let shape =
        Shape { sites: analysis.program.site_count(), flags: analysis.placement.flags.len() };
    let Inheritance { file, records, carried_over } = Inheritance::take(folder, &analysis, &keys)?;
    let earlier = folder.has_progress().then(|| folder.progress().map_err(notify).ok()).flatten();
    let is_new_build = match StoredRun::load(folder) {
        Ok(stored) => stored.build != Some(build),
        Err(_) => carried_over.is_some() || !folder.has_progress(),
    };
    let invocation = record.invocation();
    StoredRun::begin(folder, record, (build, opened, &analysis.program.provenance), is_new_build)?;
    let checksum = keep_copy(&analysis, folder)?;

    // Without the derivations, so that instances stay together when SVF's result comes in.
    let identity = (build, &analysis.placement, &analysis.rules, arrival.value_flow as u8);
    let identity = xxh64(&postcard::to_stdvec(&identity).unwrap_or_default(), 0);
    let membership = Membership::join(folder.out(), identity, shape, |board, name| {
        Importer::new(folder.out(), build, Arc::clone(&keys)).run(board, name);
        board.ask();
    })?;
    // Before the first export, which takes a failure that the board lacks for a cleared one.
    let mut own = Ledger::default();
    own.merge(&file);
    membership.board.absorb(keys.iter().map(|&key| own.total(key)));

    let progress = Progress {
        invocation,
        policy,
        stage: Stage::ExploreWithinFunctions,
        seconds: earlier.as_ref().map_or(0.0, |earlier| earlier.seconds),
        harvests: earlier.as_ref().map(|earlier| earlier.harvests.clone()).unwrap_or_default(),
        counters: earlier.map(|earlier| earlier.counters).unwrap_or_default(),
        problem: None,
        without_worker: None,
        is_paused: false,
        analysis: checksum,
        board: membership.name.clone(),
        carried_over,
    };
    folder.save_progress(&progress)?;
    let state = Arc::new(SharedState {
        membership,
        own: records.into(),
        inferences: progress.counters.inferences.into(),
        analysis: checksum.into(),
        better_network: None.into(),
        stale_sites: Default::default(),
        is_fuzzing: false.into(),
        problem: None.into(),
        cores: arrival.cores,
    });

    state.note_stale_sites(&analysis);
    let network = SiteNetwork::of(&analysis, Model::default());
    let flag_keys = analysis.flag_keys().collect();
    let Analysis { program, placement, derivations, .. } = analysis;
    // The engine is about to be built, which is when memory peaks.
    drop(derivations);
    let svf = arrival.pending_svf.map(|pending| refinement::start(pending, folder.clone(), &state));
    let inference = inference::start(network, arrival.propagates, &state)?;
    let knowledge =
        SharedKnowledge::new(Arc::clone(&state), inference.thread().clone(), arrival.first_sites);
    let importer = Importer::new(folder.out(), build, keys);
    let exchange = exchange::start(&state, folder.clone(), file, importer)?;
    let threads = svf.transpose()?.into_iter().chain([inference, exchange]).collect();
    Ok(Joined {
        state,
        knowledge,
        threads,
        progress,
        program,
        placement,
        build,
        is_new_build,
        flag_keys,
    })
}
