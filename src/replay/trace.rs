//! Follows one run, and gathers what it leaves.

use super::{
    bundle::Account,
    process::Process,
    sandbox::Sandbox,
    task::Task,
    witness::{Contact, Witness},
};
use crate::files;
use rustix::process::Signal;
use std::{
    io,
    path::Path,
    process::ExitStatus,
    time::{Duration, Instant},
};

const MOST_LOG_BYTES: usize = 8 << 20;
const MOST_LOGS: usize = 64;
/// A loop that spends a tenth of its time in its own function is then all but sure to be seen there.
const HANG_SAMPLES: u32 = 64;
const SAMPLE_GAP: Duration = Duration::from_millis(1);
const TIME_TO_ANSWER: Duration = Duration::from_millis(500);
const TIME_TO_REPORT: Duration = Duration::from_secs(2);
/// A child that lives longer after its parent is taken for a server.
const TIME_FOR_CHILDREN: Duration = Duration::from_secs(1);

pub(crate) struct Trace {
    /// What the sanitizers wrote in the program; or in the process that hung.
    pub log: String,
    /// And in each of the others.
    pub(super) other_logs: Vec<String>,
    pub stderr: String,
    /// None if it ran out of time.
    pub status: Option<ExitStatus>,
    pub(super) has_ended: bool,
    /// Of a bundle.
    pub(super) account: Option<Account>,
    /// How far it read, if its input was stdin.
    pub(super) stdin_offset: Option<u64>,
    /// From when it first touched its input.
    pub running_time: Duration,
    /// With the first of its files, and with the last.
    pub(super) contacts: [Contact; 2],
    pub(super) ended_in_a_handler: bool,
}

/// How long a program may take to come to its input, and from there on.
pub(super) struct Limits {
    pub start: Duration,
    pub run: Duration,
}

impl Trace {
    /// None if it was given up. What only its end can tell is left for the caller to add.
    pub(super) fn follow(
        process: &mut Process,
        (sandbox, mut witness): (&Sandbox, Witness),
        limits: Limits,
        give_up: &dyn Fn() -> bool,
    ) -> io::Result<Option<Self>> {
        process.wait(limits.start, || witness.contact(0) > Contact::None || give_up())?;
        let touched = Instant::now();
        let has_begun = witness.contact(0) > Contact::None || limits.start.is_zero();
        let has_ended = process.wait(limits.run * u32::from(has_begun), give_up)?;
        let (running_time, mut task) = (touched.elapsed(), process.main_task());
        if has_ended {
            process.wait_for_children(TIME_FOR_CHILDREN);
        } else if give_up() {
            return Ok(None);
        } else {
            task = task.busiest();
        }
        let log = sandbox.log().with_extension(task.process.to_string());
        if !has_ended && has_begun {
            sample_stacks(process, task, &log, give_up)?;
        }
        let ended_in_a_handler = has_ended && task.is_handling_a_fault();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let read = |log: &Path| text(&files::read_start(log, MOST_LOG_BYTES).unwrap_or_default());
        let others = sandbox.logs().filter(|other| *other != log).take(MOST_LOGS);
        Ok(Some(Self {
            other_logs: others.map(|other| read(&other)).collect(),
            log: read(&log),
            stderr: text(&process.stderr),
            status: None,
            has_ended,
            account: None,
            stdin_offset: None,
            running_time,
            contacts: [witness.contact(0), witness.contact(1)],
            ended_in_a_handler,
        }))
    }

    /// The last line of a sanitizer's that says something, or else of the program's.
    pub(super) fn last_words(&self) -> Option<&str> {
        let is_telling = |line: &&str| !line.trim().is_empty() && !line.ends_with("DEADLYSIGNAL");
        let of_a_failed_start = self.log.lines().rfind(|line| line.contains(" failed "));
        of_a_failed_start.or(self.stderr.lines().rfind(is_telling))
    }
}

/// Has a thread that is past its time say where it is.
fn sample_stacks(
    process: &mut Process,
    task: Task,
    log: &Path,
    give_up: &dyn Fn() -> bool,
) -> io::Result<()> {
    let written = || log.metadata().map_or(0, |metadata| metadata.len());
    let (mut end, mut samples, mut pauses) = (Instant::now() + TIME_TO_ANSWER, 0, 0);
    // The log's length when the last signal was sent, until that has been answered.
    let mut asked = None;
    while samples < HANG_SAMPLES && pauses < HANG_SAMPLES && Instant::now() < end {
        // A signal would end a sleep, and the program would move on.
        let is_busy = task.is_busy();
        pauses += u32::from(!is_busy);
        // One that came before the last was answered would find it at the very same place.
        match asked {
            None if is_busy => {
                asked = Some(written());
                task.signal(Signal::URG);
            }
            Some(length) if written() > length => {
                (asked, samples, end) = (None, samples + 1, Instant::now() + TIME_TO_ANSWER)
            }
            _ => {}
        }
        if process.wait(SAMPLE_GAP, give_up)? {
            return Ok(());
        }
    }
    if !log.exists() {
        task.signal(Signal::ABORT);
        process.wait(TIME_TO_REPORT, give_up)?;
    }
    Ok(())
}
