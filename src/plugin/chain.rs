//! The other mutators that AFL++ has loaded. One may post-process each input, as to pack or sign
//! it. AFL++ calls them in the order of their variable, and a Python module last.

use crate::toolchain::{AflCommand, afl};
use std::{cell::OnceCell, ffi::CString};

pub(super) struct Chain {
    pub has_others: bool,
    pub has_earlier_post_processor: bool,
    after: Vec<String>,
    has_python: bool,
    has_later_post_processor: OnceCell<bool>,
}

impl Chain {
    pub fn of(command: &AflCommand) -> Self {
        let mut before = afl::mutators();
        // The plugin may go by another name.
        let own = before.iter().position(|name| name.ends_with(afl::PLUGIN));
        let own = own.or_else(|| before.iter().position(|name| has_hook(name, OWN_HOOK)));
        let after: Vec<_> = before.split_off(own.unwrap_or(0)).into_iter().skip(1).collect();
        let has_python = command.variable("AFL_PYTHON_MODULE").is_some();
        Self {
            has_others: !before.is_empty() || !after.is_empty() || has_python,
            has_earlier_post_processor: before.iter().any(|name| has_hook(name, POST_PROCESS)),
            after,
            has_python,
            has_later_post_processor: OnceCell::new(),
        }
    }

    /// Later mutators are not loaded until our start-up is over.
    pub fn has_later_post_processor(&self) -> bool {
        *self.has_later_post_processor.get_or_init(|| {
            self.has_python || self.after.iter().any(|name| has_hook(name, POST_PROCESS))
        })
    }

    pub fn has_post_processor(&self) -> bool {
        self.has_earlier_post_processor || self.has_later_post_processor()
    }
}

const POST_PROCESS: &std::ffi::CStr = c"afl_custom_post_process";
const OWN_HOOK: &std::ffi::CStr = c"afl_custom_queue_pick";

/// False for a library that is not loaded.
fn has_hook(library: &str, hook: &std::ffi::CStr) -> bool {
    let Ok(name) = CString::new(library) else { return false };
    // SAFETY: with RTLD_NOLOAD no code runs, and AFL++'s own handle keeps the library loaded.
    unsafe {
        let handle = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if handle.is_null() {
            return false;
        }
        let is_there = !libc::dlsym(handle, hook.as_ptr()).is_null();
        libc::dlclose(handle);
        is_there
    }
}
