//! AFL++ binds itself to one core before it loads the plugin, and our threads and their child
//! processes inherit that. This moves them to the cores that no fuzzer has taken. A fuzzer that
//! pauses leaves its core to the next.

use crate::{files, replay::Task};
use parking_lot::Mutex;
use rustix::{
    process::{Pid, getpid, getppid},
    thread::{CpuSet, sched_getaffinity, sched_setaffinity},
};
use std::{
    fs,
    path::Path,
    process,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// The pause between two looks at all processes is this many times as long as one takes.
const PAUSE_FACTOR: u32 = 1000;
const UNBOUND: usize = usize::MAX;

pub(crate) struct Cores {
    /// [`UNBOUND`] while it has none.
    fuzzer: AtomicUsize,
    /// The fuzzer's own before it bound itself, which only its parent still shows.
    allowed: CpuSet,
    /// With when to look again, since other instances come and go.
    free: Mutex<(CpuSet, Instant)>,
}

impl Cores {
    /// None unless this process is bound to one core.
    pub fn of_this_fuzzer() -> Option<Self> {
        let fuzzer = only_core(&sched_getaffinity(None).ok()?)?.into();
        let allowed = sched_getaffinity(Some(getppid()?)).ok()?;
        Some(Self { fuzzer, allowed, free: Mutex::new((CpuSet::new(), Instant::now())) })
    }

    /// Moves the calling thread to the free cores, or back to the fuzzer's if there are none.
    pub fn move_this_thread(&self, starts_processes: bool) {
        let (mut cores, fuzzer) = (self.free(), self.fuzzer.load(Relaxed));
        if fuzzer == UNBOUND {
            cores = self.allowed;
        } else if cores.count() < 1 + u32::from(starts_processes) {
            // A starting AFL++ would take a process that is bound to one core for another fuzzer.
            cores.set(fuzzer);
        }
        let _ = sched_setaffinity(None, &cores);
    }

    /// Frees the fuzzer's core of its threads and processes, and returns the IDs of those.
    pub fn leave(&self) -> Vec<u32> {
        let fuzzer = self.fuzzer.swap(UNBOUND, Relaxed);
        let is_with_it = |thread: &u32| {
            let cores = sched_getaffinity(Pid::from_raw(*thread as i32));
            cores.is_ok_and(|cores| fuzzer == UNBOUND || only_core(&cores) == Some(fuzzer))
        };
        let threads = Vec::from_iter(own_threads().filter(is_with_it));
        threads.iter().for_each(|&thread| bind(thread, &self.allowed));
        threads
    }

    /// Binds those threads to a free core, if there is one.
    pub fn take_one(&self, threads: &[u32]) {
        let Some(core) = first_core(&self.look()) else { return };
        let mut only = CpuSet::new();
        only.set(core);
        // An ID may have passed to another's process since.
        own_threads().filter(|it| threads.contains(it)).for_each(|thread| bind(thread, &only));
        self.fuzzer.store(core, Relaxed);
        self.free.lock().1 = Instant::now();
    }

    fn free(&self) -> CpuSet {
        let (free, next_look) = &mut *self.free.lock();
        let started = Instant::now();
        if started >= *next_look {
            *free = self.look();
            *next_look = started + (started.elapsed() * PAUSE_FACTOR).max(SHORTEST_PAUSE);
        }
        *free
    }

    /// The free cores as AFL++ judges them: no process is bound to one alone.
    fn look(&self) -> CpuSet {
        let (mut free, processes) = (self.allowed, files::entries(Path::new("/proc")));
        processes.iter().flatten().filter_map(|it| taken_by(it)).for_each(|core| free.unset(core));
        free
    }
}

fn own_threads() -> impl Iterator<Item = u32> {
    Task::main_of(process::id()).family().into_iter().map(|task| task.thread)
}

fn bind(thread: u32, cores: &CpuSet) {
    let _ = sched_setaffinity(Pid::from_raw(thread as i32), cores);
}

/// Whether all the time that the calling thread takes is taken from the fuzzer.
pub(crate) fn is_on_fuzzers_core() -> bool {
    let core_of = |thread| only_core(&sched_getaffinity(thread).ok()?);
    core_of(None).is_some_and(|own| core_of(Some(getpid())) == Some(own))
}

fn taken_by(process: &Path) -> Option<usize> {
    let id = Pid::from_raw(process.file_name()?.to_str()?.parse().ok()?)?;
    let core = only_core(&sched_getaffinity(Some(id)).ok()?)?;
    // The kernel's own threads have no memory.
    let size = fs::read_to_string(process.join("statm")).ok()?;
    (!size.starts_with("0 ")).then_some(core)
}

fn only_core(cores: &CpuSet) -> Option<usize> {
    (cores.count() == 1).then(|| first_core(cores))?
}

fn first_core(cores: &CpuSet) -> Option<usize> {
    (0..CpuSet::MAX_CPU).find(|&core| cores.is_set(core))
}
