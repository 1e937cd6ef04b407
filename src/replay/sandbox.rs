//! A private folder for one replay, so that it touches neither the saved input nor AFL++'s files.

use super::RunRecord;
use crate::{
    error::{Error, IoContext, Result},
    files,
};
use std::{
    ffi::OsString,
    fs::{self, File},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::{PermissionsExt, lchown, symlink},
        process::CommandExt,
    },
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};
use tempfile::TempDir;

pub(crate) struct Sandbox {
    folder: TempDir,
}

pub(super) struct Prepared {
    pub command: Command,
    /// One for each input.
    pub copies: Vec<PathBuf>,
    /// It shares its position with the program's.
    pub stdin: Option<File>,
}

impl Sandbox {
    pub fn create(within: &Path) -> Result<Self> {
        let owners_only = fs::Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("bayzzer-").permissions(owners_only).tempdir_in(within);
        Ok(Self { folder: folder.cannot("make a folder in", within)? })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Sanitizers write their reports to this path with a dot and the process's ID added, apart
    /// from whatever the program prints.
    pub fn log(&self) -> PathBuf {
        self.folder.path().join("log")
    }

    /// Those of the program and of its children.
    pub(super) fn logs(&self) -> impl Iterator<Item = PathBuf> {
        let all = files::entries(self.path()).unwrap_or_default().into_iter();
        all.filter(|path| path.with_extension("") == self.log())
    }

    /// The program and its arguments, on copies of the inputs. There may be several only if the
    /// record [takes many](RunRecord::takes_many).
    pub(super) fn command(&self, record: &RunRecord, inputs: &[&[u8]]) -> Result<Prepared> {
        let (mut command, mut copies, mut stdin) =
            (Command::new(&record.program), Vec::new(), None);
        // The campaign may have been moved from another machine.
        let folder = if record.folder.is_dir() { &record.folder } else { self.folder.path() };
        command.current_dir(folder).stdin(Stdio::null());
        for (number, input) in inputs.iter().enumerate() {
            let own = self.folder.path().join(number.to_string());
            // A driver, which alone takes many, pays no heed to their names.
            let mut copy = own.clone();
            if inputs.len() == 1 {
                fs::create_dir(&own).cannot("create", &own)?;
                copy.push(&record.file_name);
            }
            let mut arguments = record.arguments_for(&copy);
            if let Some(fixed) = &record.fixed_file {
                let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
                let is_below = fixed.components().all(is_plain);
                // A name that a mirror of the folder would not redirect.
                let name = if is_below { record.folder.join(fixed) } else { fixed.clone() };
                if !redirect(&mut arguments, &name, &copy) {
                    if !is_below {
                        return Err(Error::new(
                            format!("the target reads {}, which belongs to AFL++", fixed.display()),
                            "pass the file with @@",
                        ));
                    }
                    copy = mirror_without(folder, fixed, &own.join("folder"))?;
                    command.current_dir(own.join("folder"));
                }
            }
            let mut input = input.to_vec();
            input.resize(record.length_for(input.len()), 0);
            fs::write(&copy, input).cannot("write", &copy)?;
            command.args(arguments);
            if record.reads_stdin() {
                let file = stdin.insert(File::open(&copy).cannot("read", &copy)?);
                command.stdin(file.try_clone().cannot("read", &copy)?);
            }
            copies.push(copy);
        }
        self.change_user(record, &mut command)?;
        Ok(Prepared { command, copies, stdin })
    }

    /// Likewise, with two files: the bundle, and an empty one for the driver.
    pub(super) fn command_for_bundle(&self, record: &RunRecord, bundle: &[u8]) -> Result<Prepared> {
        let path = self.path().join("bundle");
        fs::write(&path, bundle).cannot("write", &path)?;
        let mut prepared = self.command(record, &[b""])?;
        prepared.copies.insert(0, path);
        Ok(prepared)
    }

    /// Only root can, and anyone else is as harmless as the user that the campaign chose.
    fn change_user(&self, record: &RunRecord, command: &mut Command) -> Result<()> {
        if record.user.or(record.group).is_none() || !rustix::process::geteuid().is_root() {
            return Ok(());
        }
        for entry in walkdir::WalkDir::new(self.folder.path()).into_iter().flatten() {
            lchown(entry.path(), record.user, record.group).cannot("hand over", entry.path())?;
        }
        record.user.map(|user| command.uid(user));
        record.group.map(|group| command.gid(group));
        Ok(())
    }
}

/// Says whether any argument ended in `name`.
fn redirect(arguments: &mut [OsString], name: &Path, copy: &Path) -> bool {
    let mut is_named = false;
    for word in arguments {
        if let Some(start) = word.as_bytes().strip_suffix(name.as_os_str().as_bytes()) {
            *word = OsString::from_vec([start, copy.as_os_str().as_bytes()].concat());
            is_named = true;
        }
    }
    is_named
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
