//! Finds the length fields in seeds, so that blind edits can keep them right.

use super::{News, Task, if_busy};
use crate::{
    mutate::FrameSearch,
    steer::{Batch, Origin, Outcome, SeedId, Watch, Work, World, Worth},
};

const LONGEST_SEARCHED: usize = 16 << 10;

struct Search {
    seed: SeedId,
    /// The seed's own, sorted; None until it has run.
    edges: Option<Vec<usize>>,
    frames: FrameSearch,
}

#[derive(Default)]
pub(super) struct Framing {
    /// The given seeds come first, since all others inherit from those; then the newest.
    waiting: Vec<SeedId>,
    given: Vec<SeedId>,
    current: Option<Search>,
    searches: u32,
    fruitful: u32,
    trial: Vec<u8>,
}

impl Task for Framing {
    /// It falls away in a format that has no lengths.
    fn worth(&self, _: &World) -> Worth {
        let is_busy = self.current.is_some() || !self.given.is_empty() || !self.waiting.is_empty();
        if_busy(
            is_busy,
            Worth::Fixed(f64::from(self.fruitful + 1) / f64::from(2 * self.searches + 4)),
        )
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        while let Some(search) = self.current.take().or_else(|| self.begin(world)) {
            if search.frames.write(&mut self.trial) {
                let own = &world.corpus[search.seed].bytes[..];
                let input = if search.edges.is_some() { &self.trial[..] } else { own };
                batch.push(input, Origin::of(Work::Framing, Some(search.seed)));
                (batch.watch, batch.limit) = (Watch::Features, world.limit_for(search.seed));
                self.current = Some(search);
                return;
            }
            let frames = search.frames.frames();
            self.searches += u32::from(search.edges.is_some());
            if frames.count() > world.corpus[search.seed].frames.count() {
                self.fruitful += 1;
                world.corpus.set_frames(search.seed, frames.clone());
            }
        }
    }

    fn observe(&mut self, _: &mut World, _: &Batch, outcome: &Outcome) {
        let Some(search) = &mut self.current else { return };
        let features = outcome.features_of(&outcome.runs[0]);
        let taken = Vec::from_iter(features.iter().map(|feature| feature.edge()));
        match &search.edges {
            None => search.edges = Some(taken),
            Some(edges) => {
                let lost = edges.iter().filter(|edge| taken.binary_search(edge).is_err());
                search.frames.observe(lost.count());
            }
        }
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        if let News::Ready { seed, is_important: true } = *news
            && world.corpus[seed].bytes.len() <= LONGEST_SEARCHED
        {
            match world.corpus[seed].origin.work {
                None => self.given.push(seed),
                Some(_) => self.waiting.push(seed),
            }
        }
    }
}

impl Framing {
    fn begin(&mut self, world: &World) -> Option<Search> {
        let seed = self.given.pop().or_else(|| self.waiting.pop())?;
        let (bytes, known) = (&world.corpus[seed].bytes, &world.corpus[seed].frames);
        Some(Search { seed, edges: None, frames: FrameSearch::new(bytes.clone(), known.clone()) })
    }
}
