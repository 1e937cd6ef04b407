//! Running other programs.

use crate::error::{Error, Result};
use std::{
    ffi::OsStr,
    io,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::Duration,
};

/// A command for a program other than the target. Inside `afl-fuzz`, `LD_PRELOAD` holds the
/// target's libraries, which nothing else can load.
pub fn helper(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_remove("LD_PRELOAD").stdin(Stdio::null());
    command
}

/// None if the child had to be killed.
pub(crate) fn wait_unless(
    child: &mut Child,
    give_up: impl Fn() -> bool,
) -> io::Result<Option<ExitStatus>> {
    while !give_up() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(Duration::from_millis(2));
    }
    child.kill()?;
    child.wait().map(|_| None)
}

/// A target's absolute path. A bare name is looked up on `PATH`, as AFL++ does.
pub fn find_program(name: &OsStr) -> Result<PathBuf> {
    which::which(name).map_err(|_| {
        Error::new(
            format!("{} is not an executable file", name.display()),
            "check the path after --; for a file in this folder, start it with ./",
        )
    })
}
