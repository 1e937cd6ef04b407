//! Runs a crashing input alone, on a thread of its own, to see that it replays.

use crate::{
    campaign::{Background, Load, SharedState},
    error::Result,
    program::SiteId,
    replay::{Ending, Runner},
    triage::Examiner,
};
use std::{
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    time::Duration,
};

/// An input that triggered a site under the fuzzer.
pub(super) struct Claim {
    /// The site's.
    pub name: String,
    pub input: Vec<u8>,
}

/// A claim, and the site and kind of its crash when it was run alone. A run that took too long
/// has none. The error is for one that could not be made.
pub(super) type Answer = (Claim, Result<Option<(SiteId, String)>>);

pub(super) struct Confirmer {
    claims: Sender<Claim>,
    pub answers: Receiver<Answer>,
    thread: Background,
}

impl Confirmer {
    pub fn start(runner: Runner, state: &Arc<SharedState>) -> Result<Self> {
        let (claims, waiting) = mpsc::channel::<Claim>();
        let (answered, answers) = mpsc::channel();
        let limit = Examiner::new(runner.clone()).crash_limit();
        let thread = Background::start(
            "bayzzer-replay",
            Load::StartsProcesses,
            state,
            move |_, is_stopping| {
                let Some(claim) = waiting.try_recv().ok().filter(|_| !is_stopping()) else {
                    return Duration::from_secs(1);
                };
                let trigger =
                    runner.run(&[&claim.input], limit, is_stopping).map(|ending| match ending {
                        Ending::Faulty(mut symptoms) => symptoms.swap_remove(0).trigger,
                        _ => None,
                    });
                let _ = answered.send((claim, trigger));
                Duration::ZERO
            },
        )?;
        Ok(Self { claims, answers, thread })
    }

    /// Says whether an answer will come.
    pub fn ask(&self, claim: Claim) -> bool {
        let is_sent = self.claims.send(claim).is_ok();
        self.thread.thread().unpark();
        is_sent
    }
}
