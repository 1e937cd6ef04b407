//! Where `scripts/install.sh` put things. Everything is found from the running code's own path,
//! so a prefix can be moved.

use super::{
    Language,
    afl::{PLUGIN, STOCK_FUZZER},
    helper,
};
use crate::{
    error::{Error, IoContext, Result},
    files,
};
use once_cell::sync::Lazy;
use std::{
    env, fs,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

const REINSTALL: &str = "run scripts/install.sh, and use the files that it installs";

#[derive(Clone, Debug)]
pub enum Installation {
    Prefix(PathBuf),
    /// An OSS-Fuzz `$OUT`, which holds `bayzzer`, the plugin and `afl-fuzz`, and nothing of LLVM.
    Portable(PathBuf),
}

impl Installation {
    pub fn find() -> Result<Self> {
        static OWN_FILE: Lazy<Result<PathBuf>> = Lazy::new(own_file);
        let own = OWN_FILE.clone()?;
        let mut folders = own.ancestors().skip(1);
        match (folders.next(), folders.next()) {
            (Some(folder), _)
                if folder.join(PLUGIN).exists() && folder.join("afl-fuzz").exists() =>
            {
                Ok(Self::Portable(folder.to_owned()))
            }
            (_, Some(prefix)) if prefix.join("lib/bayzzer").is_dir() => {
                Ok(Self::Prefix(prefix.to_owned()))
            }
            _ => Err(Error::new(
                format!("{} is not part of an installation of Bayzzer", own.display()),
                REINSTALL,
            )),
        }
    }

    pub fn plugin(&self) -> Result<PathBuf> {
        self.file("lib", PLUGIN)
    }

    pub fn program(&self, name: &str) -> Result<PathBuf> {
        self.file("bin", name)
    }

    /// A program of the AFL++ that was chosen at installation.
    pub fn afl(&self, name: &str) -> Result<PathBuf> {
        let is_behind_script = matches!(self, Self::Portable(_)) && name == "afl-fuzz";
        let name = if is_behind_script { STOCK_FUZZER } else { name };
        let path = self.file("lib/bayzzer/afl", name)?;
        // The folder may be a link. The file keeps its name, which tells afl-cc what to be.
        let folder = path.with_file_name("");
        Ok(folder.canonicalize().cannot("follow", &folder)?.join(name))
    }

    /// AFL++'s passes and run-time: beside its programs in a build folder, else in `lib/afl`.
    pub(super) fn afl_objects(&self) -> Result<PathBuf> {
        let fuzzer = self.afl("afl-fuzz")?;
        let folder =
            if fuzzer.with_file_name("afl-compiler-rt.o").exists() { "." } else { "../lib/afl" };
        existing(fuzzer.with_file_name(folder))
    }

    /// The `main` of libFuzzer-style harnesses.
    pub fn afl_driver(&self) -> Result<PathBuf> {
        existing(self.afl_objects()?.join("libAFLDriver.a"))
    }

    /// The pass for one release of clang. Its name holds a hash of its content, for ccache.
    pub fn pass(&self, clang_major: u32) -> Result<PathBuf> {
        let start = format!("pass-llvm{clang_major}-");
        let is_pass = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start))
        };
        files::entries(&self.own("")?)?.into_iter().find(is_pass).ok_or_else(|| {
            Error::new(
                format!("AFL++ now uses clang {clang_major}, and Bayzzer's pass was built for another clang"),
                "run scripts/install.sh again",
            )
        })
    }

    /// Whether the installer fetched its clang, which then has other libraries beside it.
    pub(super) fn has_fetched_clang(&self) -> bool {
        self.own("fetched-clang").is_ok()
    }

    /// The object that is linked before the user's.
    pub fn first_object(&self) -> Result<PathBuf> {
        self.own("first.o")
    }

    pub fn runtime(&self) -> Result<PathBuf> {
        self.own("runtime.o")
    }

    pub fn value_flow_extractor(&self) -> Result<PathBuf> {
        self.own("extract-value-flow")
    }

    pub fn bitcode_linker(&self) -> Result<PathBuf> {
        self.own("link-bitcode")
    }

    /// The folder of the SVF driver and its libraries.
    pub fn svf(&self) -> Result<PathBuf> {
        let obstacle = || fs::read_to_string(self.own("svf-obstacle").ok()?).ok();
        self.own("svf").map_err(|_| match obstacle() {
            Some(cause) => Error::new(cause.trim(), "use --value-flow builtin, or an older clang"),
            None => Error::new("SVF is not installed", "run scripts/install.sh --svf yes"),
        })
    }

    /// The `llvm-symbolizer` of its clang, or the copy in `$OUT`.
    pub(crate) fn symbolizer(&self) -> Option<PathBuf> {
        const NAME: &str = "llvm-symbolizer";
        if let Self::Portable(out) = self {
            // Unless LLVM is linked into it, it does not run on every machine.
            let copy = out.join(NAME);
            return helper(&copy).arg("--version").output().ok()?.status.success().then_some(copy);
        }
        let mut question = helper(self.afl(Language::C.afl_compiler()).ok()?);
        let output =
            question.arg(format!("-print-prog-name={NAME}")).env("AFL_QUIET", "1").output();
        which::which(String::from_utf8(output.ok()?.stdout).ok()?.lines().next_back()?).ok()
    }

    fn own(&self, name: &str) -> Result<PathBuf> {
        self.file("lib/bayzzer", name)
    }

    fn file(&self, folder: &str, name: &str) -> Result<PathBuf> {
        match self {
            Self::Prefix(prefix) => existing(prefix.join(folder).join(name)),
            Self::Portable(out) => existing(out.join(name)).map_err(|_| {
                Error::new(
                    format!("the copy of Bayzzer in {} can fuzz, but cannot build or analyse", out.display()),
                    "run `bayzzer oss-fuzz` or `bayzzer analyze` where Bayzzer is installed, and copy the result",
                )
            }),
        }
    }
}

