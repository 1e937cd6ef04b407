//! A private folder for one replay, so that it touches neither the saved input nor AFL++'s files.

use super::inputs::Input;
use crate::{
    error::{Error, IoContext, Result},
    files,
};
use std::{
    env,
    fs::{self, File},
    os::unix::fs::symlink,
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};
use tempfile::TempDir;

/// As under AFL++. The user's `ASAN_OPTIONS` override these.
const USUAL_OPTIONS: &str = "detect_leaks=0:allocator_may_return_null=1:detect_odr_violation=0";
/// With these, every fatal signal leaves a stack in the form that is read back.
const NEEDED_OPTIONS: &str = "abort_on_error=1:symbolize=0:color=never:print_summary=1:\
    print_legend=0:stack_trace_format=DEFAULT:strip_path_prefix='':log_exe_name=0:\
    malloc_context_size=30:handle_abort=1:handle_segv=1:handle_sigbus=1:handle_sigfpe=1:\
    handle_sigill=1:handle_sigtrap=1";

pub(super) struct Sandbox {
    folder: TempDir,
}

impl Sandbox {
    pub fn create() -> Result<Self> {
        Ok(Self { folder: tempfile::tempdir().cannot("make a folder in", &env::temp_dir())? })
    }

    /// Where ASan writes its report, apart from whatever the target prints.
    pub fn log(&self, process: u32) -> PathBuf {
        self.folder.path().join(format!("asan.{process}"))
    }

    /// The target's command, on a copy of the input.
    pub fn command(&self, input: &Input) -> Result<Command> {
        let invocation = input.invocation;
        let mut folder = PathBuf::from(&invocation.folder);
        if !folder.is_dir() {
            folder = self.folder.path().to_owned();
        }
        let mut words = invocation.words.clone();
        let mut copy = self.folder.path().join("input").with_extension(&input.extension);
        if let Some(fixed) = &invocation.fixed_file {
            let path = Path::new(fixed);
            let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            let is_below = path.components().all(is_plain);
            // A name that a mirror of the folder would not redirect.
            let name =
                if is_below { format!("{}/{fixed}", invocation.folder) } else { fixed.clone() };
            if words.iter().skip(1).any(|word| word.ends_with(&name)) {
                copy.set_extension(path.extension().unwrap_or_default());
                words.iter_mut().skip(1).for_each(|word| *word = word.replace(&name, "@@"));
            } else if is_below {
                let mirror = self.folder.path().join("folder");
                copy = mirror_without(&folder, path, &mirror)?;
                folder = mirror;
            } else {
                return Err(Error::new(
                    format!("the target reads {fixed}, which belongs to AFL++"),
                    "pass the file with @@",
                ));
            }
        }
        fs::write(&copy, &input.content).cannot("write", &copy)?;

        let takes_path = words.iter().any(|word| word.contains("@@"));
        let stdin = if takes_path || invocation.fixed_file.is_some() {
            Stdio::null()
        } else {
            File::open(&copy).cannot("read", &copy)?.into()
        };
        let mut words = words.iter();
        let mut command = Command::new(words.next().map_or("", String::as_str));
        let options = format!(
            "{USUAL_OPTIONS}:{}:{NEEDED_OPTIONS}:log_path=\"{}\"",
            env::var("ASAN_OPTIONS").unwrap_or_default(),
            self.folder.path().join("asan").display()
        );
        command
            .args(words.map(|word| word.replacen("@@", &copy.to_string_lossy(), 1)))
            .current_dir(folder)
            .envs(invocation.environment.iter().cloned())
            .env("ASAN_OPTIONS", options)
            // ASan reads these after its own, and they would override it.
            .env_remove("LSAN_OPTIONS")
            .env_remove("UBSAN_OPTIONS")
            .stdin(stdin);
        Ok(command)
    }
}

/// Fills `mirror` with links to all of `original` but `file`, and returns the place for that.
fn mirror_without(original: &Path, file: &Path, mirror: &Path) -> Result<PathBuf> {
    let (mut original, mut mirror) = (original.to_owned(), mirror.to_owned());
    for part in file.iter().filter(|&part| part != ".") {
        fs::create_dir(&mirror).cannot("create", &mirror)?;
        for entry in files::entries(&original).unwrap_or_default() {
            if let Some(name) = entry.file_name().filter(|&name| name != part) {
                symlink(&entry, mirror.join(name)).cannot("link to", &entry)?;
            }
        }
        original.push(part);
        mirror.push(part);
    }
    Ok(mirror)
}
