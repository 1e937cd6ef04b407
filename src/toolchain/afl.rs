//! What differs between releases of AFL++.

use super::helper;
use crate::error::{Error, IoContext, Result};
use std::path::Path;

/// The variable that names the plugin, and any other mutators before it.
pub const MUTATORS: &str = "AFL_CUSTOM_MUTATOR_LIBRARY";
pub const PLUGIN: &str = "libbayzzer.so";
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
    let first = std::env::var(MUTATORS).unwrap_or_default();
    let chain = std::iter::once(first.as_str()).chain(rest).collect::<Vec<_>>().join(";");
    chain.split([';', ':', ',']).filter(|name| !name.is_empty()).map(str::to_owned).collect()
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
    version == "4.40c"
}
