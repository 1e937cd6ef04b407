//! One thread of a process of ours, as `/proc` shows it.

use crate::{files, shared::signal_thread};
use rustix::{param::page_size, process::Signal};
use std::{fs, path::PathBuf, time::Duration};

/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);
/// Among the fields of `stat`, counted from the state.
const TIMES: usize = 11;
const RESIDENT_PAGES: usize = 21;
const BLOCKED_SIGNALS: usize = 29;

#[derive(Clone, Copy)]
pub(crate) struct Task {
    pub process: u32,
    pub thread: u32,
}

impl Task {
    pub fn main_of(process: u32) -> Self {
        Self { process, thread: process }
    }

    /// All threads of its process, and of that one's descendants.
    pub fn family(self) -> Vec<Self> {
        let (mut processes, mut tasks) = (vec![self.process], Vec::new());
        while let Some(process) = processes.pop() {
            for folder in
                files::entries(format!("/proc/{process}/task").as_ref()).unwrap_or_default()
            {
                let children = fs::read_to_string(folder.join("children")).unwrap_or_default();
                processes
                    .extend(children.split_whitespace().filter_map(|id| id.parse::<u32>().ok()));
                let thread = folder.file_name().and_then(|name| name.to_str()?.parse().ok());
                tasks.extend(thread.map(|thread| Self { process, thread }));
            }
        }
        tasks
    }

    /// Of its family: the running one that has had the most time. If none runs, it is this one.
    pub fn busiest(self) -> Self {
        let running = self.family().into_iter().filter(Self::is_busy);
        running.max_by_key(|task| ticks(&fields(task.stat()), 2)).unwrap_or(self)
    }

    /// In bytes. What several of the processes share counts for each.
    pub fn memory_of_family(self) -> usize {
        let mains = self.family().into_iter().filter(|task| task.thread == task.process);
        let pages = |task: Self| fields(task.stat()).get(RESIDENT_PAGES)?.parse::<usize>().ok();
        mains.filter_map(pages).sum::<usize>() * page_size()
    }

    pub fn signal(self, signal: Signal) {
        signal_thread(self.process, self.thread, signal);
    }

    /// False while it sleeps or waits.
    pub fn is_busy(&self) -> bool {
        fields(self.stat()).first().is_some_and(|state| state == "R")
    }

    /// A signal is blocked while its handler runs.
    pub fn is_handling_a_fault(self) -> bool {
        let blocked =
            fields(self.stat()).get(BLOCKED_SIGNALS).and_then(|set| set.parse::<u64>().ok());
        let faults = [Signal::SEGV, Signal::BUS, Signal::FPE, Signal::ILL, Signal::ABORT];
        faults.iter().any(|fault| blocked.unwrap_or(0) >> (fault.as_raw() - 1) & 1 == 1)
    }

    /// With that of the children that it has waited for, and rounded up.
    pub fn time_of_process(self) -> Duration {
        TICK * (ticks(&fields(format!("/proc/{}/stat", self.process).into()), 4) + 2)
    }

    fn stat(self) -> PathBuf {
        format!("/proc/{}/task/{}/stat", self.process, self.thread).into()
    }
}

fn fields(stat: PathBuf) -> Vec<String> {
    let bytes = fs::read(stat).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.rsplit_once(')').unwrap_or_default().1.split_whitespace().map(str::to_owned).collect()
}

fn ticks(fields: &[String], count: usize) -> u32 {
    fields.iter().skip(TIMES).take(count).filter_map(|each| each.parse::<u32>().ok()).sum()
}
