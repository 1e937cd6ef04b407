//! SVF's run for an analysis that has been made with the built-in graph for now.

use super::{
    Analysed, Analysis, BackEnd, DerivationGraph, Request, ValueFlow, analysis_for,
    cache::{Place, stored_or},
    derive, suspicion, svf,
    value_flow::{Job, may_try_svf},
};
use crate::{
    error::{IoContext, Result, notify},
    findings::Placement,
    program::{Binary, Executable, link},
};
use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct PendingSvf {
    program: PathBuf,
    opened: Vec<PathBuf>,
    fingerprint: u64,
    time: Option<Duration>,
    /// Locked by the one instance that runs SVF, and removed when that need not be tried again.
    note: PathBuf,
}

impl PendingSvf {
    /// Runs SVF and stores its result, or waits for the instance that does. None if there is no
    /// result: the caller is stopping, the other instance failed, or the program has changed.
    pub fn finish(
        &self,
        is_stopping: &dyn Fn() -> bool,
        prepare: &dyn Fn(&mut Command),
    ) -> Result<Option<DerivationGraph>> {
        if let Ok(note) = File::open(&self.note) {
            while matches!(note.try_lock(), Err(TryLockError::WouldBlock)) {
                if is_stopping() {
                    return Ok(None);
                }
                thread::sleep(POLL_INTERVAL);
            }
            if is_linked(&note) {
                return self.run(&note, svf::Control { is_stopping, prepare });
            }
        }
        let stored = self.stored_in(&Place::lock(&self.program)?);
        Ok(stored.filter(|each| each.back_end == BackEnd::Svf).map(|each| each.derivations))
    }

    fn run(&self, note: &File, control: svf::Control) -> Result<Option<DerivationGraph>> {
        let binary = Binary::read(&Executable::at(&self.program)?, &self.opened)?;
        if binary.fingerprint() != self.fingerprint {
            return Ok(None);
        }
        let linked = link(&binary)?;
        let facts =
            Job::prepare(&binary, &linked)?.run_svf(svf::Budget::in_background(self.time), control);
        if (control.is_stopping)() {
            return Ok(None);
        }
        let derivations = facts.map(|facts| derive(facts, &linked.program));

        let place = Place::lock(&self.program)?;
        // If it is gone, the user has analysed the program meanwhile, and that stands.
        let is_due = is_linked(note) && fs::remove_file(&self.note).is_ok();
        let derivations = derivations?;
        let Some(stored) = self.stored_in(&place).filter(|_| is_due) else {
            return Ok(Some(derivations));
        };
        let refined = Analysis { back_end: BackEnd::Svf, derivations, ..stored };
        place.store(&refined.to_bytes())?;
        Ok(Some(refined.derivations))
    }

    fn stored_in(&self, place: &Place) -> Option<Analysis> {
        place.load().filter(|stored| stored.fingerprint == self.fingerprint)
    }
}

fn is_linked(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() > 0)
}

/// As [`analysis_for`], but it never waits for SVF unless the user asked for that. If SVF is still
/// to run, on this start or because an earlier one ended first, that comes with it.
pub(crate) fn analysis_at_once(
    path: &Path,
    request: &Request,
) -> Result<(Analysed, Option<PendingSvf>)> {
    if request.value_flow != ValueFlow::Auto {
        return Ok((analysis_for(path, request)?, None));
    }
    let place = Place::lock(path)?;
    let analysed = stored_or(&place, path, request, |binary, findings| {
        let quick = Request { value_flow: ValueFlow::Builtin, ..request.clone() };
        let analysed = place.make(binary, &quick, findings)?;
        let note = |()| {
            let note = place.svf_note()?;
            File::create(&note).cannot("create", &note)
        };
        if let Err(error) =
            may_try_svf(analysed.analysis.program.site_count(), request).and_then(note)
        {
            notify(format!("using the built-in value flow, because {}", error.cause));
        }
        Ok(analysed)
    })?;
    let is_due = |note: &PathBuf| note.exists() && analysed.analysis.back_end == BackEnd::Builtin;
    let pending = place.svf_note().ok().filter(is_due).map(|note| PendingSvf {
        program: path.to_owned(),
        opened: analysed.opened.clone(),
        fingerprint: analysed.analysis.fingerprint,
        time: request.svf_time,
        note,
    });
    Ok((analysed, pending))
}

/// Gives the binary's analysis the request's findings, if it has any. As at a campaign's start, an
/// analysis is made only if there is no current one, and SVF is not waited for.
pub fn aim(path: &Path, request: &Request) -> Result<Analysis> {
    let (Analysed { mut analysis, .. }, _) = analysis_at_once(path, request)?;
    let Some(findings) = request.findings.clone() else { return Ok(analysis) };
    analysis.placement = Placement::new(findings, &analysis.program);
    if !request.may_miss {
        analysis.placement.check()?;
    }
    analysis.placement.check_is_built(&analysis.program)?;
    analysis.suspicions = suspicion::derive(&analysis.placement.flags, &analysis.program.flow);
    Place::lock(path)?.store(&analysis.to_bytes())?;
    Ok(analysis)
}
