//! The shared libraries that a program starts with.

use crate::error::{Error, IoContext, Result};
use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// Asks the system's loader, which alone knows its search rules.
pub(super) fn linked_libraries(program: &Path) -> Result<Vec<PathBuf>> {
    let output = Command::new("ldd")
        .arg(program.canonicalize().cannot("read", program)?)
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .output()
        .cannot("run", Path::new("ldd"))?;
    let mut libraries = Vec::new();
    // Lines are "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found".
    for line in output.stdout.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
        if let Some(name) = line.strip_suffix(b" => not found") {
            return Err(Error::new(
                format!(
                    "{} needs {}, which the loader cannot find",
                    program.display(),
                    String::from_utf8_lossy(name)
                ),
                "add the library's folder to LD_LIBRARY_PATH",
            ));
        }
        let start = line.windows(4).position(|part| part == b" => ").map_or(0, |arrow| arrow + 4);
        let end = line.windows(4).rposition(|part| part == b" (0x");
        let path =
            end.and_then(|end| line.get(start..end)).map(|path| Path::new(OsStr::from_bytes(path)));
        libraries.extend(path.filter(|path| path.is_file()).map(Path::to_owned));
    }
    Ok(libraries)
}
