//! Ties a child process's life to its parent's.

use rustix::{
    io::Errno,
    process::{Signal, getpid, getppid, set_parent_process_death_signal},
};
use std::{os::unix::process::CommandExt, process::Command};

/// The child gets `signal` when the thread that spawned it ends, in whatever way.
pub fn end_with_parent(command: &mut Command, signal: Signal) {
    let parent = getpid();
    let arrange = move || {
        set_parent_process_death_signal(Some(signal))?;
        // A parent that died before that call sends nothing.
        if getppid() == Some(parent) { Ok(()) } else { Err(Errno::SRCH.into()) }
    };
    // SAFETY: between fork and exec, the closure only makes two system calls.
    unsafe { command.pre_exec(arrange) };
}
