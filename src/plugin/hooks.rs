//! The C interface. AFL++'s own `custom_mutator` crate is not on crates.io and lacks the havoc
//! hooks, so this is a binding of our own.
//!
//! AFL++ calls every hook from one thread, with the pointer that `afl_custom_init` returned, and
//! with buffers that are valid for the call. That is each function's safety contract. No hook
//! reads `afl_state_t`, whose layout changes with every release.

use super::{adapter::Adapter, startup};
use crate::error::{Error, notify};
use libc::{c_char, c_uint, c_void};
use std::{
    ffi::{CStr, OsStr},
    os::unix::ffi::OsStrExt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
};

/// As many as AFL++'s havoc gives an average entry.
const MUTANTS_OF_A_PICK: u32 = 256;
/// AFL++ takes a null pointer for a failure, even with no bytes.
const NOTHING: *const u8 = c"".as_ptr().cast();

/// Empty in tools other than `afl-fuzz`, and after a failure. Every hook then leaves AFL++ alone.
pub struct Plugin(Option<Adapter>);

impl Plugin {
    fn call<T>(&mut self, otherwise: T, hook: impl FnOnce(&mut Adapter) -> T) -> T {
        let Some(adapter) = &mut self.0 else {
            return otherwise;
        };
        catch_unwind(AssertUnwindSafe(|| hook(adapter))).unwrap_or_else(|_| {
            let failed = self.0.take();
            let _ = catch_unwind(AssertUnwindSafe(|| {
                failed.map(|mut adapter| adapter.report(internal_error()))
            }));
            otherwise
        })
    }
}

fn internal_error() -> Error {
    Error::new(
        "the plugin failed and has stopped steering; AFL++ goes on alone",
        "report the message above as a bug in Bayzzer",
    )
}

/// # Safety
/// `name` is a C string that outlives the result.
unsafe fn path<'a>(name: *const c_char) -> &'a Path {
    // SAFETY: the caller's promise.
    Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()))
}

/// # Safety
/// `buffer` is null or holds `size` bytes, which outlive the result.
unsafe fn bytes<'a>(buffer: *const u8, size: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if buffer.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(buffer, size) } }
}

/// Lets `hook` give AFL++ other bytes for its buffer. They must live until the next hook.
///
/// # Safety
/// `buffer` is null or holds `size` bytes.
unsafe fn exchange(
    plugin: &mut Plugin,
    buffer: *const u8,
    size: usize,
    out: &mut *const u8,
    hook: impl for<'a> FnOnce(&'a mut Adapter, &'a [u8]) -> &'a [u8],
) -> usize {
    // SAFETY: the caller's promise.
    let given = unsafe { bytes(buffer, size) };
    let (start, length) = plugin.call((buffer, size), |adapter| {
        let bytes = hook(adapter, given);
        (bytes.as_ptr(), bytes.len())
    });
    *out = start;
    length
}

#[unsafe(no_mangle)]
extern "C" fn afl_custom_init(_afl: *mut c_void, seed: c_uint) -> Box<Plugin> {
    match catch_unwind(|| startup::start(seed.into())) {
        Ok(Ok(adapter)) => return Box::new(Plugin(adapter)),
        Ok(Err(error)) => notify(error),
        Err(_) => notify(Error::new("the plugin failed to start", internal_error().fix)),
    }
    // AFL++ has started no process yet, so nothing is left behind.
    std::process::exit(1)
}

#[unsafe(no_mangle)]
extern "C" fn afl_custom_deinit(mut plugin: Box<Plugin>) {
    plugin.call((), Adapter::stop);
    let _ = catch_unwind(AssertUnwindSafe(|| drop(plugin)));
}

