//! Takes out of a new seed what it does not need, before any task or AFL++ gets it.

use super::{Discovery, News, Task, if_busy};
use crate::{
    mutate::Cutter,
    steer::{Batch, Ending, Feature, Origin, Outcome, Watch, Work, World, Worth},
};

/// It gives up on a seed after so many cuts that lost something.
const FAILURES_FOR_EDGES: u32 = 8;
const FAILURES_FOR_COUNTS: u32 = 4;

#[derive(Default)]
pub(super) struct Shrink {
    /// Those with new edges, and the others. The newest is last.
    waiting: [Vec<Discovery>; 2],
    current: Option<(Discovery, Cutter)>,
    cut: Vec<u8>,
}

impl Task for Shrink {
    fn worth(&self, _: &World) -> Worth {
        let is_busy = self.current.is_some() || self.waiting.iter().any(|each| !each.is_empty());
        if_busy(is_busy, Worth::Fixed(2.0))
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        while let Some((discovery, cutter)) = self.current.take().or_else(|| self.begin(world)) {
            if cutter.write(&mut self.cut) {
                batch.push(&self.cut, Origin::of(Work::Shrinking, Some(discovery.seed)));
                (batch.watch, batch.limit) = (Watch::Features, world.limit_for(discovery.seed));
                self.current = Some((discovery, cutter));
                return;
            }
            world.publish(&discovery);
        }
    }

    fn observe(&mut self, world: &mut World, batch: &Batch, outcome: &Outcome) {
        let Some((discovery, cutter)) = &mut self.current else { return };
        let (run, seed) = (&outcome.runs[0], discovery.seed);
        let features = outcome.features_of(run);
        let is_as_good = run.ending == Ending::Finished && keeps(discovery, features);
        cutter.observe(is_as_good);
        if is_as_good {
            world.corpus.replace(seed, batch.input(0));
            world.corpus[seed].run_time = run.time;
            features.clone_into(&mut discovery.features);
        }
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        match news {
            News::Found(found) if !world.config.shrinks => world.publish(found),
            News::Found(found) => {
                self.waiting[usize::from(!found.has_new_edge)].push(found.clone())
            }
            News::Stopping => {
                let current = self.current.take().map(|(discovery, _)| discovery);
                let waiting = std::mem::take(&mut self.waiting).into_iter().flatten();
                current.into_iter().chain(waiting).for_each(|each| world.publish(&each));
            }
            _ => {}
        }
    }
}

impl Shrink {
    fn begin(&mut self, world: &World) -> Option<(Discovery, Cutter)> {
        let discovery = self.waiting.iter_mut().find_map(Vec::pop)?;
        let seed = &world.corpus[discovery.seed];
        let failures =
            if discovery.has_new_edge { FAILURES_FOR_EDGES } else { FAILURES_FOR_COUNTS };
        let least = world.config.input_lengths.least;
        Some((discovery, Cutter::new(&seed.bytes, seed.novelty.clone(), least, failures)))
    }
}

/// A seed with a new edge keeps all its edges, since its mutants must get as far as it does.
fn keeps(discovery: &Discovery, features: &[Feature]) -> bool {
    let mut edges = features.iter().map(|feature| feature.edge());
    discovery.new.iter().all(|feature| features.binary_search(feature).is_ok())
        && (!discovery.has_new_edge
            || discovery.features.iter().all(|had| edges.any(|edge| edge == had.edge())))
}
