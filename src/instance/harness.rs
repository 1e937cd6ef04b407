//! Gives a harness's own mutator and cross-over their share of the mutants.

use crate::{
    error::Error,
    mutate::Tactics,
    replay::{HarnessMutator, Runner},
    schedule::{Find, Yields},
    toolchain::LARGEST_INPUT,
};
use std::{
    io,
    time::{Duration, Instant},
};

/// Other mutations take no more of the time from a mutator, whose author knows the format.
const MUTATORS_LEAST_SHARE: f64 = 0.5;
const LEAST_SHARE: f64 = 0.1;
/// libFuzzer's usual limit, which mutators expect. A longer seed may double.
const USUAL_ROOM: usize = 4096;
const MOST_ROUNDS: u32 = 3;
/// A new process sheds what the mutator has leaked.
const CALLS_IN_PROCESS: u32 = 100_000;
/// After a failure it rests so many times as long as that took, with the next start.
const REST: u32 = 10;

/// Who made a mutant: the harness, or we.
const HARNESS: usize = 1;

pub(super) struct Harness {
    runner: Runner,
    process: Option<HarnessMutator>,
    calls: u32,
    start_up: Duration,
    /// None once it has been given up.
    next_start: Option<Instant>,
    least_share: f64,
    share: f64,
    /// Each side's time, divided by its share. The one with the least is next.
    clocks: [f64; 2],
    yields: Yields<2>,
    random: fastrand::Rng,
    pub problem: Option<Error>,
}

impl Harness {
    pub fn new(runner: Runner, random: fastrand::Rng) -> Self {
        Self {
            runner,
            process: None,
            calls: 0,
            start_up: Duration::ZERO,
            next_start: Some(Instant::now()),
            least_share: LEAST_SHARE,
            share: 0.5,
            clocks: [0.0; 2],
            yields: Yields::default(),
            random,
            problem: None,
        }
    }

    /// Says whether it was the harness's turn, and that has written a mutant of `seed`.
    pub fn write(&mut self, seed: &[u8], input: &mut Vec<u8>, tactics: &mut Tactics) -> bool {
        if self.clocks[HARNESS] > self.clocks[1 - HARNESS] {
            return false;
        }
        let began = Instant::now();
        if self.process.is_none() && self.next_start.is_some_and(|start| start <= began) {
            self.start();
        }
        let is_written = self.mutate(seed, input, tactics).unwrap_or_else(|failure| {
            self.process = None;
            self.next_start = Some(Instant::now() + REST * (began.elapsed() + self.start_up));
            let fault = if is_time_out(&failure) { "hangs" } else { "crashes" };
            self.problem = Some(Error::new(
                format!("the harness's own mutator {fault} on some inputs, so it gets fewer turns"),
                "have it accept any bytes, as libFuzzer also requires",
            ));
            false
        });
        if self.process.is_none() {
            // Turns that it misses are not made up for.
            self.clocks[HARNESS] = self.clocks[1 - HARNESS];
        } else {
            self.spend(true, began.elapsed());
        }
        is_written
    }

    pub fn spend(&mut self, is_its_own: bool, time: Duration) {
        let share = if is_its_own { self.share } else { 1.0 - self.share };
        self.clocks[usize::from(is_its_own)] += time.as_secs_f64() / share;
        if let Some(merits) = self.yields.spend(is_its_own.into(), time) {
            let merits = merits.map(|merit| merit.powi(2));
            let earned = merits[HARNESS] / merits.iter().sum::<f64>();
            self.share = earned.clamp(self.least_share, 1.0 - LEAST_SHARE);
        }
    }

    pub fn credit(&mut self, is_its_own: bool, find: Find) {
        self.yields.credit(is_its_own.into(), find);
    }

    fn start(&mut self) {
        let began = Instant::now();
        match HarnessMutator::start(&self.runner) {
            Ok(process) if process.has_mutator || process.has_cross_over => {
                if process.has_mutator {
                    self.least_share = MUTATORS_LEAST_SHARE;
                }
                (self.process, self.calls, self.start_up) = (Some(process), 0, began.elapsed());
                return;
            }
            // The program only names one.
            Ok(_) => {}
            Err(error) => self.problem = Some(error),
        }
        self.next_start = None;
    }

    fn mutate(
        &mut self,
        seed: &[u8],
        input: &mut Vec<u8>,
        tactics: &mut Tactics,
    ) -> io::Result<bool> {
        let Self { process: Some(process), random, .. } = self else { return Ok(false) };
        let longest = self.runner.record.longest_input.min(LARGEST_INPUT);
        let most = (2 * seed.len()).max(USUAL_ROOM).min(longest);
        seed[..seed.len().min(most)].clone_into(input);
        for _ in 0..random.u32(1..=MOST_ROUNDS) {
            let crosses = process.has_cross_over && (!process.has_mutator || random.u8(..4) == 0);
            let other = crosses.then(|| tactics.whole_donor().unwrap_or(seed).to_vec());
            let mutate = |bytes: &mut Vec<u8>, most| tactics.mutate_field(bytes, most);
            process.change(input, other.as_deref(), [most as u32, random.u32(..)], mutate)?;
            self.calls += 1;
            if input.is_empty() {
                break;
            }
        }
        if self.calls >= CALLS_IN_PROCESS {
            self.process = None;
        }
        Ok(!input.is_empty())
    }
}

fn is_time_out(failure: &io::Error) -> bool {
    matches!(failure.kind(), io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock)
}
