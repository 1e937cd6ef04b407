//! Gives inputs that were cut more time, so that no fault is lost for being slow. Those that had
//! taken a new edge come first. The others may differ only in a count, so a sample of them runs too.

use super::{News, Task, if_busy};
use crate::steer::{Batch, Origin, Watch, Work, World, Worth};
use std::{rc::Rc, time::Duration};

/// A young campaign cannot afford to wait for hangs. Those go to AFL++.
const LEAST_LIMIT: Duration = Duration::from_millis(30);
const LIMITS_IN_AGE: u32 = 100;

#[derive(Default)]
pub(super) struct Rerun {
    /// The newest is last.
    new: Vec<(Rc<[u8]>, Origin)>,
    latest: Option<(Rc<[u8]>, Origin)>,
}

impl Task for Rerun {
    fn worth(&self, _: &World) -> Worth {
        let worth = Worth::Fixed(if self.new.is_empty() { 0.1 } else { 0.4 });
        if_busy(self.latest.is_some() || !self.new.is_empty(), worth)
    }

    fn propose(&mut self, world: &mut World, batch: &mut Batch) {
        let Some((bytes, origin)) = self.new.pop().or_else(|| self.latest.take()) else { return };
        batch.push(&bytes, Origin::of(Work::Rerunning, origin.parent));
        let usual = origin.parent.map_or(Duration::ZERO, |seed| world.limit_for(seed));
        let limit = (world.now / LIMITS_IN_AGE).max(LEAST_LIMIT).max(4 * usual);
        // The worker has seen its features, and would not list them again.
        (batch.watch, batch.limit) = (Watch::Features, limit.min(world.config.hang_limit));
    }

    fn hear(&mut self, _: &mut World, news: &News) {
        match news {
            News::Cut { bytes, origin, is_new: true } => self.new.push((bytes.clone(), *origin)),
            News::Cut { bytes, origin, .. } => self.latest = Some((bytes.clone(), *origin)),
            _ => {}
        }
    }
}
