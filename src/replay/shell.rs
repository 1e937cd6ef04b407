//! A run as a command that a user can paste into a shell.

use super::RunRecord;
use crate::toolchain::afl;
use once_cell::sync::Lazy;
use regex::Regex;
use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

/// Options that a campaign sets for speed or for AFL++, and that would hide the report from a person.
const HIDING_THE_REPORT: [&str; 6] = [
    "symbolize=0",
    "abort_on_error=",
    "malloc_context_size=0",
    "log_path=",
    "fast_unwind_on_malloc=1",
    "exitcode=",
];

impl RunRecord {
    /// The program gets a copy of `input`, unless it is known only to read it.
    pub fn shell_command(&self, input: &Path) -> String {
        let saved_length = input.metadata().map_or(self.shortest_input, |file| file.len() as usize);
        let new_length =
            Some(self.length_for(saved_length)).filter(|&length| length != saved_length);
        let input = quote(std::path::absolute(input).unwrap_or(input.to_owned()));
        let copy_to = |file: &str| match new_length {
            Some(length) => format!("cat {input} /dev/zero | head -c {length} > {file}"),
            None => format!("cat {input} > {file}"),
        };
        let is_only_read = self.has_driver || !self.takes_path();
        let mut steps = Vec::new();
        if !std::env::current_dir().is_ok_and(|here| here == self.folder) {
            steps.push(format!("cd {}", quote(&self.folder)));
        }
        steps.extend(self.memory_limit.map(|bytes| format!("ulimit -v {}", bytes >> 10)));
        let mut given = input.clone();
        if let Some(fixed) = &self.fixed_file {
            steps.push(copy_to(&quote(fixed)));
        } else if new_length.is_some() || !is_only_read {
            given = format!("\"$tmp\"/{}", quote(&self.file_name));
            steps.extend(["tmp=$(mktemp -d)".to_owned(), copy_to(&given)]);
            if self.user.is_some() {
                steps.push("chmod -R a+rwX \"$tmp\"".into());
            }
        }
        steps.push(self.words(&given).join(" "));
        if steps.len() == 1 { steps.remove(0) } else { format!("({})", steps.join(" && ")) }
    }

    /// `input` is quoted already.
    fn words(&self, input: &str) -> Vec<String> {
        let variables = self.environment.iter().filter_map(|(name, value)| {
            let name = name.to_string_lossy();
            if name.ends_with("SAN_OPTIONS") {
                let options = for_a_person(&value.to_string_lossy());
                (!options.is_empty()).then(|| format!("{name}={}", quote(options)))
            } else if self.is_public(&name) {
                Some(format!("{name}={}", quote(value)))
            } else {
                (name != afl::TARGET_VARIABLES)
                    .then(|| format!("{name}=\"${{{name}?set it as in the campaign}}\""))
            }
        });
        let mut words: Vec<_> = variables.collect();
        if self.user.or(self.group).is_some() {
            words.push("setpriv".into());
            words.extend(self.user.map(|user| format!("--reuid {user}")));
            words.extend(self.group.map(|group| format!("--regid {group} --clear-groups")));
        }
        words.push(quote(&self.program));
        let around = |part: &[u8]| match part {
            [] => String::new(),
            _ => quote(OsStr::from_bytes(part)),
        };
        words.extend(self.arguments.iter().map(|word| match self.split_at_placeholder(word) {
            Some([before, after]) => format!("{}{input}{}", around(before), around(after)),
            None => quote(word),
        }));
        if self.reads_stdin() {
            words.push(format!("< {input}"));
        }
        words
    }
}

fn quote(word: impl AsRef<OsStr>) -> String {
    shlex::try_quote(&word.as_ref().to_string_lossy()).unwrap_or_default().into_owned()
}

/// Each option once, with its last value.
fn for_a_person(options: &str) -> String {
    static OPTION: Lazy<Regex> = Lazy::new(|| {
        Regex::new(r#"(\w+)=(?:"[^"]*"|'[^']*'|[^:,\s]*)"#).expect("the pattern is a constant")
    });
    let mut kept: Vec<(&str, &str)> = Vec::new();
    for (option, [name]) in OPTION.captures_iter(options).map(|found| found.extract()) {
        kept.retain(|(earlier, _)| *earlier != name);
        let is_signal_off = name.starts_with("handle_") && option.ends_with("=0");
        if !is_signal_off && !HIDING_THE_REPORT.iter().any(|start| option.starts_with(start)) {
            kept.push((name, option));
        }
    }
    Vec::from_iter(kept.iter().map(|&(_, option)| option)).join(":")
}
