//! What differs between releases of AFL++.

use super::helper;
use crate::error::{Error, IoContext, Result};
use std::{
    env,
    ffi::OsString,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

/// The variable that names the plugin, and any other mutators.
pub const MUTATORS: &str = "AFL_CUSTOM_MUTATOR_LIBRARY";
pub const PLUGIN: &str = "libbayzzer.so";
/// In an OSS-Fuzz `$OUT`, where `afl-fuzz` is a script. With an extension, it is no fuzz target.
pub(crate) const STOCK_FUZZER: &str = "afl-fuzz.stock";
/// With it, AFL++ saves a mutant as it was before any mutator's post-processing.
pub(crate) const KEEP_ORIGINAL: &str = "AFL_POST_PROCESS_KEEP_ORIGINAL";
/// By its changelog; the last is the newest release that has been read.
const WITH_CMPLOG_BUG: RangeInclusive<(u32, u32)> = (4, 30)..=(5, 2);
/// Names the variables that `bayzzer fuzz` set for the target, separated by `=`. A replay needs them.
pub const TARGET_VARIABLES: &str = "__BAYZZER_TARGET_VARIABLES";

/// The libraries that [`MUTATORS`] names, in order.
pub fn mutators() -> Vec<String> {
    // afl-fuzz cuts the value at each separator, in place, so the rest looks like variables
    // without a value.
    let environment = std::fs::read("/proc/self/environ").unwrap_or_default();
    let environment = String::from_utf8_lossy(&environment);
    let from_ours =
        environment.split('\0').skip_while(|entry| entry.split('=').next() != Some(MUTATORS));
    let rest = from_ours.skip(1).take_while(|entry| !entry.contains('='));
    let first = env::var(MUTATORS).unwrap_or_default();
    let chain = std::iter::once(first.as_str()).chain(rest).collect::<Vec<_>>().join(";");
    chain.split([';', ':', ',']).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// A value for [`MUTATORS`]: the user's, with `plugin` in the place that they gave it. Else it is
/// first, so that the others post-process its inputs.
pub(crate) fn chain_with(plugin: &Path) -> OsString {
    let mut chain: Vec<OsString> = Vec::new();
    let mut place = None;
    for name in mutators() {
        if name.ends_with(PLUGIN) {
            place = Some(chain.len());
        } else {
            chain.push(name.into());
        }
    }
    chain.insert(place.unwrap_or(0), plugin.into());
    chain.join(";".as_ref())
}

/// The folder of the `afl-fuzz` that has loaded the plugin. Older releases set only the
/// internal variable. AFL++ leaves the documented one as it is, if it has inherited it.
pub(crate) fn instance_folder() -> Option<PathBuf> {
    let at_start = std::fs::read("/proc/self/environ").unwrap_or_default();
    let is_own = |name: &&str| {
        !at_start.split(|&byte| byte == 0).any(|entry| entry.starts_with(name.as_bytes()))
    };
    let documented = Some("AFL_CUSTOM_INFO_OUT").filter(is_own).and_then(env::var_os);
    documented.or_else(|| env::var_os("__AFL_OUT_DIR")).map(PathBuf::from)
}

/// Such as `4.40c`.
pub fn version(afl_fuzz: &Path) -> Result<String> {
    // Releases that lack the option print their version with the usage.
    let output = helper(afl_fuzz).arg("--version").output().cannot("run", afl_fuzz)?;
    let text = String::from_utf8_lossy(&output.stdout);
    let (_, rest) = text.split_once("afl-fuzz++").ok_or_else(|| {
        Error::new(
            format!("{} is not AFL++", afl_fuzz.display()),
            "run scripts/install.sh --afl bundled",
        )
    })?;
    Ok(rest.chars().take_while(|&each| each.is_ascii_alphanumeric() || each == '.').collect())
}

/// Given `-c PROGRAM`, this release runs that program for every execution, in place of the target.
pub fn fuzzes_cmplog_program(version: &str) -> bool {
    release(version).is_some_and(|release| WITH_CMPLOG_BUG.contains(&release))
}

/// Whether nothing is known of how this release treats `-c`.
pub(crate) fn is_newer_than_known(version: &str) -> bool {
    release(version).is_none_or(|release| release > *WITH_CMPLOG_BUG.end())
}

fn release(version: &str) -> Option<(u32, u32)> {
    let (major, minor) = version.trim_end_matches(char::is_alphabetic).split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cmplog_bug_is_known_by_release() {
        let versions = ["4.04c", "4.21c", "4.30c", "4.33a", "4.40c", "5.00c", "5.02c", "5.03c"];
        let expected = [false, false, true, true, true, true, true, false];
        assert_eq!(versions.map(fuzzes_cmplog_program), expected);
        assert_eq!(["5.02c", "5.03a", "dev"].map(is_newer_than_known), [false, true, true]);
    }
}
