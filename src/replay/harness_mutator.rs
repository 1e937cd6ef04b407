//! A process of the program in which a harness's own mutator runs. The other side is
//! `llvm-pass/runtime/mutators.c`. It may crash, hang or say anything.

use super::{Runner, sandbox::Sandbox};
use crate::{
    error::{Error, Result},
    layout,
    shared::inherit,
};
use std::{
    io::{self, BufReader, Read, Write},
    os::{
        fd::{AsFd, AsRawFd},
        unix::net::UnixStream,
    },
    process::{Child, Command},
    time::{Duration, Instant},
};

/// As long as OSS-Fuzz gives a target to start.
const TIME_TO_START: Duration = Duration::from_secs(30);
const TIME_TO_MUTATE: Duration = Duration::from_secs(1);

pub(crate) struct MutatorProcess {
    child: Child,
    socket: BufReader<UnixStream>,
    pub has_mutator: bool,
    pub has_cross_over: bool,
    outgoing: Vec<u8>,
    _sandbox: Sandbox,
}

impl MutatorProcess {
    pub fn start(runner: &Runner) -> Result<Self> {
        let cannot_call = |_| {
            Error::new(
                "the harness has a mutator of its own, which cannot be called",
                "link it again with this bayzzer-cc and -fsanitize=fuzzer, without a main of its own",
            )
        };
        let (ours, theirs) = UnixStream::pair().map_err(cannot_call)?;
        let (child, sandbox) = runner.start_idle(|command: &mut Command| {
            inherit(command, theirs.as_fd());
            command.env(layout::MUTATOR_VARIABLE, theirs.as_raw_fd().to_string());
        })?;
        drop(theirs);
        let process = Self {
            child,
            socket: BufReader::new(ours),
            has_mutator: false,
            has_cross_over: false,
            outgoing: Vec::new(),
            _sandbox: sandbox,
        };
        process.greeted().map_err(cannot_call)
    }

    /// Changes `input`, to at most `most` bytes; to none if the harness declines. With an `other`
    /// parent it is a cross-over. `mutate` serves the harness's calls of `LLVMFuzzerMutate`.
    pub fn change(
        &mut self,
        input: &mut Vec<u8>,
        other: Option<&[u8]>,
        [most, seed]: [u32; 2],
        mut mutate: impl FnMut(&mut Vec<u8>, usize),
    ) -> io::Result<()> {
        let kind = if other.is_some() { layout::CROSS_OVER } else { layout::MUTATE };
        for parent in [&input[..]].into_iter().chain(other) {
            self.say(kind, parent, [most, seed])?;
        }
        let deadline = Instant::now() + TIME_TO_MUTATE;
        while Instant::now() < deadline {
            let (kind, room) = self.hear(input)?;
            if kind == layout::RESULT {
                input.truncate(most as usize);
                return Ok(());
            }
            mutate(input, room.min(layout::LONGEST_MESSAGE));
            self.say(layout::RESULT, input, [0, 0])?;
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    fn greeted(mut self) -> io::Result<Self> {
        let mut has = Vec::new();
        self.socket.get_ref().set_read_timeout(Some(TIME_TO_START))?;
        self.hear(&mut has)?;
        [self.has_mutator, self.has_cross_over] = [0, 1].map(|at| has.get(at) == Some(&1));
        self.socket.get_ref().set_read_timeout(Some(TIME_TO_MUTATE))?;
        self.socket.get_ref().set_write_timeout(Some(TIME_TO_MUTATE))?;
        Ok(self)
    }

    fn say(&mut self, kind: u32, bytes: &[u8], [most, seed]: [u32; 2]) -> io::Result<()> {
        self.outgoing.clear();
        self.outgoing.extend(bytemuck::bytes_of(&[kind, bytes.len() as u32, most, seed]));
        self.outgoing.extend(bytes);
        self.socket.get_mut().write_all(&self.outgoing)
    }

    /// Returns the message's kind, and the greatest size of an answer to it.
    fn hear(&mut self, bytes: &mut Vec<u8>) -> io::Result<(u32, usize)> {
        let mut header = [0u32; layout::MESSAGE_SIZE / 4];
        self.socket.read_exact(bytemuck::bytes_of_mut(&mut header))?;
        let [kind, size, most, _] = header;
        if size as usize > layout::LONGEST_MESSAGE {
            return Err(io::ErrorKind::InvalidData.into());
        }
        bytes.resize(size as usize, 0);
        self.socket.read_exact(bytes)?;
        Ok((kind, most as usize))
    }
}

impl Drop for MutatorProcess {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