fn existing(path: PathBuf) -> Result<PathBuf> {
    if path.exists() {
        Ok(path)
    } else {
        Err(Error::new(format!("{} is missing", path.display()), REINSTALL))
    }
}

/// The program or library that holds this code. In the plugin, `current_exe` is `afl-fuzz`.
fn own_file() -> Result<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let here = own_file as *const () as usize;
    let maps = Path::new("/proc/self/maps");
    let holds_this_code = |line: &&[u8]| {
        let text = String::from_utf8_lossy(line);
        let mut bounds = text.split(['-', ' ']).map(|bound| usize::from_str_radix(bound, 16));
        matches!((bounds.next(), bounds.next()), (Some(Ok(start)), Some(Ok(end))) if (start..end).contains(&here))
    };
    fs::read(maps)
        .cannot("read", maps)?
        .split(|&byte| byte == b'\n')
        .find(holds_this_code)
        .and_then(|line| Some(&line[line.iter().position(|&byte| byte == b'/')?..]))
        .map(|path| PathBuf::from(std::ffi::OsStr::from_bytes(path)))
        .ok_or_else(|| {
            Error::new("cannot find Bayzzer's own file in /proc/self/maps", "mount /proc")
        })
}

/// A folder of the user's own for what can be made again. It is created if need be.
pub fn cache_folder() -> Result<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let user = rustix::process::geteuid().as_raw();
    let usual = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let spare = env::temp_dir().join(format!("bayzzer-{user}"));
    let is_ours = |folder: &PathBuf| {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).is_ok()
            && fs::symlink_metadata(folder).is_ok_and(|found| found.uid() == user)
    };
    usual.map(|cache| cache.join("bayzzer")).into_iter().chain([spare]).find(is_ours).ok_or_else(
        || {
            Error::new(
                "there is no cache folder to write to",
                "set XDG_CACHE_HOME to a folder of yours",
            )
        },
    )
}
