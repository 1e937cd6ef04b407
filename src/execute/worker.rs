//! Has the worker run batches, replaces one that dies or stalls, and takes more care the more
//! often AFL++ disagrees with it.

use super::{Probes, Quarantine, process::Process};
use crate::{
    layout,
    replay::Runner,
    shared::Orders,
    steer::{Agreement, Batch, Ending, Outcome, Run},
};
use std::{
    io::ErrorKind,
    time::{Duration, Instant},
};

/// AFL++ must get its turn this often, or its signals, limits and syncing stall.
const BUDGET: Duration = Duration::from_millis(10);
/// Past all that its runs may take, it has stalled.
const PATIENCE: Duration = Duration::from_secs(2);
/// What it remembers of the features that it has seen may be wrong, as after a wild write.
const FORGETTING_PAUSE: Duration = Duration::from_secs(5);
/// It is given up when it has died or stalled so often, and that has taken a tenth of its time.
const MOST_FAILURES: u32 = 3;

pub(crate) struct Worker {
    runner: Runner,
    process: Option<Process>,
    care: u64,
    quarantine: Quarantine,
    /// The count at the last batch. After each disagreement, its state is suspect.
    disagreed: u32,
    is_renewal_due: bool,
    next_forgetting: Instant,
    started: Instant,
    failures: u32,
    lost_time: Duration,
}

impl Worker {
    pub fn new(runner: Runner, quarantine: Quarantine) -> Self {
        Self {
            runner,
            process: None,
            care: layout::AS_WRITTEN,
            quarantine,
            disagreed: 0,
            is_renewal_due: false,
            next_forgetting: Instant::now(),
            started: Instant::now(),
            failures: 0,
            lost_time: Duration::ZERO,
        }
    }

    /// A loop is first put back after each run. Any other program already is, and is forked.
    pub fn take_more_care(&mut self, is_loop: bool) -> Result<(), String> {
        if self.care != layout::AS_WRITTEN {
            return Err("inputs behave differently there than under AFL++".into());
        }
        self.care = if is_loop { layout::RESTORE } else { layout::FORK };
        self.process = None;
        Ok(())
    }

    /// The next batch begins in a new fork, which has nothing that earlier runs have left.
    pub fn renew(&mut self) {
        self.is_renewal_due = true;
    }

    /// The outcome's costs add up to the time since `began`. The error says why it is of no use.
    pub fn run(
        &mut self,
        (batch, began): (&Batch, Instant),
        agreement: Agreement,
        probes: &Probes,
        outcome: &mut Outcome,
    ) -> Result<(), String> {
        let (process, began) = match &mut self.process {
            Some(process) => (process, began),
            none => {
                let process =
                    Process::start(&self.runner, probes, &self.quarantine).map_err(|error| {
                        match error.kind() {
                            ErrorKind::UnexpectedEof => {
                                "the program ended before it was ready".into()
                            }
                            ErrorKind::TimedOut => "it did not start in time".into(),
                            _ => format!("it cannot start: {error}"),
                        }
                    })?;
                self.lost_time += began.elapsed() * u32::from(self.failures > 0);
                (none.insert(process), Instant::now())
            }
        };
        self.is_renewal_due |=
            std::mem::replace(&mut self.disagreed, agreement.disagreed) < agreement.disagreed;
        let orders = Orders {
            care: self.care,
            budget: BUDGET,
            forgets: began >= self.next_forgetting,
            renews: std::mem::take(&mut self.is_renewal_due),
            crash_code: self.runner.record.crash_exit_code,
            through: probes.through(&batch.watch),
        };
        if orders.forgets {
            self.next_forgetting = began + FORGETTING_PAUSE;
        }
        process.batch.write(batch, &orders);
        process.probes.switch_on(&batch.watch);
        let answer = process.run(began + BUDGET + 2 * batch.limit + PATIENCE);
        outcome.clear();
        process.batch.read(batch.len(), self.quarantine.bytes(), outcome);
        let run_of = |reading, edge| process.batch.closest(reading, edge);
        process.probes.read(&batch.watch, run_of, &mut outcome.readings);
        let has_failed = answer.is_err() || outcome.runs.is_empty();
        if has_failed {
            if outcome.runs.len() < batch.len() {
                let features = outcome.features.len()..outcome.features.len();
                outcome.runs.push(Run { ending: Ending::Cut, features, ..Run::default() });
            }
            self.process = None;
            self.failures += 1;
            self.lost_time += began.elapsed();
        }
        share_out(began.elapsed(), &mut outcome.runs);
        if self.quarantine.observe(&outcome.runs) {
            self.process = None;
        }
        let is_useless = has_failed
            && self.failures >= MOST_FAILURES
            && 10 * self.lost_time > self.started.elapsed();
        if is_useless { Err("it keeps dying or stalling".into()) } else { Ok(()) }
    }
}

/// What a batch takes beyond its runs is mostly for those after which the state was put back.
fn share_out(elapsed: Duration, runs: &mut [Run]) {
    runs.iter_mut().for_each(|run| run.time = run.time.min(elapsed));
    let weight = |run: &Run| if run.ending == Ending::Finished { 1 } else { 16 };
    let rest = elapsed.saturating_sub(runs.iter().map(|run| run.time).sum());
    let unit = rest / runs.iter().map(weight).sum::<u32>().max(1);
    runs.iter_mut().for_each(|run| run.cost = run.time + unit * weight(run));
}
