//! SASTFuzz: directed fuzzing towards flagged blocks, which are paused and finished as it goes.
//! It has intervals of its own in place of FishFuzz's stages, and does not use the ranking.

mod director;
mod distances;
mod energy;
mod states;

pub use director::{Director, Job, interval};
pub use distances::Distances;
pub use energy::{difficulty, energy_factor};
pub(crate) use states::Activity;
pub use states::{FlagState, end_interval, required_hits};

use crate::{
    mutate::{Influence, mutate},
    program::SiteId,
    steer::{
        Batch, Config, Origin, Outcome, ProgramView, SeedId, Stage, Watch, Work, World, Worth,
        task::{News, Task},
    },
};
use lru::LruCache;
use std::{collections::VecDeque, num::NonZero, time::Duration};

/// One batch in so many has blind mutants, though the bytes that move a branch be known.
const BLIND_SHARE: u32 = 5;
const MOST_INFLUENCES: NonZero<usize> = NonZero::new(256).unwrap();

pub struct SastFuzz {
    pub director: Director,
    planned: VecDeque<Job>,
    /// WindRanger's probing: which bytes of a seed move the branches where it is stuck.
    influences: LruCache<SeedId, Influence>,
}

impl Task for SastFuzz {
    /// Code that is no target must not starve, so the others keep a quarter.
    fn worth(&self, _: &World) -> Worth {
        if self.planned.is_empty() { Worth::Idle } else { Worth::Fixed(8.0) }
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        let Some(Job { seed, obstacles, .. }) = self.planned.front() else { return };
        let (content, origin) =
            (&world.corpus[*seed].bytes, Origin::of(Work::Turning, Some(*seed)));
        if obstacles.is_empty() {
            return world.mutate(*seed, Work::Exploiting, batch);
        }
        let known = self.influences.get(seed);
        if !known.is_some_and(|known| known.covers(content.len(), obstacles)) {
            let earlier = known.into_iter().flat_map(Influence::levers).map(|lever| lever.branch);
            let mut branches: Vec<_> = earlier.chain(obstacles.iter().copied()).collect();
            branches.sort_unstable();
            branches.dedup();
            self.influences.put(*seed, Influence::new(content.len(), &branches));
        }
        let Some(influence) = self.influences.peek(seed) else { return };
        let mut input = content.to_vec();
        batch.limit = 2 * world.limit_for(*seed);
        if !influence.is_complete() {
            influence.prepare(&mut input);
            batch.watch = Watch::Branches(influence.levers().iter().map(|it| it.branch).collect());
            return batch.push(&input, origin);
        }
        let mut levers = Vec::from_iter(influence.levers());
        levers.retain(|lever| !lever.bytes.is_empty() && obstacles.contains(&lever.branch));
        if levers.is_empty() || world.random.u32(..BLIND_SHARE) == 0 {
            return world.mutate(*seed, Work::Frontier, batch);
        }
        while batch.len() < world.batch_length(*seed) && !batch.is_full() {
            input.copy_from_slice(content);
            mutate(&mut input, levers[world.random.usize(..levers.len())], &mut world.random);
            batch.push(&input, origin);
        }
    }

    fn observe(&mut self, world: &mut World, batch: &Batch, outcome: &Outcome) {
        let Some(job) = self.planned.front_mut() else { return };
        if let (Watch::Branches(branches), Some(influence)) =
            (&batch.watch, self.influences.get_mut(&job.seed))
        {
            let compared =
                |branch| outcome.readings.compared.get(branches.binary_search(&branch).ok()?);
            influence.observe(|branch| compared(branch).copied().unwrap_or_default());
            for lever in influence.levers().iter().filter(|_| influence.is_complete()) {
                self.director.weigh(lever.branch, lever.bytes.len());
            }
            return;
        }
        job.mutants = job.mutants.saturating_sub(outcome.runs.len() as u32);
        if job.mutants == 0 {
            self.director.had_turn(job.seed);
            self.planned.pop_front();
        }
        if self.planned.is_empty() {
            self.plan(world);
        }
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        let flags = |targets: &[SiteId]| {
            Vec::from_iter(targets.iter().filter_map(|&target| world.targets.flag_of(target)))
        };
        match news {
            News::Surveyed(survey) => {
                let (cost, flags) = (world.corpus[survey.seed].cost(), flags(&survey.targets));
                self.director.count(&flags, 1);
                self.director.measured(survey.seed, cost, &survey.coverage.blocks, flags);
            }
            News::Sampled { targets, executions } => {
                self.director.count(&flags(targets), *executions)
            }
            News::Triggered { site, .. } => self.director.triggered(*site),
            News::Tick { .. } => {
                world.rounds += u64::from(self.director.tick(world.now));
                if self.director.take_staleness() {
                    self.plan(world);
                }
            }
            _ => {}
        }
    }
}

impl SastFuzz {
    pub(super) fn new(config: Config, program: &ProgramView, now: Duration) -> Self {
        Self {
            director: Director::new(config, program.flow, program.flags, now),
            planned: VecDeque::new(),
            influences: LruCache::new(MOST_INFLUENCES),
        }
    }

    /// It exploits for as long as some seed leads towards an active flagged block.
    fn plan(&mut self, world: &mut World) {
        self.planned = self.director.plan(world.now).into();
        world.stage =
            if self.planned.is_empty() { Stage::ExploreWithinFunctions } else { Stage::Exploit };
    }
}
