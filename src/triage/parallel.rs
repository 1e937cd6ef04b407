//! Runs replays, several at once if that is allowed, until a signal ends them.

use crate::{
    error::{Error, IoContext, Result},
    parallel,
};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    flag,
};
use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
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
    pub fn map<Item: Sync, Done: Send>(
        &self,
        items: &[Item],
        work: impl Fn(usize, &Item) -> Done + Sync,
    ) -> Result<Vec<Done>> {
        let unless_stopped =
            |number, item: &Item| (!self.is_interrupted()).then(|| work(number, item));
        let results = parallel::map(items, self.count, unless_stopped)?;
        if self.is_interrupted() {
            return Err(Error::new("the replays were interrupted", "run the command again"));
        }
        Ok(results.into_iter().flatten().collect())
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.finished.store(true, Relaxed);
    }
}
