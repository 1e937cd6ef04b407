//! Tells the harnesses in a folder from all else that a build leaves there.

use crate::{
    error::{Error, Result, notify, printable},
    files,
    program::is_instrumented,
    toolchain::Sign,
};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

const MOST_HARNESSES: usize = 10_000;

pub struct Harness {
    pub name: String,
    pub path: PathBuf,
}

/// By name. One that is broken, or was built without Bayzzer, is among them, so that it is not
/// missed in silence. If there are `arguments` to give, every program of ours is a harness.
pub fn harnesses_in(folder: &Path, has_arguments: bool) -> Result<Vec<Harness>> {
    let mut paths = files::entries(folder)?;
    paths.sort_by_key(|path| path.is_symlink());
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for path in paths.into_iter().filter(|path| is_program(path)) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (has, is_ours) =
            (|sign: Sign| sign.is_in(&path).unwrap_or(false), is_instrumented(&path));
        if has(Sign::Driver) || (is_ours && (has_arguments || has(Sign::Persistent))) {
            found.extend(seen.insert(path.canonicalize().ok()).then_some(Harness { name, path }));
        } else if is_ours {
            notify(printable(&format!("{name} is no harness, and is passed over")));
        }
    }
    found.sort_by(|left, right| left.name.cmp(&right.name));
    match found.len() {
        1..=MOST_HARNESSES => Ok(found),
        0 => Err(Error::new(
            format!("{} holds no harness", folder.display()),
            "link them with bayzzer-cc -fsanitize=fuzzer; for programs that read a file, add @@ after the folder",
        )),
        _ => Err(Error::new(
            format!("{} holds more than the limit of {MOST_HARNESSES} harnesses", folder.display()),
            "divide them among several folders",
        )),
    }
}

/// An ELF file that is no object or library. It may have lost its mode, as in a zip.
fn is_program(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_part = name.split('.').skip(1).any(|end| ["so", "o", "debug", "dbg"].contains(&end));
    let is_elf = || files::read_start(path, 4).is_ok_and(|start| start == b"\x7fELF");
    !name.starts_with('.') && !is_part && path.is_file() && is_elf()
}
