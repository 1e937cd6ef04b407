//! Runs a crashing input alone, on a thread of its own, to see that it replays.

use crate::{
    campaign::{Background, Load, SharedState},
    error::Result,
    program::SiteId,
    replay::{Ending, Runner},
    store::Category,
    triage::{Diagnosis, Examiner, Symbols},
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

pub(super) struct Crash {
    pub site: SiteId,
    pub kind: String,
    /// As [`crate::store::Trigger::stack`].
    pub stack: Vec<(String, u32)>,
}

/// A claim, and its crash at a site when it was run alone. A run that took too long has none. The
/// error is for one that could not be made.
pub(super) type Answer = (Claim, Result<Option<Crash>>);

pub(super) struct Confirmer {
    claims: Sender<Claim>,
    pub answers: Receiver<Answer>,
    thread: Background,
}

impl Confirmer {
    pub fn start(runner: Runner, finds_stacks: bool, state: &Arc<SharedState>) -> Result<Self> {
        let (claims, waiting) = mpsc::channel::<Claim>();
        let (answered, answers) = mpsc::channel();
        let (examiner, mut symbols) = (Examiner::new(runner), Symbols::default());
        let thread = Background::start(
            "bayzzer-replay",
            Load::StartsProcesses,
            state,
            move |_, is_stopping| {
                let Some(claim) = waiting.try_recv().ok().filter(|_| !is_stopping()) else {
                    return Duration::from_secs(1);
                };
                let crash = |ending| {
                    let Ending::Faulty(mut symptoms) = ending else { return None };
                    let sighting = examiner.sighting(symptoms.swap_remove(0), Category::Crash);
                    let (site, kind) = sighting.symptom.trigger.clone()?;
                    symbols.look_up(sighting.symptom.stack.iter().filter(|_| finds_stacks));
                    let stack =
                        finds_stacks.then(|| Diagnosis::of(&sighting, &symbols).fault.lines());
                    Some(Crash { site, kind, stack: stack.unwrap_or_default() })
                };
                let ending = examiner.runner.run(&claim.input, examiner.crash_limit(), is_stopping);
                let _ = answered.send((claim, ending.map(crash)));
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
