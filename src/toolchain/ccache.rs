//! ccache goes by the arguments and the sources, and knows nothing of the variables that change
//! what `afl-cc` compiles. These arguments put them into what it hashes.

use super::cache_folder;
use crate::{
    error::{IoContext, Result},
    files, source,
};
use std::{
    env,
    ffi::OsString,
    os::unix::{ffi::OsStrExt, process::parent_id},
    path::Path,
};
use xxhash_rust::xxh64::xxh64;

/// How the names of those variables start.
const SETTINGS: [&str; 7] =
    ["AFL_USE_", "AFL_LLVM_", "AFL_CC", "AFL_CXX", "AFL_HARDEN", "AFL_DONT_", "AFL_NO_BUILTIN"];
/// With this macro in a header, ccache asks the preprocessor each time before it takes an object.
const HEADER: &[u8] = b"/* __TIME__ */\n";

/// Empty unless ccache is asking for the preprocessor's output.
pub(super) fn arguments(given: &[OsString]) -> Result<Vec<OsString>> {
    let is_ccache = || {
        let parent = Path::new("/proc").join(parent_id().to_string()).join("exe").read_link();
        parent.is_ok_and(|parent| parent.ends_with("ccache"))
    };
    if !given.iter().any(|word| word == "-E") || !is_ccache() {
        return Ok(Vec::new());
    }
    let is_setting = |name: &OsString| {
        SETTINGS.iter().any(|start| name.as_bytes().starts_with(start.as_bytes()))
    };
    let mut settings: Vec<_> = env::vars_os().filter(|(name, _)| is_setting(name)).collect();
    settings.sort();
    // An object holds a hash of each source, so comments and text that is left out count too.
    let texts = given.iter().filter_map(|word| Some(source::hash(&source::bytes(word.as_ref())?)));
    let hash = xxh64(format!("{settings:?}{:?}", Vec::from_iter(texts)).as_bytes(), 0);
    let header = cache_folder()?.join("ccache.h");
    if !header.exists() {
        files::replace(&header, HEADER).cannot("write", &header)?;
    }
    let options = ["-C", "-dD", &format!("-D__BAYZZER_SETTINGS={hash}"), "-include"];
    Ok(options.map(OsString::from).into_iter().chain([header.into()]).collect())
}
