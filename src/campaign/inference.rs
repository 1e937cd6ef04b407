//! Inference for all instances on a machine. Whichever first sees a request meets it, so there is
//! no leader whose death would have to be noticed.

use super::{Background, Load, SharedState, is_on_fuzzers_core};
use crate::{
    analysis::{LiveNetwork, SiteNetwork},
    error::Result,
    shared::{Duty, Membership},
};
use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// On the fuzzer's own core, each inference is followed by a rest so many times as long.
const REST_FACTOR: u32 = 8;

/// Gives the duty up even in a panic, so that another instance can take it.
struct OnDuty<'a>(&'a Membership);

impl Drop for OnDuty<'_> {
    fn drop(&mut self) {
        self.0.give_up(Duty::Inference);
    }
}

pub(super) fn start(
    network: SiteNetwork,
    propagates: bool,
    state: &Arc<SharedState>,
) -> Result<Background> {
    let live = move |network: SiteNetwork| {
        LiveNetwork::new(if propagates { network } else { network.without_links() })
    };
    let (mut network, mut rests_until) = (live(network), Instant::now());
    Background::start("bayzzer-infer", Load::Computes, state, move |state, is_stopping| {
        let board = state.board();
        if let Some(better) = state.better_network.lock().take() {
            network = live(better);
            board.ask();
        }
        let began = Instant::now();
        let is_wanted = began >= rests_until && board.open_request().is_some();
        if is_wanted && state.membership.take(Duty::Inference) {
            let _duty = OnDuty(&state.membership);
            // Another instance may have met it in the meantime.
            if let Some(request) = board.open_request() {
                answer(&mut network, state, request, is_stopping);
            }
            if is_on_fuzzers_core() {
                rests_until = Instant::now() + REST_FACTOR * began.elapsed();
            }
        }
        POLL_INTERVAL
    })
}

fn answer(
    network: &mut LiveNetwork,
    state: &SharedState,
    request: u64,
    is_stopping: &dyn Fn() -> bool,
) {
    let board = state.board();
    let sites: Vec<_> = board.progress().take(board.shape().sites).collect();
    let evidence = sites.iter().map(|site| site.evidence()).collect();
    let ranking = network.rank(evidence, |site| sites[site].effort(), is_stopping);
    if !is_stopping() {
        board.publish(&ranking, request);
        state.inferences.fetch_add(1, Relaxed);
    }
}
