//! Inference on a thread of its own, so that fuzzing never waits for it.

use crate::{
    analysis::{Evidence, SiteNetwork},
    error::{Error, Result},
    schedule::Ranker,
    shared::Board,
};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::{
    sync::Arc,
    thread::{self, JoinHandle},
};

#[derive(Default)]
struct Mailbox {
    /// Only the newest evidence is worth inferring on.
    waiting: Option<Vec<Evidence>>,
    busy: bool,
    stopping: bool,
}

#[derive(Default)]
struct Channel {
    mailbox: Mutex<Mailbox>,
    changed: Condvar,
}

pub(super) struct BackgroundRanker {
    channel: Arc<Channel>,
    board: Arc<Board>,
    worker: Option<JoinHandle<()>>,
}

impl BackgroundRanker {
    pub fn start(network: SiteNetwork, board: Arc<Board>, site_count: usize) -> Result<Self> {
        // Without evidence this is one sweep, and the board is never without a ranking.
        board.publish(&network.rank(vec![None; site_count], || false));
        let channel = Arc::new(Channel::default());
        let worker = spawn("bayzzer-infer", {
            let (channel, board) = (Arc::clone(&channel), Arc::clone(&board));
            move || serve(&network, &board, &channel)
        })?;
        Ok(Self { channel, board, worker: Some(worker) })
    }

    pub fn has_failed(&self) -> bool {
        self.worker.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits, for at most `patience`, until the board shows the latest evidence.
    pub fn settle(&self, patience: std::time::Duration) {
        let mut mailbox = self.channel.mailbox.lock();
        self.channel.changed.wait_while_for(&mut mailbox, |mailbox| mailbox.is_behind(), patience);
    }
}

impl Mailbox {
    fn is_behind(&self) -> bool {
        self.busy || self.waiting.is_some()
    }
}

pub(super) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    thread::Builder::new().name(name.to_owned()).spawn(work).map_err(|failure| {
        Error::new(
            format!("cannot start a thread: {failure}"),
            "raise the limit on processes (ulimit -u)",
        )
    })
}

fn serve(network: &SiteNetwork, board: &Board, channel: &Channel) {
    let is_stopping = || channel.mailbox.lock().stopping;
    let mut mailbox = channel.mailbox.lock();
    while !mailbox.stopping {
        let Some(evidence) = mailbox.waiting.take() else {
            channel.changed.wait(&mut mailbox);
            continue;
        };
        mailbox.busy = true;
        MutexGuard::unlocked(&mut mailbox, || {
            let ranking = network.rank(evidence, is_stopping);
            if !is_stopping() {
                board.publish(&ranking);
            }
        });
        mailbox.busy = false;
        channel.changed.notify_all();
    }
}

impl Ranker for BackgroundRanker {
    fn update(&mut self, evidence: &[Evidence]) {
        self.channel.mailbox.lock().waiting = Some(evidence.to_vec());
        self.channel.changed.notify_all();
    }

    fn probabilities(&mut self) -> Option<Vec<f64>> {
        // If the thread has died, the last ranking is better than none.
        if self.channel.mailbox.lock().is_behind() && !self.has_failed() {
            return None;
        }
        Some(self.board.ranking()?.probabilities)
    }
}

impl Drop for BackgroundRanker {
    fn drop(&mut self) {
        self.channel.mailbox.lock().stopping = true;
        self.channel.changed.notify_all();
        if let Some(worker) = self.worker.take() {
            let _ = worker.join();
        }
    }
}
