//! Shows on stderr which long step is under way.

use crate::error::notify;
use indicatif::{ProgressBar, ProgressStyle};
use std::{
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

const FRAME: Duration = Duration::from_millis(120);
/// In a log, where a spinner cannot be drawn, a line comes this often.
const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub struct Steps {
    bar: ProgressBar,
    /// Dropping the sender ends the thread.
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Steps {
    pub fn start() -> Self {
        let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::new_spinner().with_style(style);
        let (running, stopped) = mpsc::channel();
        let shown = bar.clone();
        let ticker = thread::Builder::new().spawn(move || {
            let interval = if shown.is_hidden() { LOG_INTERVAL } else { FRAME };
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                shown.tick();
                if shown.is_hidden() {
                    notify(format!("{} ({} s so far)", shown.message(), shown.elapsed().as_secs()));
                }
            }
        });
        Self { bar, ticker: ticker.ok().map(|ticker| (running, ticker)) }
    }

    pub fn begin(&self, step: String) {
        self.bar.set_message(step);
    }

    /// A line that stays.
    pub fn note(&self, message: String) {
        self.bar.suspend(|| notify(message));
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        if let Some((running, ticker)) = self.ticker.take() {
            drop(running);
            let _ = ticker.join();
        }
        self.bar.finish_and_clear();
    }
}
