//! Refuses sanitizer options under which a memory error would pass unseen.

use crate::error::{Error, Result};
use std::{collections::HashMap, env};

/// What AFL++ gives a target if the user has set nothing.
pub const AFL_DEFAULTS: &str = "abort_on_error=1:symbolize=0:detect_leaks=0:malloc_context_size=0:\
    allocator_may_return_null=1:detect_odr_violation=0:detect_stack_use_after_return=0:\
    handle_segv=0:handle_sigbus=0:handle_abort=0:handle_sigfpe=0:handle_sigill=0";

/// In the order that ASan reads them; it ignores the last. Setting any one makes AFL++ drop its
/// own defaults.
pub(crate) const VARIABLES: [&str; 4] =
    ["ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS"];

const SEPARATORS: [char; 6] = [':', ',', ' ', '\t', '\n', '\r'];

/// A flag, its harmful value, and what that does.
const HIDING: [(&str, bool, &str); 8] = [
    ("halt_on_error", false, "lets the target run on after a memory error"),
    ("start_deactivated", true, "turns ASan off"),
    ("poison_heap", false, "hides heap overflows and uses after free"),
    ("poison_partial", false, "hides small overflows"),
    ("report_globals", false, "hides overflows of globals"),
    ("replace_intrin", false, "hides overflows in memcpy and memset"),
    ("replace_str", false, "hides overflows in string functions"),
    ("quarantine_size_mb", false, "hides uses after free"),
];

/// The options without those that would hide a memory error. AFL++ turns one kind off for speed,
/// which plain ASan reports.
pub(crate) fn for_replay(options: &str) -> String {
    let thorough = AFL_DEFAULTS.replace("after_return=0", "after_return=1");
    let options = options.replace(AFL_DEFAULTS, &thorough);
    let is_hiding = |flag: &str| {
        let (name, value) = flag.trim_end_matches(SEPARATORS).split_once('=').unwrap_or_default();
        HIDING.iter().any(|&(known, harmful, _)| name == known && is_on(value) == harmful)
    };
    options.split_inclusive(SEPARATORS).filter(|flag| !is_hiding(flag)).collect()
}

fn is_on(value: &str) -> bool {
    !matches!(value.trim_matches(['"', '\'']), "0" | "no" | "false")
}

pub fn check_environment() -> Result<()> {
    check(|name| env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
}

fn check(lookup: impl Fn(&str) -> Option<String>) -> Result<()> {
    let Some(first_set) = VARIABLES.into_iter().find(|name| lookup(name).is_some()) else {
        return Ok(());
    };
    let mut flags = HashMap::new();
    for &variable in &VARIABLES[..3] {
        let text = lookup(variable).unwrap_or_default();
        for (name, value) in text.split(SEPARATORS).filter_map(|flag| flag.split_once('=')) {
            // The other flags here are ASan's own, and only its own variable sets them.
            if variable == "ASAN_OPTIONS" || name == "abort_on_error" {
                flags.insert(
                    name.to_owned(),
                    (variable, value.trim_matches(['"', '\'']).to_owned()),
                );
            }
        }
    }
    for (name, harmful, effect) in HIDING {
        if let Some((variable, value)) =
            flags.get(name).filter(|(_, value)| is_on(value) == harmful)
        {
            return Err(Error::new(
                format!("{name}={value} in {variable} {effect}"),
                format!("remove {name} from {variable}"),
            ));
        }
    }
    const UNSEEN: &str = "ASan would exit without a signal and AFL++ would see no crash";
    match flags.get("abort_on_error") {
        Some((_, value)) if is_on(value) => Ok(()),
        Some((variable, value)) => Err(Error::new(
            format!("{variable} has abort_on_error={value}, so {UNSEEN}"),
            format!("set abort_on_error=1 in {variable}"),
        )),
        None => Err(Error::new(
            format!("{first_set} replaces AFL++'s sanitizer defaults, so {UNSEEN}"),
            format!(
                "unset {first_set}, or add abort_on_error=1:symbolize=0:detect_leaks=0 to ASAN_OPTIONS"
            ),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(set: &[(&str, &str)]) -> Option<String> {
        let lookup = |name: &str| {
            set.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string())
        };
        check(lookup).err().map(|error| error.cause)
    }

    #[test]
    fn safe_options_pass() {
        assert_eq!(cause(&[]), None);
        let asan = ("ASAN_OPTIONS", "abort_on_error=1:symbolize=0 quarantine_size_mb=10");
        assert_eq!(cause(&[asan, ("UBSAN_OPTIONS", "halt_on_error=0")]), None);
    }

    #[test]
    fn the_advice_keeps_leak_detection_off() {
        let error = check(|name| (name == "ASAN_OPTIONS").then(String::new)).unwrap_err();
        assert!(error.fix.contains("abort_on_error=1:symbolize=0:detect_leaks=0"));
    }

    #[test]
    fn the_variable_at_fault_is_named() {
        assert!(cause(&[("ASAN_OPTIONS", "")]).unwrap().starts_with("ASAN_OPTIONS replaces"));
        assert!(
            cause(&[("MSAN_OPTIONS", "abort_on_error=1")]).unwrap().starts_with("MSAN_OPTIONS")
        );
        let overridden =
            [("ASAN_OPTIONS", "abort_on_error=1"), ("UBSAN_OPTIONS", "abort_on_error=0")];
        assert!(cause(&overridden).unwrap().starts_with("UBSAN_OPTIONS has abort_on_error=0"));
        let hiding = [("ASAN_OPTIONS", "abort_on_error=1,halt_on_error=false")];
        assert!(cause(&hiding).unwrap().starts_with("halt_on_error=false"));
    }
}
