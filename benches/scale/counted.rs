//! The plugin, with its heap counted. AFL++'s own memory depends so much on its queue that no
//! difference between two processes shows the plugin's. At exit the peak goes to the file `heap`.

#![allow(unsafe_code)]

use bayzzer as _;
use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

/// With what glibc adds to a block, which matters for millions of short lists.
fn footprint(size: usize) -> usize {
    (size + 8).next_multiple_of(16).max(32)
}

fn count(size: usize) {
    PEAK.fetch_max(LIVE.fetch_add(footprint(size), Relaxed) + footprint(size), Relaxed);
}

// SAFETY: every call is passed on unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(footprint(layout.size()), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        LIVE.fetch_sub(footprint(layout.size()), Relaxed);
        count(size);
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

extern "C" fn save_peak() {
    let _ = std::fs::write("heap", format!("bytes: {}\n", PEAK.load(Relaxed)));
}

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = save_peak;
