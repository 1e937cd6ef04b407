//! The file that really runs, and the libraries that it starts with.

use crate::{
    error::{Error, IoContext, Result},
    toolchain::helper,
};
use std::{
    env,
    ffi::{OsStr, OsString},
    fs::File,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// A libtool script is about a tenth of this.
const SCRIPT_BYTES: u64 = 1 << 16;

#[derive(Clone, Debug)]
pub struct Executable {
    pub path: PathBuf,
    /// Set behind a libtool script: the `LD_LIBRARY_PATH` that finds the uninstalled libraries.
    pub library_path: Option<OsString>,
}

impl Executable {
    /// Sees through the script that libtool leaves in a program's place.
    pub fn at(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        // Opening a pipe would block.
        if path.metadata().cannot("read", path)?.is_file() {
            File::open(path)
                .and_then(|file| file.take(SCRIPT_BYTES).read_to_end(&mut start))
                .cannot("read", path)?;
        }
        let script = String::from_utf8_lossy(&start);
        if !script.starts_with("#!") || !script.contains("temporary wrapper script for") {
            return Ok(Self { path: path.to_owned(), library_path: None });
        }

        let script_path = path.canonicalize().cannot("read", path)?;
        let in_libs = |file: &Path| file.with_file_name(".libs");
        let archives = script
            .lines()
            .find_map(|line| line.trim().strip_prefix("notinst_deplibs='")?.strip_suffix('\''));
        // Libtool itself does not allow spaces in these.
        let folders = archives.unwrap_or_default().split_whitespace().filter_map(|archive| {
            // Each is relative to the folder in which make ran, which may be above the script's.
            let mut places = script_path.ancestors().skip(1).map(|folder| folder.join(archive));
            places.find(|place| place.exists()).map(|place| in_libs(&place))
        });
        let inherited = env::var_os("LD_LIBRARY_PATH").filter(|value| !value.is_empty());
        Ok(Self {
            path: in_libs(&script_path).join(script_path.file_name().unwrap_or_default()),
            library_path: env::join_paths(
                folders.chain(inherited.iter().flat_map(env::split_paths)),
            )
            .ok(),
        })
    }

    /// Asks the system's loader, which alone knows its search rules.
    pub(crate) fn linked_libraries(&self) -> Result<Vec<PathBuf>> {
        let output = helper("ldd")
            .arg(self.path.canonicalize().cannot("read", &self.path)?)
            .env("LC_ALL", "C")
            .envs(self.library_path.iter().map(|folders| ("LD_LIBRARY_PATH", folders)))
            .output()
            .cannot("run", Path::new("ldd"))?;
        let mut libraries = Vec::new();
        // Lines are "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found".
        for line in output.stdout.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
            if let Some(name) = line.strip_suffix(b" => not found") {
                return Err(Error::new(
                    format!(
                        "{} needs {}, which the loader cannot find",
                        self.path.display(),
                        String::from_utf8_lossy(name)
                    ),
                    "add the library's folder to LD_LIBRARY_PATH",
                ));
            }
            let start =
                line.windows(4).position(|part| part == b" => ").map_or(0, |arrow| arrow + 4);
            let end = line.windows(4).rposition(|part| part == b" (0x");
            let path = end
                .and_then(|end| line.get(start..end))
                .map(|path| Path::new(OsStr::from_bytes(path)));
            libraries.extend(path.filter(|path| path.is_file()).map(Path::to_owned));
        }
        Ok(libraries)
    }
}
