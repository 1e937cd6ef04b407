//! What OSS-Fuzz's runner and ClusterFuzz expect in `$OUT` beside the targets. Neither lets a
//! project set a variable for AFL++, so `$OUT/afl-fuzz` loads the plugin itself.

use crate::{
    error::{IoContext, Result, notify},
    files,
    toolchain::{AflCommand, Installation, afl},
};
use std::{
    ffi::OsString,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt, process::CommandExt},
    path::Path,
    process::Command,
};

const LAUNCHER: &str = "#!/bin/sh\n\
    # Runs AFL++ with Bayzzer's plugin.\n\
    exec \"$(dirname \"$(readlink -f \"$0\")\")/bayzzer\" afl-fuzz -- \"$@\"\n";

pub(super) fn add(installation: &Installation, out: &Path) -> Result<()> {
    let mut tools = vec![
        (afl::PLUGIN, installation.plugin()?),
        ("bayzzer", installation.program("bayzzer")?),
        (afl::STOCK_FUZZER, installation.afl("afl-fuzz")?),
        ("afl-showmap", installation.afl("afl-showmap")?),
    ];
    match installation.symbolizer() {
        Some(symbolizer) => tools.push(("llvm-symbolizer", symbolizer)),
        None => notify("no llvm-symbolizer was found, which OSS-Fuzz's runner expects in $OUT"),
    }
    for (name, tool) in tools {
        write(&out.join(name), &fs::read(&tool).cannot("read", &tool)?, 0o755)?;
    }
    write(&out.join("afl-fuzz"), LAUNCHER.as_bytes(), 0o755)?;
    // The runner prints this file, and stops if it is missing.
    let options = out.join("afl_options.txt");
    if options.exists() { Ok(()) } else { write(&options, b"", 0o644) }
}

/// A campaign may be running from the old file.
fn write(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let file = files::replace(path, content);
    file.and_then(|file| file.set_permissions(fs::Permissions::from_mode(mode)))
        .cannot("write", path)
}

/// Becomes `afl-fuzz` with the plugin. It returns only on failure.
#[doc(hidden)]
pub fn become_afl_fuzz(arguments: &[OsString]) -> Result<()> {
    let installation = Installation::find()?;
    let fuzzer = installation.afl("afl-fuzz")?;
    let given = AflCommand::parse(arguments.iter().map(|word| word.as_bytes()));
    let mut command = Command::new(&fuzzer);
    if given.option(b'L').is_some() {
        notify("leaving out -L, since AFL++ cannot use MOpt with a plugin");
        command.args(given.words_without(b'L'));
    } else {
        command.args(arguments);
    }
    command.env(afl::MUTATORS, afl::chain_with(&installation.plugin()?));
    Err(command.exec()).cannot("run", &fuzzer)
}
