//! Guesses how the sources in a folder are compiled.

use super::unit::Unit;
use crate::findings::read::{HEADERS, UNITS, has_extension};
use std::{
    cmp::Reverse,
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// A unit gets at most this many include folders.
const MAX_FOLDERS: usize = 100;

/// What `configure` finds on any Linux. Without them, portable code often stops at an `#error`.
#[rustfmt::skip]
const USUAL_MACROS: [&str; 15] = [
    "STDC_HEADERS", "HAVE_ERRNO_H", "HAVE_FCNTL_H", "HAVE_INTTYPES_H", "HAVE_LIMITS_H",
    "HAVE_STDARG_H", "HAVE_STDINT_H", "HAVE_STDLIB_H", "HAVE_STRING_H", "HAVE_SYS_STAT_H",
    "HAVE_SYS_TYPES_H", "HAVE_UNISTD_H", "HAVE_MEMCPY", "HAVE_MEMMOVE", "HAVE_STRERROR",
];

pub fn units(root: &Path, files: &[PathBuf]) -> Vec<Unit> {
    let headers = || files.iter().filter(|file| has_extension(file, &HEADERS));
    // `#include "a/b.h"` may start in any folder above the header.
    let folders: BTreeSet<_> = headers()
        .flat_map(|header| header.ancestors().skip(1).take_while(|folder| folder.starts_with(root)))
        .collect();
    let macros: BTreeSet<_> = headers()
        .filter_map(|header| configuration_macro(header))
        .chain(USUAL_MACROS.map(String::from))
        .collect();
    let unit = |file: &PathBuf| Unit {
        file: file.clone(),
        directory: root.to_owned(),
        includes: includes(file, &folders),
        options: macros.iter().map(|name| format!("-D{name}=1")).collect(),
    };
    files.iter().filter(|file| has_extension(file, &UNITS)).map(unit).collect()
}

/// The nearest come first, since names such as `util.h` repeat in a project.
fn includes(file: &Path, folders: &BTreeSet<&Path>) -> Vec<(&'static str, PathBuf)> {
    let is_public = |folder: &Path| folder.ends_with("include");
    let nearness =
        |folder: &Path| folder.iter().zip(file).take_while(|(one, other)| one == other).count();
    let mut folders = Vec::from_iter(folders.iter().copied());
    folders.sort_by_cached_key(|folder| {
        (Reverse(nearness(folder)), !is_public(folder), folder.iter().count())
    });
    let options = |folder: &Path| -> &[&'static str] {
        // A port's own `stdint.h` must not hide the system's.
        if is_public(folder) { &["-I"] } else { &["-iquote", "-idirafter"] }
    };
    let folders = folders.into_iter().take(MAX_FOLDERS);
    folders
        .flat_map(|folder| options(folder).iter().map(move |&option| (option, folder.to_owned())))
        .collect()
}

/// `HAVE_CONFIG_H` for `config.h`, and likewise for `name_config.h`.
fn configuration_macro(header: &Path) -> Option<String> {
    let name = header.file_name()?.to_str()?.strip_suffix(".h")?;
    let is_identifier = name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_');
    (is_identifier && (name == "config" || name.ends_with("_config")))
        .then(|| format!("HAVE_{}_H", name.to_uppercase()))
}
