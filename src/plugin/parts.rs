//! What start-up has made, and an instance works with.

use super::{
    aimer::Aimer, commons::SharedKnowledge, exchange::Exchange, hangs::Hangs, keeper::Keeper,
    mutator::Mutator, reader::Reader, recorder::Recorder, worker::Worker,
};
use crate::schedule::Scheduler;
use std::{fs::File, time::Duration};

pub(super) struct Parts {
    pub scheduler: Scheduler<SharedKnowledge>,
    pub reader: Reader,
    pub aimer: Aimer,
    pub mutator: Mutator,
    pub hangs: Hangs,
    pub keeper: Keeper,
    pub recorder: Recorder,
    pub inference: Worker,
    pub exchange: Exchange,
    /// The time spent in earlier runs.
    pub age: Duration,
    pub longest_input: usize,
    pub _lock: File,
}
