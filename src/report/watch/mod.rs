//! The live terminal view.

mod monitor;
mod ranks;
mod screen;

use crate::error::{Error, IoContext, Result};
use monitor::Monitor;
use ratatui::{
    DefaultTerminal,
    crossterm::event::{self, Event, KeyCode, KeyModifiers},
};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};
use std::{
    io::{self, IsTerminal},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

const READING_INTERVAL: Duration = Duration::from_secs(1);
/// A large project is slow to read, and the fuzzers need the cores.
const PAUSE_FACTOR: u32 = 10;
/// A signal is noticed within this time.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Shows the campaign until a key or a signal says to stop.
pub fn run(out: &Path) -> Result<()> {
    if !io::stdout().is_terminal() {
        return Err(Error::new(
            "--watch draws on a terminal, and stdout is not one",
            "leave out --watch; for a script, use --json",
        ));
    }
    let stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stopped))
            .cannot("handle", Path::new("signals"))?;
    }
    let outcome = ratatui::try_init().and_then(|terminal| show(terminal, out, &stopped));
    outcome.and(ratatui::try_restore()).map_err(|failure| {
        Error::new(format!("cannot use the terminal: {failure}"), "leave out --watch")
    })
}

fn show(mut terminal: DefaultTerminal, out: &Path, stopped: &AtomicBool) -> io::Result<()> {
    let mut monitor = Monitor::new(out);
    let mut next_reading = Instant::now();
    while !stopped.load(Relaxed) {
        if Instant::now() >= next_reading {
            let began = Instant::now();
            monitor.read();
            next_reading = Instant::now() + READING_INTERVAL.max(PAUSE_FACTOR * began.elapsed());
        }
        terminal.draw(|frame| screen::draw(frame, &monitor))?;
        if event::poll(POLL_INTERVAL)? && asks_to_quit(&event::read()?) {
            break;
        }
    }
    Ok(())
}

fn asks_to_quit(event: &Event) -> bool {
    let Event::Key(key) = event else { return false };
    matches!(key.code, KeyCode::Char('q' | 'Q') | KeyCode::Esc)
        || (key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL))
}
