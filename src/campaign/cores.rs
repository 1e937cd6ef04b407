//! AFL++ binds itself to one core before it loads the plugin, and our threads and their child
//! processes inherit that. This moves them to the cores that no fuzzer has taken.

use crate::files;
use parking_lot::Mutex;
use rustix::{
    process::{Pid, getpid, getppid},
    thread::{CpuSet, sched_getaffinity, sched_setaffinity},
};
use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// The pause between two looks at all processes is this many times as long as one takes.
const PAUSE_FACTOR: u32 = 1000;

pub(crate) struct Cores {
    fuzzer: usize,
    /// The fuzzer's own before it bound itself, which only its parent still shows.
    allowed: CpuSet,
    /// With when to look again, since other instances come and go.
    free: Mutex<(CpuSet, Instant)>,
}

impl Cores {
    /// None unless this process is bound to one core.
    pub fn of_this_fuzzer() -> Option<Self> {
        let fuzzer = only_core(&sched_getaffinity(None).ok()?)?;
        let allowed = sched_getaffinity(Some(getppid()?)).ok()?;
        Some(Self { fuzzer, allowed, free: Mutex::new((CpuSet::new(), Instant::now())) })
    }

    /// Moves the calling thread to the free cores, or back to the fuzzer's if there are none.
    pub fn move_this_thread(&self, starts_processes: bool) {
        let mut cores = self.free();
        // A starting AFL++ would take a process that is bound to one core for another fuzzer.
        if cores.count() < 1 + u32::from(starts_processes) {
            cores.set(self.fuzzer);
        }
        let _ = sched_setaffinity(None, &cores);
    }

    /// As AFL++ judges it: no process is bound to that core alone.
    fn free(&self) -> CpuSet {
        let (free, next_look) = &mut *self.free.lock();
        let started = Instant::now();
        if started >= *next_look {
            *free = self.allowed;
            free.unset(self.fuzzer);
            let processes = files::entries(Path::new("/proc")).unwrap_or_default();
            processes.iter().filter_map(|each| taken_by(each)).for_each(|core| free.unset(core));
            *next_look = started + (started.elapsed() * PAUSE_FACTOR).max(SHORTEST_PAUSE);
        }
        *free
    }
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
    (cores.count() == 1).then(|| (0..CpuSet::MAX_CPU).find(|&core| cores.is_set(core)))?
}
