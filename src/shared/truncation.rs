//! To touch a mapped file that someone has shortened, as `cp` over it does, raises SIGBUS. For a
//! guarded mapping, empty memory takes its place and the process goes on.

use libc::{c_int, c_void, siginfo_t};
use memmap2::MmapRaw;
use std::sync::{
    OnceLock,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

/// A process maps one board for each campaign that it reads at a time.
const MOST_GUARDS: usize = 64;

struct Slot {
    /// 0 while the slot is free.
    start: AtomicUsize,
    length: AtomicUsize,
    is_lost: AtomicBool,
}

static SLOTS: [Slot; MOST_GUARDS] = [const {
    Slot {
        start: AtomicUsize::new(0),
        length: AtomicUsize::new(0),
        is_lost: AtomicBool::new(false),
    }
}; MOST_GUARDS];
static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// It must be dropped before its mapping.
pub(super) struct Guard(&'static Slot);

impl Guard {
    pub fn new(map: &MmapRaw) -> Option<Self> {
        EARLIER_ACTION.get_or_init(install_handler);
        let take = |slot: &&Slot| {
            slot.start.compare_exchange(0, map.as_ptr() as usize, SeqCst, SeqCst).is_ok()
        };
        let slot = SLOTS.iter().filter(|_| map.len() > 0).find(take)?;
        slot.is_lost.store(false, SeqCst);
        slot.length.store(map.len(), SeqCst);
        Some(Self(slot))
    }

    pub fn take_loss(&self) -> bool {
        self.0.is_lost.swap(false, SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.length.store(0, SeqCst);
        self.0.start.store(0, SeqCst);
    }
}

fn install_handler() -> libc::sigaction {
    // SAFETY: all zeros are a valid `sigaction`, and the handler has the form that its flag names.
    unsafe {
        let (mut ours, mut earlier): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        ours.sa_sigaction = on_bus_error as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &ours, &mut earlier);
        earlier
    }
}

extern "C" fn on_bus_error(signal: c_int, info: &siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel has filled it in. For a signal that was sent, it is in no mapping of ours.
    let address = unsafe { info.si_addr() } as usize;
    for slot in &SLOTS {
        let (start, length) = (slot.start.load(SeqCst), slot.length.load(SeqCst));
        if address.wrapping_sub(start) < length {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let kind = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            // SAFETY: this replaces a mapping of our own, which is only ever used as atomic words.
            if unsafe { libc::mmap(start as *mut c_void, length, access, kind, -1, 0) }
                != libc::MAP_FAILED
            {
                return slot.is_lost.store(true, SeqCst);
            }
        }
    }
    // SAFETY: the signal is none of ours, so it goes to whatever was there before.
    unsafe {
        match EARLIER_ACTION.get() {
            Some(earlier) => _ = libc::sigaction(signal, earlier, std::ptr::null_mut()),
            None => _ = libc::signal(signal, libc::SIG_DFL),
        }
        libc::raise(signal);
    }
}
