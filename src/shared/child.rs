//! What a child process does between fork and exec, and signals that no safe call can send.

use rustix::{
    io::{Errno, FdFlags, fcntl_setfd},
    process::{
        Resource, Rlimit, Signal, getpid, getppid, set_parent_process_death_signal, setrlimit,
    },
};
use std::{
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::process::CommandExt,
    },
    process::Command,
};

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

/// Limits the child's address space to so many bytes, and has it leave no core file.
pub(crate) fn limit_memory(command: &mut Command, bytes: Option<u64>) {
    let exactly = |most| Rlimit { current: Some(most), maximum: Some(most) };
    let arrange = move || {
        // As in AFL++, a limit that is lower already stands.
        let _ = setrlimit(Resource::Core, exactly(0));
        let _ = bytes.map(|bytes| setrlimit(Resource::As, exactly(bytes)));
        Ok(())
    };
    // SAFETY: between fork and exec, the closure only makes two system calls.
    unsafe { command.pre_exec(arrange) };
}

/// Only this child inherits the descriptor, which must stay open until it has started.
pub(crate) fn inherit(command: &mut Command, descriptor: BorrowedFd) {
    let number = descriptor.as_raw_fd();
    // SAFETY: between fork and exec, the closure only makes one system call.
    unsafe {
        command.pre_exec(move || Ok(fcntl_setfd(BorrowedFd::borrow_raw(number), FdFlags::empty())?))
    };
}

/// Slurm may send its warning to every process of a step. Only `bayzzer` is to act on it: it would
/// kill `afl-fuzz`, and look like a crash of the target.
pub(crate) fn ignore_warnings() {
    for warning in [libc::SIGUSR1, libc::SIGUSR2] {
        // SAFETY: this installs no handler, and is safe between fork and exec.
        unsafe { libc::signal(warning, libc::SIG_IGN) };
    }
}

/// The child starts with [`ignore_warnings`].
pub(crate) fn spare_warnings(command: &mut Command) {
    let arrange = || {
        ignore_warnings();
        Ok(())
    };
    // SAFETY: between fork and exec, the closure only makes two system calls.
    unsafe { command.pre_exec(arrange) };
}

pub(crate) fn signal_thread(process: u32, thread: u32, signal: Signal) {
    // SAFETY: the call reads no memory.
    unsafe { libc::syscall(libc::SYS_tgkill, process, thread, signal.as_raw()) };
}
