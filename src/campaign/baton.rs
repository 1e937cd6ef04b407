//! How a project's launcher has an instance pause between its turns. They talk over a socket, which
//! is the stdin of `afl-fuzz`. If the launcher dies, the socket closes, and the pause ends.

use rustix::stdio::stdin;
use std::{
    env,
    io::{self, ErrorKind, Read, Write},
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::Command,
    time::Duration,
};

const VARIABLE: &str = "__BAYZZER_BATON";
/// With any such limit, a signal ends the wait, whatever its handler asks for.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// One end. The launcher passes it to ask for a pause; the instance, once it has paused; and the
/// launcher again, to end the pause.
pub(crate) struct Baton(UnixStream);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Word {
    Passed,
    NotYet,
    /// The other side is gone, or is done with pauses.
    Dropped,
}

impl Baton {
    /// The command gets the other end.
    pub fn shared_with(command: &mut Command) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        command.stdin(OwnedFd::from(theirs)).env(VARIABLE, "1");
        Self::of(ours)
    }

    pub fn of_this_fuzzer() -> Option<Self> {
        env::var_os(VARIABLE)?;
        Self::of(stdin().try_clone_to_owned().ok()?.into()).ok()
    }

    fn of(socket: UnixStream) -> io::Result<Self> {
        socket.set_read_timeout(Some(LONGEST_WAIT))?;
        socket.set_nonblocking(true).map(|()| Self(socket))
    }

    /// If the other side is gone, the next look says so.
    pub fn pass(&self) {
        let _ = (&self.0).write(&[0]);
    }

    pub fn look(&self) -> Word {
        match (&self.0).read(&mut [0]).map_err(|error| error.kind()) {
            Ok(1) => Word::Passed,
            Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => Word::NotYet,
            _ => Word::Dropped,
        }
    }

    /// As [`Self::look`], once there is a word or a signal.
    pub fn wait(&self) -> Word {
        let word = self.0.set_nonblocking(false).map(|()| self.look());
        self.0.set_nonblocking(true).and(word).unwrap_or(Word::Dropped)
    }
}

impl Drop for Baton {
    /// Other descriptors of this end may stay open.
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
