//! The other mutators that AFL++ has loaded. One may post-process each input, as to pack or sign
//! it. AFL++ calls them in the order of their variable, and a Python module last.

use crate::toolchain::{AflCommand, afl};
use std::ffi::CString;

pub(super) struct Chain {
    before: Vec<String>,
    after: Vec<String>,
    has_python: bool,
}

impl Chain {
    pub fn of(command: &AflCommand) -> Self {
        let mut before = afl::mutators();
        // The plugin may go by another name.
        let own = before.iter().position(|name| name.ends_with(afl::PLUGIN));
        let own = own.or_else(|| before.iter().position(|name| has_hook(name, OWN_HOOK)));
        let after = before.split_off(own.unwrap_or(0)).into_iter().skip(1).collect();
        Self { before, after, has_python: command.variable("AFL_PYTHON_MODULE").is_some() }
    }

    pub fn has_others(&self) -> bool {
        !self.before.is_empty() || !self.after.is_empty() || self.has_python
    }

    /// An input that we make would miss its post-processing.
    pub fn earlier_post_processor(&self) -> Option<&str> {
        self.before.iter().map(String::as_str).find(|name| has_hook(name, POST_PROCESS))
    }

    /// Later mutators are not loaded until our start-up is over.
    pub fn has_later_post_processor(&self) -> bool {
        self.has_python || self.after.iter().any(|name| has_hook(name, POST_PROCESS))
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
