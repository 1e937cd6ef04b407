//! Which clang stands behind `afl-cc`. A pass built for another one crashes it with a misleading
//! message.

use super::{Language, cache_folder};
use crate::{
    error::{Error, IoContext, Result},
    files,
};
use std::{
    env, fs,
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Command, Stdio},
};
use xxhash_rust::xxh64::xxh64;

/// The major version of the clang that `afl_cc` runs. It is an error if `AFL_CC` or `AFL_CXX`
/// names another release than the one that AFL++ was built for.
pub fn clang_major(afl_cc: &Path, language: Language) -> Result<u32> {
    let built_for = remembered_major(afl_cc)?;
    let variable = language.afl_override();
    let Some(chosen) = env::var_os(variable).filter(|name| !name.is_empty()) else {
        return Ok(built_for);
    };
    let found = which::which(&chosen).ok().and_then(|path| remembered_major(&path).ok());
    if found == Some(built_for) {
        return Ok(built_for);
    }
    let what = found.map_or("no clang".to_owned(), |major| format!("clang {major}"));
    Err(Error::new(
        format!(
            "{variable}={} is {what}, but AFL++ and Bayzzer were built for clang {built_for}",
            chosen.display()
        ),
        format!("unset {variable}, or point it to clang {built_for}"),
    ))
}

/// Asking takes about as long as compiling a small file, so the answer is kept.
fn remembered_major(compiler: &Path) -> Result<u32> {
    let file = fs::metadata(compiler).cannot("read", compiler)?;
    let key = format!(
        "{compiler:?} {} {} {} {}",
        file.ino(),
        file.len(),
        file.ctime(),
        file.ctime_nsec()
    );
    let note = cache_folder()
        .ok()
        .map(|cache| cache.join(format!("clang-{:016x}", xxh64(key.as_bytes(), 0))));
    if let Some(major) = note.as_ref().and_then(|note| fs::read_to_string(note).ok()?.parse().ok())
    {
        return Ok(major);
    }
    let major = ask_major(compiler)?;
    if let Some(note) = note {
        // Without the note, the next build only asks again.
        let _ = files::replace(&note, major.to_string().as_bytes());
    }
    Ok(major)
}

fn ask_major(compiler: &Path) -> Result<u32> {
    let output = Command::new(compiler)
        .arg("--version")
        .env_remove(Language::C.afl_override())
        .env_remove(Language::Cxx.afl_override())
        .stdin(Stdio::null())
        .output()
        .cannot("run", compiler)?;
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_once("clang version ")
        .and_then(|(_, version)| version.split('.').next()?.parse().ok())
        .ok_or_else(|| {
            Error::new(
                format!("{} --version names no clang: {}", compiler.display(), String::from_utf8_lossy(&output.stderr).trim()),
                "install the clang that AFL++ was built for, or run scripts/install.sh --afl bundled",
            )
        })
}
