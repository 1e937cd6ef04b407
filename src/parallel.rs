//! Works through a list on a few threads.

use crate::error::{Error, Result};
use rayon::{ThreadPoolBuilder, prelude::*};
use std::{panic, thread};

/// `work` also gets each item's position. The results are in the items' order.
pub(crate) fn map<Item: Sync, Done: Send>(
    items: &[Item],
    threads: usize,
    work: impl Fn(usize, &Item) -> Done + Sync,
) -> Result<Vec<Done>> {
    let pool = ThreadPoolBuilder::new().num_threads(threads.min(items.len()).max(1)).build();
    let pool =
        pool.map_err(|cause| Error::new(format!("cannot start threads: {cause}"), "lower -j"))?;
    let each = items.par_iter().with_max_len(1).enumerate().map(|(place, item)| work(place, item));
    // A thread of another pool would take on more of that pool's work while it waits here.
    let waited = thread::scope(|scope| scope.spawn(|| pool.install(|| each.collect())).join());
    Ok(waited.unwrap_or_else(|cause| panic::resume_unwind(cause)))
}
