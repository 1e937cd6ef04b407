//! The options that say which lines to aim at, and what to do if they are missed.

use crate::output::Output;
use bayzzer::{
    analysis::{Request, aim, stored_libraries},
    error::{Error, Result, notify, printable},
    findings::{self, Findings, Placement},
    launch::Campaign,
    program::{Binary, Executable},
    toolchain::find_program,
};
use std::{
    path::{Path, PathBuf},
    process,
};

const UNREACHED_STATUS: i32 = 3;

#[derive(clap::Args)]
pub struct Aims {
    /// A file or folder of analysers' findings, a crash's report, or a list of FILE:LINE; may
    /// be repeated. They replace earlier findings
    #[arg(long, value_name = "PATH")]
    findings: Vec<PathBuf>,
    /// Also flag what has changed since the merge base with this git revision, or in A...B, in the
    /// repository of the current folder, or else of the program
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Drop earlier findings, which are otherwise kept
    #[arg(long, conflicts_with_all = ["findings", "since"])]
    no_findings: bool,
}

impl Aims {
    fn is_given(&self) -> bool {
        !self.findings.is_empty() || self.since.is_some()
    }

    pub fn read(&self, binary: &Path, libraries: &[PathBuf]) -> Result<Option<Findings>> {
        let mut findings = findings::read(&self.findings)?;
        let Some(revision) = &self.since else {
            return Ok((self.is_given() || self.no_findings).then_some(findings));
        };
        let libraries = [libraries, &stored_libraries(binary)].concat();
        let units = Binary::read(&Executable::at(binary)?, &libraries)?;
        let changes_in = |folder| findings::affected_since(revision, folder, &units);
        let beside = |error| {
            let folder = binary.parent().filter(|folder| *folder != Path::new(""));
            folder.and_then(|folder| changes_in(folder).ok()).ok_or(error)
        };
        findings.merge(changes_in(Path::new(".")).or_else(beside)?);
        Ok(Some(findings))
    }

    /// Gives each program its findings, and says whether there is to be a campaign. One that would
    /// wait for ever for nothing is spared.
    pub fn take(
        &self,
        programs: &[Campaign],
        request: &Request,
        (until_triggered, is_limited): (bool, bool),
        reach_gate: &ReachGate,
    ) -> Result<bool> {
        if !self.is_given() && !self.no_findings && !until_triggered {
            return Ok(true);
        }
        let placement = self.best_placement(programs, request)?;
        let Some(placement) = placement.filter(|_| !self.no_findings) else { return Ok(true) };
        placement.check()?;
        if placement.tools.is_empty() && !self.is_given() {
            return Err(Error::new(
                "no line is flagged, so none can be triggered",
                "add --findings or --since",
            ));
        }
        let Some(why) = placement.why_empty() else {
            notify(format!("{} findings: {}", placement.findings.len(), placement.account()));
            return Ok(true);
        };
        let has_unknown_change = placement.unknown_change().is_some();
        if has_unknown_change && until_triggered && !is_limited {
            return Err(Error::new(
                why,
                "limit the campaign with -V, or leave out --until-triggered",
            ));
        }
        Output::default().print(&format!("{}\n", printable(&why)))?;
        let is_worth_running = has_unknown_change || (is_limited && !until_triggered);
        if !is_worth_running {
            reach_gate.judge(placement.unreachable_count());
        }
        Ok(is_worth_running)
    }

    /// None if a harness cannot be read, which then fails at its turn.
    fn best_placement(
        &self,
        programs: &[Campaign],
        request: &Request,
    ) -> Result<Option<Placement>> {
        let worth =
            |it: &Placement| (it.flags.len(), it.unknown_change().is_some(), it.check().is_ok());
        let (mut best, mut are_all_read) = (None::<Placement>, true);
        for campaign in programs {
            let libraries = match campaign.opened_libraries() {
                Err(_) if campaign.is_in_project => {
                    are_all_read = false;
                    continue;
                }
                libraries => libraries?,
            };
            let (program, may_miss) = (find_program(&campaign.target)?, campaign.is_in_project);
            let findings = self.read(&program, &libraries)?;
            let own = aim(&program, &Request { findings, libraries, may_miss, ..request.clone() })?
                .placement;
            best = best.into_iter().chain([own]).max_by_key(worth);
        }
        Ok(best.filter(|_| are_all_read))
    }
}

#[derive(clap::Args)]
pub struct ReachGate {
    /// Exit with status 3 if a flagged line was not reached, and nothing else fails
    #[arg(long)]
    fail_on_unreached: bool,
}

impl ReachGate {
    /// Ends the process if any line is unreached.
    pub fn judge(&self, unreached: usize) {
        if self.fail_on_unreached && unreached > 0 {
            notify(format!("{unreached} flagged line(s) were not reached"));
            process::exit(UNREACHED_STATUS);
        }
    }
}
