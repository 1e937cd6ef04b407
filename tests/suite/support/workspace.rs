use super::{Fuzzer, Run, Toolchain, root};
use serde_json::Value;
use std::{
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

/// A scratch folder in which a test acts as a user. Its name has a space and an accent. The
/// program is `./target`, the seeds are in `in`, and the campaign is in `out`.
pub struct Workspace {
    folder: TempDir,
    pub toolchain: Toolchain,
}

impl Workspace {
    pub fn new() -> Self {
        Self::with(Toolchain::bundled())
    }

    pub fn with(toolchain: Toolchain) -> Self {
        Self { folder: TempDir::with_prefix("bayzzer tést ").unwrap(), toolchain }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// The words of `line`, split at spaces, as a command in this folder.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let program = words.next().unwrap();
        let mut command = match program.strip_prefix("./") {
            Some(local) => self.toolchain.command(self.path(local)),
            None => self.toolchain.command(program),
        };
        command.args(words).current_dir(self.folder.path());
        command
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.command("bash -euc");
        command.arg(script).env("PROGRAMS", root().join("tests/programs"));
        command
    }

    /// As [`Self::shell`], for a user who is not root and whose home is this folder.
    pub fn unprivileged(&self, script: &str) -> Command {
        let mut command = self.shell(script);
        command.env("HOME", self.folder.path()).env_remove("XDG_CACHE_HOME");
        command.env("PATH", "/usr/bin:/bin").env_remove("LD_LIBRARY_PATH");
        if rustix::process::geteuid().is_root() {
            const NOBODY: u32 = 65534;
            std::os::unix::fs::chown(self.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// Builds one of `tests/programs` as `./target`.
    pub fn build(&self, program: &str, flags: &str) -> &Self {
        let compiler = if program.ends_with(".cpp") { "bayzzer-c++" } else { "bayzzer-cc" };
        self.shell(&format!("{compiler} {flags} \"$PROGRAMS/{program}\" -o target")).succeeds();
        self
    }

    /// Builds C as `./target`, from `target.c`. The usual headers are included.
    pub fn compile(&self, flags: &str, source: &str) -> &Self {
        let headers =
            "fcntl pthread signal stdio stdlib string sys/file sys/mman sys/stat sys/wait unistd";
        let start =
            String::from_iter(headers.split(' ').map(|name| format!("#include <{name}.h>\n")));
        self.write("target.c", format!("{start}{source}\n"));
        self.command(&format!("bayzzer-cc {flags} target.c -o target")).succeeds();
        self
    }

    /// Likewise, from the body of a harness that has `data` and `size`.
    pub fn harness(&self, flags: &str, body: &str) -> &Self {
        let head = "int LLVMFuzzerTestOneInput(const char *data, size_t size)";
        self.compile(
            &format!("-fsanitize=fuzzer {flags}"),
            &format!("{head} {{\n{body}\nreturn 0;\n}}"),
        )
    }

    pub fn seed(&self, content: impl AsRef<[u8]>) -> &Self {
        let count = fs::read_dir(self.path("in")).map_or(0, Iterator::count);
        self.write(&format!("in/{count:03}"), content)
    }

    /// The user's line, with `rest` after the folders.
    pub fn afl_fuzz(&self, rest: &str) -> Command {
        let mut command = self.command(&format!("afl-fuzz -i in -o out {rest}"));
        command.env("AFL_CUSTOM_MUTATOR_LIBRARY", "libbayzzer.so");
        command
    }

    pub fn start(&self, command: &mut Command) -> Fuzzer<'_> {
        Fuzzer::start(self, command)
    }

    /// Fuzzes until `done` accepts the status, and returns the status after stopping.
    pub fn fuzz_until(&self, rest: &str, done: impl FnMut(&Value) -> bool) -> Value {
        self.start(&mut self.afl_fuzz(rest)).stop_when(done)
    }

    /// The counts of a program that includes `family.h`.
    pub fn tally(&self) -> Vec<u64> {
        bytemuck::pod_collect_to_vec(&fs::read(self.path("tally")).unwrap())
    }

    pub fn status(&self) -> Value {
        self.command("bayzzer status out --json").json()
    }

    pub fn rank(&self, subject: &str) -> Vec<Value> {
        serde_json::from_value(self.command(&format!("bayzzer rank {subject} --json")).json())
            .unwrap()
    }
}
