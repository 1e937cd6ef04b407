//! Keeps a process in which a harness's own mutator runs, and rests it when that fails.

use crate::{
    campaign::SharedState,
    error::Error,
    replay::{MutatorProcess, Runner},
    steer::task::Mutator,
};
use std::{
    io::ErrorKind,
    sync::Arc,
    time::{Duration, Instant},
};

/// A new process sheds what the mutator has leaked.
const CALLS_IN_PROCESS: u32 = 100_000;
/// After a failure it rests so many times as long as that took, with the next start.
const REST: u32 = 10;

pub(crate) struct HarnessMutator {
    runner: Runner,
    state: Arc<SharedState>,
    process: Option<MutatorProcess>,
    calls: u32,
    start_up: Duration,
    /// None once it has been given up.
    next_start: Option<Instant>,
}

impl HarnessMutator {
    pub fn new(runner: Runner, state: Arc<SharedState>) -> Self {
        let (process, calls, start_up) = Default::default();
        Self { runner, state, process, calls, start_up, next_start: Some(Instant::now()) }
    }

    fn start(&mut self) {
        let began = Instant::now();
        match MutatorProcess::start(&self.runner) {
            Ok(process) if process.has_mutator || process.has_cross_over => {
                (self.process, self.calls, self.start_up) = (Some(process), 0, began.elapsed());
                return;
            }
            // The program only names one.
            Ok(_) => {}
            Err(error) => *self.state.problem.lock() = Some(error),
        }
        self.next_start = None;
    }
}

impl Mutator for HarnessMutator {
    fn abilities(&mut self) -> [bool; 2] {
        self.process.take_if(|_| self.calls >= CALLS_IN_PROCESS);
        if self.process.is_none() && self.next_start.is_some_and(|start| start <= Instant::now()) {
            self.start();
        }
        self.process.as_ref().map_or([false; 2], |it| [it.has_mutator, it.has_cross_over])
    }

    fn change(
        &mut self,
        input: &mut Vec<u8>,
        other: Option<&[u8]>,
        most_and_seed: [u32; 2],
        edit: &mut dyn FnMut(&mut Vec<u8>, usize),
    ) {
        let Some(process) = &mut self.process else { return input.clear() };
        let began = Instant::now();
        self.calls += 1;
        let Err(failure) = process.change(input, other, most_and_seed, edit) else { return };
        input.clear();
        self.process = None;
        self.next_start = Some(Instant::now() + REST * (began.elapsed() + self.start_up));
        let is_slow = matches!(failure.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock);
        let fault = if is_slow { "hangs" } else { "crashes" };
        *self.state.problem.lock() = Some(Error::new(
            format!("the harness's own mutator {fault} on some inputs, so it gets fewer turns"),
            "have it accept any bytes, as libFuzzer also requires",
        ));
    }
}
