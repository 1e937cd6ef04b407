//! Mutates the given seeds, and the newest and least used ones, whatever they reach.

use super::{News, Task, if_busy};
use crate::steer::{
    Batch, Work, World, Worth,
    draw::{Draw, standing},
};

#[derive(Default)]
pub struct Explore {
    draw: Draw,
}

impl Task for Explore {
    fn worth(&self, _: &World) -> Worth {
        if_busy(!self.draw.is_empty(), Worth::ByYield(2.0))
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        if let Some(seed) = self.draw.next(world, |id| standing(id, world)) {
            world.mutate(seed, Work::Exploring, batch);
        }
    }

    fn hear(&mut self, world: &mut World, news: &News) {
        if let News::Ready { seed, .. } = *news {
            self.draw.add(seed, world, |id| standing(id, world));
        }
    }
}
