use super::Run;
use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    time::SystemTime,
};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder of a third-party program, fetched or built if need be.
pub fn tool(name: &str) -> PathBuf {
    Command::new(root().join("tests/tool.sh")).arg(name).succeeds().trim_end().into()
}

/// The newest release of clang, unless `tests/compilers.sh` names another.
pub fn other_llvm() -> String {
    env::var("TEST_LLVM").unwrap_or("22".into())
}

/// An installation of this checkout.
#[derive(Clone)]
pub struct Toolchain {
    pub prefix: PathBuf,
}

impl Toolchain {
    pub fn bundled() -> Self {
        Self::install("prefix", |installer| installer.args(["--afl", "bundled"]))
    }

    pub fn other_clang() -> Self {
        Self::install(&format!("prefix-llvm{}", other_llvm()), |installer| {
            installer.args(["--afl", "bundled", "--llvm", &other_llvm()])
        })
    }

    /// Not of this checkout, but of the first release.
    pub fn released(commit: &str) -> Self {
        Self { prefix: tool("released").join(format!("release-{commit}/prefix")) }
    }

    pub fn patched() -> Self {
        Self::install("prefix-patched", |installer| installer.args(["--afl", "patched"]))
    }

    /// Debian's AFL++ 4.04c on clang 14, which the installer must find on `PATH` by itself.
    pub fn debian() -> Self {
        Self::install("prefix-debian", |installer| {
            installer.env(
                "PATH",
                format!("{}:{}", tool("debian-afl").display(), env::var("PATH").unwrap()),
            )
        })
    }

    /// Installs again only if a source has changed, and never while another test is installing.
    fn install(name: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let lock = File::create(prefix.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        let sources = ["src", "afl-patches", "datalog", "llvm-pass", "scripts", "Cargo.lock"];
        let changed =
            sources.map(|source| last_change(&root().join(source))).into_iter().max().unwrap();
        if !fs::metadata(prefix.join("lib/libbayzzer.so"))
            .is_ok_and(|plugin| plugin.modified().unwrap() > changed)
        {
            configure(
                Command::new(root().join("scripts/install.sh"))
                    .args(["--svf", "yes", "--prefix"])
                    .arg(&prefix),
            )
            .succeeds();
        }
        Self { prefix }
    }

    /// A command in the environment that the installer asks for, with none of the user's settings.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars() {
            if name.starts_with("AFL_")
                || name.starts_with("BAYZZER_")
                || name.ends_with("SAN_OPTIONS")
            {
                command.env_remove(name);
            }
        }
        let prefix = self.prefix.display();
        command.env(
            "PATH",
            format!("{prefix}/bin:{prefix}/lib/bayzzer/afl:{}", env::var("PATH").unwrap()),
        );
        command.env("LD_LIBRARY_PATH", self.prefix.join("lib"));
        for name in [
            "AFL_NO_UI",
            "AFL_NO_AFFINITY",
            "AFL_SKIP_CPUFREQ",
            "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
        ] {
            command.env(name, "1");
        }
        command
    }
}

fn last_change(path: &Path) -> SystemTime {
    let inner =
        fs::read_dir(path).into_iter().flatten().map(|entry| last_change(&entry.unwrap().path()));
    inner.chain([fs::metadata(path).unwrap().modified().unwrap()]).max().unwrap()
}
