//! Tells which runs matter: those that become seeds, and those that AFL++ must see.

use super::{
    Batch, Claim, Ending, Feature, Find, Origin, Outcome, Role, Run, SeedId, Survivor, Verdict,
    Work, World,
    news::{Discovery, News},
};
use std::time::Duration;

/// AFL++ gives a run 20 ms, or some times as long as its slowest seed takes.
const NEVER_SLOW: Duration = Duration::from_millis(10);
const SLOW_FACTOR: u32 = 4;

impl World {
    /// AFL++ would take such a run for a time-out, so it makes no seed.
    pub fn is_slow(&self, run: &Run) -> bool {
        run.time > NEVER_SLOW.max(SLOW_FACTOR * self.sieve.slowest_seed)
    }

    /// Returns what the run has found, and the seed that it has become.
    pub(super) fn sift(
        &mut self,
        batch: &Batch,
        outcome: &Outcome,
        index: usize,
    ) -> Option<(Find, SeedId)> {
        let (run, input, origin) = (&outcome.runs[index], batch.input(index), batch.origins[index]);
        let features = outcome.features_of(run);
        let survivor = |claim| Survivor { bytes: input.into(), origin, claim };
        match run.ending {
            Ending::Crashed(place) => self.sieve.crashed(place, features, survivor),
            // The task that ran the seed knows what to make of it.
            _ if origin.work == Some(Work::Surveying) => {}
            Ending::Finished if run.is_queued => {
                let seed = self.corpus.add(input, Role::Queued, origin, run.time);
                self.make_ready(seed, true);
                return Some((Find::Entry, seed));
            }
            Ending::Cut if origin.work != Some(Work::Rerunning) => {
                let is_new = self.sieve.cut.add(features);
                self.news.push(News::Cut { bytes: input.into(), origin, is_new });
            }
            _ if run.ending == Ending::Cut || self.is_slow(run) => {
                let is_new = features.iter().any(|&each| !self.sieve.seen.has_edge(each));
                if (is_new || run.ending == Ending::Cut) && self.sieve.slow.add(features) {
                    self.sieve.survivors.add(survivor(Claim::Slow));
                }
            }
            _ if features.iter().any(|&each| !self.sieve.seen.has(each)) => {
                let new = self.sieve.seen.lacking(features);
                let has_new_edge = self.sieve.seen.add(&new);
                let seed = self.corpus.add(input, Role::Found, origin, run.time);
                let features = features.to_vec();
                self.news.push(News::Found(Discovery { seed, features, new, has_new_edge }));
                return Some((Find::of_seed(has_new_edge), seed));
            }
            _ if run.is_lavish => self.sieve.survivors.add(survivor(Claim::Lavish)),
            _ => {}
        }
        None
    }

    /// The discovery is as short as it will get.
    pub(super) fn publish(&mut self, discovery: &Discovery) {
        let seed = &self.corpus[discovery.seed];
        self.sieve.survivors.add_find(discovery.seed, seed, &discovery.features);
        self.make_ready(discovery.seed, discovery.has_new_edge);
    }

    /// Takes in the first run of a seed that came from outside.
    pub(super) fn admit(&mut self, id: SeedId, run: &Run, features: &[Feature]) {
        let (seed, sieve) = (&mut self.corpus[id], &mut self.sieve);
        seed.run_time = run.time;
        let is_known = features.iter().all(|&each| sieve.seen.has(each));
        // Such a seed was kept for what coverage cannot show.
        let is_special = seed.role == Role::Kept && is_known;
        let has_new_edge = sieve.seen.add(features);
        let is_important = has_new_edge || seed.is_given || is_special;
        if seed.origin == Origin::FOUND_BY_AFL && !is_known {
            sieve.afls_finds.push(Find::of_seed(has_new_edge));
        }
        if seed.role == Role::Queued {
            sieve.slowest_seed = sieve.slowest_seed.max(run.time);
            // If no entry of AFL++'s is new here, the program may not be getting our inputs.
            if sieve.survivors.note_queued(features) {
                sieve.agreement.note(true);
            } else if seed.origin.task.is_none() && seed.origin.work.is_some() {
                sieve.agreement.note(false);
            }
        } else {
            sieve.survivors.add_find(id, seed, features);
        }
        self.make_ready(id, is_important);
    }

    /// A seed that came from outside has crashed, or run out of time.
    pub(super) fn refuse(&mut self, id: SeedId) {
        if self.corpus[id].role == Role::Queued {
            self.sieve.agreement.note(false);
        }
    }

    pub(super) fn settle(&mut self, survivor: &Survivor, verdict: Verdict) {
        let sieve = &mut self.sieve;
        match survivor.claim {
            Claim::Crash { place, .. } => {
                if verdict.has_crashed {
                    sieve.crashes.insert(place, None);
                }
                sieve.agreement.note(verdict.has_crashed);
            }
            Claim::Features { seed, ref lacking, has_new_edge } => {
                if verdict.is_queued {
                    sieve.survivors.note_queued(lacking);
                    self.corpus[seed].role = Role::Queued;
                }
                if has_new_edge || verdict.has_crashed {
                    sieve.agreement.note(verdict.is_queued);
                }
            }
            Claim::Slow | Claim::Lavish => {}
        }
    }
}
