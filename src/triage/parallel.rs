//! Runs replays, several at once if that is allowed, until a signal ends them.

use crate::error::{Error, IoContext, Result};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    flag,
};
use std::{
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

/// While it lives, the stopping signals end the replays under way and not this process.
pub(super) struct Workers {
    count: usize,
    interrupted: Arc<AtomicBool>,
    finished: Arc<AtomicBool>,
}

impl Workers {
    pub fn start(count: usize) -> Result<Self> {
        let workers = Self { count, interrupted: Arc::default(), finished: Arc::default() };
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&workers.finished))
                .and_then(|_| flag::register(signal, Arc::clone(&workers.interrupted)))
                .cannot("handle", Path::new("signals"))?;
        }
        Ok(workers)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    /// One result for each item, in order. `work` also gets the item's number.
    pub fn map<Item: Sync, Done: Send + Sync>(
        &self,
        items: &[Item],
        work: impl Fn(usize, &Item) -> Done + Sync,
    ) -> Result<Vec<Done>> {
        let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work_off = || {
            while !self.is_interrupted() {
                let index = next.fetch_add(1, Relaxed);
                let Some(item) = items.get(index) else { break };
                results[index].get_or_init(|| work(index, item));
            }
        };
        thread::scope(|scope| {
            for _ in 0..self.count.min(items.len()) {
                scope.spawn(work_off);
            }
        });
        if self.is_interrupted() {
            return Err(Error::new("the replays were interrupted", "run the command again"));
        }
        Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.finished.store(true, Relaxed);
    }
}
