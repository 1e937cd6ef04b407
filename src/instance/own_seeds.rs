//! Makes seeds of inputs that are not in the fuzzer's queue: those that reach a target, come
//! closest to a bound, or crash.

use super::{Instance, credit::Accounts, kept::KeptSeeds, probes::Reading};
use crate::{
    program::SiteId,
    schedule::{Event, Objective, SeedId},
    shared::Crash,
    store::SiteTask,
};
use std::{cell::LazyCell, collections::HashSet, path::PathBuf};

/// Why the last input is to be kept.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    /// It reached a target, or took a way, that no seed does. The fuzzer's copy will do, if it makes one.
    AsSeed,
    /// The fuzzer's copy will not do, since trimming would change its room.
    AsClosest,
}

impl Instance {
    /// Call before the run is charged, which may end its job.
    pub(super) fn take_in_gauges(&mut self, crash: Option<&Crash>, is_quick: bool) {
        let Accounts { scheduler, mutator, .. } = &mut self.accounts;
        let origin = self.current.origin;
        let readings = if crash.is_some() { &[] } else { self.probes.gauged() };
        let is_result = match (origin.task(), origin.parent()) {
            (Some(SiteTask::Surveying), Some(seed)) => {
                return scheduler.tell(Event::Surveyed(seed, readings));
            }
            (Some(SiteTask::Solving), _) => {
                let is_result = mutator.solver.is_at_result();
                if mutator.solver.observe(readings) {
                    scheduler.prolong_job();
                }
                is_result
            }
            _ => is_quick,
        };
        let objective = scheduler.job().map(|job| &job.objective);
        if let (Some(Objective::Close(bound)), Some(crash)) = (objective, crash)
            && crash.site == Some(bound.site)
        {
            mutator.solver.give_up();
        }
        if is_result && scheduler.wants_closer(readings, self.current.input.len()) {
            self.current.wanted = Some(Wanted::AsClosest);
        }
    }

    /// As [`Self::take_in_gauges`], for what branches compared.
    pub(super) fn take_in_log(&mut self, reading: Option<Reading>, may_keep: bool) {
        let Accounts { scheduler, mutator, .. } = &mut self.accounts;
        let input = &self.current.input;
        let has_more = match reading {
            Some(Reading::Exit(_)) => {
                if let Some(way) = mutator.turner.observe(input, &self.probes.logged()) {
                    scheduler.tell(Event::Taken(way));
                    self.current.wanted = may_keep.then_some(Wanted::AsSeed);
                    return scheduler.shorten_job();
                }
                mutator.turner.is_busy()
            }
            Some(Reading::Scout(seed)) => {
                mutator.keywords.observe(seed, input, &self.probes.logged());
                mutator.keywords.has_more()
            }
            _ => {
                self.current.origin.task() == Some(SiteTask::Scouting)
                    && mutator.keywords.has_more()
            }
        };
        if has_more {
            scheduler.prolong_job();
        }
    }

    /// The last input has become that seed.
    pub(super) fn note_descent(&mut self, seed: SeedId, parent: Option<SeedId>) {
        let mutator = &mut self.accounts.mutator;
        if parent.is_some_and(|parent| mutator.is_focused() && self.seeds.load(parent))
            && self.seeds.content() != self.current.input
        {
            mutator.note_descent(seed, self.seeds.content(), &self.current.input);
        }
    }

    pub(super) fn keep_if_wanted(&mut self) {
        let outcome = match self.current.wanted.take() {
            Some(Wanted::AsSeed) if !self.current.origin.is_queued => {
                self.kept.store(&self.current.input).map(|path| self.add_kept_seed(path))
            }
            Some(Wanted::AsClosest) => {
                self.kept.store(&self.current.input).map(|path| self.add_closest(path))
            }
            _ => Ok(()),
        };
        outcome.unwrap_or_else(|error| self.report(error));
    }

    pub(super) fn take_over_kept_seeds(&mut self) {
        self.kept.stored().into_iter().for_each(|path| self.add_kept_seed(path));
    }

    pub(super) fn add_trigger_seed(&mut self, site: SiteId) {
        // What a chained mutator has packed is no seed for it.
        let path = self.triggers.input_path(site).filter(|_| self.accounts.mutator.may_edit);
        if let Some(path) = path {
            let seed = self.scheduler().add_seed();
            self.seeds.add_private(path);
            self.scheduler().tell(Event::Crashing(seed));
        }
    }

    fn add_kept_seed(&mut self, path: PathBuf) {
        let seed = self.scheduler().add_seed();
        self.seeds.add(seed, path.clone(), KeptSeeds::name_of(&path));
        self.count_as_kept(seed, path);
    }

    fn add_closest(&mut self, path: PathBuf) {
        let seed = self.scheduler().add_seed();
        self.seeds.add_private(path.clone());
        let (length, readings) = (self.current.input.len(), self.probes.gauged());
        self.accounts.scheduler.tell(Event::Kept { seed, length, readings });
        self.note_descent(seed, self.current.origin.parent());
        self.count_as_kept(seed, path);
    }

    fn count_as_kept(&mut self, seed: SeedId, path: PathBuf) {
        let Accounts { scheduler, mutator, .. } = &mut self.accounts;
        let fastest = LazyCell::new(|| -> HashSet<_> {
            scheduler.targets().states().iter().filter_map(|state| state.seed()).collect()
        });
        let is_needed = |seed| {
            scheduler.needs(seed) || (!self.seeds.is_private(seed) && fastest.contains(&seed))
        };
        if let Some(dropped) = self.kept.add(seed, path, is_needed) {
            scheduler.lost(dropped);
            mutator.forget(dropped);
        }
    }
}
