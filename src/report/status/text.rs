//! The status for a terminal: faults first, then progress, and with `{:#}` where the time went.

use super::{
    Fault, Overview, Status, duration,
    overview::{OtherFault, OtherFaults},
    yield_table::YieldTable,
};
use crate::{
    campaign::Absence,
    error::printable,
    papers::sastfuzz::Activity,
    report::{
        NearMiss, Uncalled,
        faults::{counted, headline},
        harnesses,
    },
    steer::{Counters, Work, YieldStats},
    store::Replay,
    triage::Place,
};
use indicatif::HumanCount;
use std::{collections::BTreeMap, fmt};

/// Without `{:#}`.
const FEW_UNCALLED: usize = 5;

impl fmt::Display for Uncalled {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { function, file, line, sites, .. } = self;
        writeln!(
            out,
            "  {}",
            printable(&format!("{file}:{line}: {function}, {}", counted(*sites, "site")))
        )
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let trigger = &self.trigger;
        write_fault(out, &trigger.kind, &Place::from(trigger), Some(trigger.seconds), &self.command)
    }
}

impl fmt::Display for OtherFault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_fault(out, &self.kind, &self.place, self.seconds, &self.command)
    }
}

fn write_fault(
    out: &mut fmt::Formatter,
    kind: &str,
    place: &Place,
    seconds: Option<f64>,
    command: &str,
) -> fmt::Result {
    let when = seconds.map(|seconds| format!(", after {}", duration(seconds))).unwrap_or_default();
    writeln!(out, "  {}{when}\n    {}", headline(kind, place), printable(command))
}

fn write_list(
    out: &mut fmt::Formatter,
    title: &str,
    faults: impl IntoIterator<Item = impl fmt::Display>,
) -> fmt::Result {
    let text: String = faults.into_iter().map(|fault| fault.to_string()).collect();
    if text.is_empty() { Ok(()) } else { writeln!(out, "{title}\n{text}") }
}

impl fmt::Display for Overview {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.status.write_faults(out, &self.others, &self.absences)?;
        self.verdicts.fmt(out)?;
        let shown =
            self.uncalled.iter().take(if out.alternate() { usize::MAX } else { FEW_UNCALLED });
        write_list(out, "The riskiest code that no harness can call:", shown)?;
        if self.is_project {
            harnesses::write_table(out, &self.harnesses)?;
        }
        self.status.write_progress(out)?;
        let chance = harnesses::percent(self.chance_in_an_hour);
        writeln!(
            out,
            "outlook     {chance} that a further hour brings new coverage or a new fault"
        )?;
        self.status.write_rest(out, &self.by_task)?;
        if out.alternate() {
            if !self.near_misses.is_empty() {
                writeln!(out, "\nNear misses, each with the input that came closest:")?;
            }
            for NearMiss { file, line, description, input, .. } in &self.near_misses {
                let (file, input) = (printable(file), printable(input));
                writeln!(out, "  {file}:{line}, {description}\n    {input}")?;
            }
            writeln!(out, "\nThe ranking follows values with the {} analysis.", self.value_flow)?;
        }
        Ok(())
    }
}

impl Status {
    fn write_rest(
        &self,
        out: &mut fmt::Formatter,
        by_task: &BTreeMap<Work, YieldStats>,
    ) -> fmt::Result {
        if out.alternate() {
            write!(out, "{}", YieldTable(&self.harvests, by_task))?;
        }
        if !self.converged {
            writeln!(out, "\nThe ranking is approximate, as its last calculation did not settle.")?;
        }
        self.problems.iter().try_for_each(|problem| writeln!(out, "\nProblem: {problem}"))
    }

    fn write_faults(
        &self,
        out: &mut fmt::Formatter,
        others: &OtherFaults,
        absences: &[Absence],
    ) -> fmt::Result {
        write_list(out, "Memory errors, each with a command that replays it:", &self.triggered)?;
        write_list(out, "Aborts and other crashes:", &others.aborts)?;
        write_list(out, "Hangs:", &others.hangs)?;
        write_list(out, "Leaks:", &others.leaks)?;
        write_list(out, "Oversized allocations:", &others.memory)?;
        for (replay, title) in [
            (Replay::Pending, "Crashed under the fuzzer, and not yet run alone:"),
            (Replay::Failed, "Crashed under the fuzzer, but not when run alone:"),
            (Replay::Outdated, "Triggered in an earlier build, but not in this one:"),
        ] {
            let faults = self.not_replayed.iter().filter(|fault| fault.trigger.replay == replay);
            write_list(out, title, faults)?;
        }
        let mut doubts = Vec::new();
        let unlisted = self.counters.unattributed_crashes;
        if unlisted > 0 && others.aborts.is_empty() {
            doubts.push(format!(
                "{} crashed at no site, as an abort does.",
                counted(unlisted as usize, "execution")
            ));
        }
        if others.unrepeated > 0 {
            doubts.push(format!(
                "{} that AFL++ saved passed when run alone.",
                counted(others.unrepeated, "crashing input")
            ));
        }
        let unchecked = others.unchecked.iter();
        doubts.extend(
            unchecked
                .map(|cause| format!("Could not check the saved inputs: {}.", printable(cause))),
        );
        doubts.extend(absences.iter().map(|it| format!("Could not check: {}.", it.error().cause)));
        let is_clean = self.triggered.is_empty()
            && others.all().next().is_none()
            && doubts.is_empty()
            && self.not_replayed.iter().all(|fault| fault.trigger.replay == Replay::Outdated);
        if others.unexamined > 0 {
            doubts.push(format!(
                "{} still to be examined for hangs and leaks.",
                counted(others.unexamined, "saved input")
            ));
        }
        if is_clean {
            writeln!(out, "No faults so far.{}", if doubts.is_empty() { "\n" } else { "" })?;
        }
        if doubts.is_empty() {
            return Ok(());
        }
        writeln!(out, "{}\n`bayzzer report` replays them all.\n", doubts.join("\n"))
    }

    fn write_progress(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Counters { executions, rounds, .. } = self.counters;
        writeln!(out, "instances   {} running", self.instances)?;
        writeln!(out, "executions  {} in {}", HumanCount(executions), duration(self.seconds))?;
        let speed = HumanCount(self.runs_per_second as u64);
        writeln!(out, "speed       {speed} runs a second, {}", self.workers_share())?;
        if let Some(reason) = &self.without_worker {
            writeln!(out, "worker      not used, as {}", printable(reason))?;
        }
        let (sites, reached) = (HumanCount(self.sites as u64), HumanCount(self.reached as u64));
        writeln!(
            out,
            "sites       {sites} places that can fail, {reached} reached, {} triggered",
            self.triggered.len()
        )?;
        if !self.flagged.is_empty() {
            let reached = self.flagged.iter().filter(|block| block.reached).count();
            write!(out, "aimed at    {} places, {reached} reached", self.flagged.len())?;
            for (state, word) in [
                (Activity::Active, "active"),
                (Activity::Paused, "paused"),
                (Activity::Finished, "finished"),
            ] {
                match self.flagged.iter().filter(|block| block.state == Some(state)).count() {
                    0 => {}
                    count => write!(out, ", {count} {word}")?,
                }
            }
            writeln!(out)?;
        }
        if out.alternate() {
            writeln!(out, "policy      {}: {}, after {rounds} rounds", self.policy, self.stage)?;
        }
        self.carried_over.iter().try_for_each(|count| writeln!(out, "resumed     {count}"))
    }
}