/// Returns 1 if the file has been rewritten.
#[unsafe(no_mangle)]
unsafe extern "C" fn afl_custom_queue_new_entry(
    plugin: &mut Plugin,
    file: *const c_char,
    _parent: *const c_char,
) -> u8 {
    // SAFETY: see the module's comment.
    let file = unsafe { path(file) };
    plugin.call(false, |adapter| adapter.announce(file)).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn afl_custom_queue_get(plugin: &mut Plugin, file: *const c_char) -> u8 {
    // SAFETY: see the module's comment.
    let file = unsafe { path(file) };
    plugin.call(true, |adapter| adapter.accepts(file)).into()
}

/// Only an AFL++ with our patch calls this. Returns -1 to leave the choice to it.
#[unsafe(no_mangle)]
extern "C" fn afl_custom_queue_pick(plugin: &mut Plugin, mutants: &mut u32) -> i32 {
    *mutants = MUTANTS_OF_A_PICK;
    plugin.call(None, Adapter::pick).map_or(-1, |entry| entry as i32)
}

/// Returns the number of steps: AFL++ goes on until [`afl_custom_post_trim`] says that it is done.
#[unsafe(no_mangle)]
unsafe extern "C" fn afl_custom_init_trim(
    plugin: &mut Plugin,
    entry: *const u8,
    size: usize,
) -> i32 {
    // SAFETY: see the module's comment.
    let entry = unsafe { bytes(entry, size) };
    plugin.call(false, |adapter| adapter.begin_trimming(entry)).into()
}

#[unsafe(no_mangle)]
extern "C" fn afl_custom_trim(plugin: &mut Plugin, out: &mut *const u8) -> usize {
    // SAFETY: there are no bytes to read.
    unsafe { exchange(plugin, NOTHING, 0, out, |adapter, _| adapter.next_cut()) }
}

#[unsafe(no_mangle)]
extern "C" fn afl_custom_post_trim(plugin: &mut Plugin, is_as_good: u8) -> i32 {
    (!plugin.call(false, |adapter| adapter.after_cut(is_as_good != 0))).into()
}

/// Called as our own stage starts.
#[unsafe(no_mangle)]
extern "C" fn afl_custom_fuzz_count(plugin: &mut Plugin, _entry: *const u8, _size: usize) -> u32 {
    plugin.call(0, Adapter::begin_stage)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn afl_custom_fuzz(
    plugin: &mut Plugin,
    entry: *const u8,
    size: usize,
    out: &mut *const u8,
    _other: *const u8,
    _other_size: usize,
    _max_size: usize,
) -> usize {
    // SAFETY: see the module's comment.
    unsafe {
        let entry = bytes(entry, size);
        exchange(plugin, NOTHING, 0, out, |adapter, _| adapter.next_input(entry))
    }
}

/// For the names of the files that our stage leads to.
#[unsafe(no_mangle)]
extern "C" fn afl_custom_describe(_plugin: &mut Plugin, _most: usize) -> *const c_char {
    c"op:bayzzer".as_ptr()
}

/// Called as each havoc stage starts. 100 makes AFL++ call the next hook before every operator.
#[unsafe(no_mangle)]
extern "C" fn afl_custom_havoc_mutation_probability(plugin: &mut Plugin) -> u8 {
    plugin.call(0, |adapter| {
        adapter.begin_havoc();
        100
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn afl_custom_havoc_mutation(
    plugin: &mut Plugin,
    buffer: *const u8,
    size: usize,
    out: &mut *const u8,
    max_size: usize,
) -> usize {
    // SAFETY: see the module's comment.
    unsafe {
        exchange(plugin, buffer, size, out, |adapter, given| {
            adapter.before_operator(given, max_size)
        })
    }
}

/// Called before every execution. Returning no bytes drops it.
#[unsafe(no_mangle)]
unsafe extern "C" fn afl_custom_post_process(
    plugin: &mut Plugin,
    buffer: *const u8,
    size: usize,
    out: &mut *const u8,
) -> usize {
    plugin.call((), Adapter::undo_frameshift);
    // SAFETY: see the module's comment.
    unsafe { exchange(plugin, buffer, size, out, Adapter::before_run) }
}

/// Older releases never call this; the next hook then does its work.
#[unsafe(no_mangle)]
extern "C" fn afl_custom_post_run(plugin: &mut Plugin) {
    if plugin.call(false, |adapter| {
        adapter.after_run();
        adapter.is_in_dry_run()
    }) {
        wipe_stack();
    }
}

/// After its dry run, AFL++ 4.40c creates a file whose name is an uninitialised buffer. What we
/// left on the stack would become a stray file in the user's folder.
#[inline(never)]
fn wipe_stack() {
    std::hint::black_box([0u8; 32 << 10]);
}
