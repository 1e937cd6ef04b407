//! Works through a list on a few threads.

use parking_lot::Mutex;
use std::{collections::BTreeMap, thread};

/// `work` also gets each item's position. The results are in the items' order.
pub fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(usize, &T) -> R + Sync,
) -> Vec<R> {
    let waiting = Mutex::new(items.iter().enumerate());
    let next = || waiting.lock().next();
    let results = Mutex::new(BTreeMap::new());
    thread::scope(|scope| {
        for _ in 0..threads.max(1).min(items.len()) {
            scope.spawn(|| {
                while let Some((position, item)) = next() {
                    let result = work(position, item);
                    results.lock().insert(position, result);
                }
            });
        }
    });
    results.into_inner().into_values().collect()
}
