//! Runs each seed once with every probe and gauge on, and tells all tasks what that shows.

use super::{News, Survey, Task};
use crate::steer::{Batch, Ending, Origin, Outcome, SeedId, SiteEvent, Watch, Work, World, Worth};
use std::time::Duration;

/// The probes slow a run down by up to this factor, and take this long besides.
const SLOWING: u32 = 8;
const OVERHEAD: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Surveying {
    /// The important ones, and the others. The newest is last.
    waiting: [Vec<SeedId>; 2],
}

impl Task for Surveying {
    fn worth(&self, _: &World) -> Worth {
        match self.waiting.each_ref().map(Vec::is_empty) {
            [false, _] => Worth::Fixed(2.0),
            [true, false] => Worth::Fixed(0.25),
            [true, true] => Worth::Idle,
        }
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        let Some(seed) = self.waiting.iter_mut().find_map(Vec::pop) else { return };
        world.corpus[seed].awaits_survey = false;
        batch.push(&world.corpus[seed].bytes, Origin::of(Work::Surveying, Some(seed)));
        (batch.watch, batch.limit) =
            (Watch::Everything, SLOWING * world.limit_for(seed) + OVERHEAD);
    }

    fn observe(&mut self, world: &mut World, batch: &Batch, outcome: &Outcome) {
        // An input that crashes is no way to anything beyond the crash.
        let has_crashed = matches!(outcome.runs[0].ending, Ending::Crashed(_));
        let Some(seed) = batch.origins[0].parent.filter(|_| !has_crashed) else { return };
        let (readings, offer) = (&outcome.readings, (world.corpus[seed].cost(), seed));
        let (targets, mut is_first) = (world.targets.all_in(&readings.coverage), false);
        for &target in &targets {
            if world.targets.reach(target, offer) {
                is_first = true;
                world.knowledge.learn(target, SiteEvent::Reached);
                let scores = world.targets.scores();
                let part = scores.get(&target).map(|score| score / scores.values().sum::<f64>());
                part.inspect(|&part| world.attention.renew(part));
            }
        }
        let has_new_function = world.targets.reach_functions(&readings.coverage, offer);
        world.news.push(News::Surveyed(Survey {
            seed,
            coverage: readings.coverage.clone(),
            targets,
            gauged: readings.gauged.iter().map(|&(_, gauged)| gauged).collect(),
            logged: readings.logged.clone(),
            is_first,
            has_new_function,
        }));
    }

    fn hear(&mut self, _: &mut World, news: &News) {
        if let News::Ready { seed, is_important } = *news {
            self.waiting[usize::from(!is_important)].push(seed);
        }
    }
}
