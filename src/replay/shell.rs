//! A run as a command that a user can paste into a shell.

use super::RunRecord;
use crate::{layout, toolchain::sanitizer};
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
        let whole = self.is_beyond_driver(saved_length);
        let whole = whole.then(|| format!("{}={given}", layout::WHOLE_INPUT_VARIABLE));
        steps.push(Vec::from_iter(whole.into_iter().chain(self.words(&given))).join(" "));
        if steps.len() == 1 { steps.remove(0) } else { format!("({})", steps.join(" && ")) }
    }

    /// `input` is quoted already.
    fn words(&self, input: &str) -> Vec<String> {
        let asking_for =
            |name: &OsStr| format!("\"${{{}?set it as in the campaign}}\"", name.display());
        let variables = self.environment.iter().filter_map(|(name, value)| {
            let value = if name.as_bytes().ends_with(b"SAN_OPTIONS") {
                let options = for_a_person(&sanitizer::for_replay(&value.to_string_lossy()));
                (!options.is_empty()).then(|| quote(options))?
            } else if self.is_public(name) {
                quote(value)
            } else {
                asking_for(name)
            };
            Some(format!("{}={value}", name.display()))
        });
        let mut words: Vec<_> = variables.collect();
        if self.user.or(self.group).is_some() {
            words.push("setpriv".into());
            words.extend(self.user.map(|user| format!("--reuid {user}")));
            words.extend(self.group.map(|group| format!("--regid {group} --clear-groups")));
        }
        words.push(quote(&self.program));
        let secrets = self.own_secrets();
        words.extend(self.arguments.iter().map(|word| {
            let mut stand_ins = vec![(self.placeholder.as_os_str(), input.to_owned())];
            stand_ins.extend(secrets.whole_in(word).map(|(name, value)| (value, asking_for(name))));
            if word.is_empty() { quote(word) } else { quote_around(word.as_bytes(), &stand_ins) }
        }));
        if self.reads_stdin() {
            words.push(format!("< {input}"));
        }
        words
    }
}

/// Quotes the word, and puts each stand-in's shell code in place of its text.
fn quote_around(word: &[u8], stand_ins: &[(&OsStr, String)]) -> String {
    let Some(((text, code), others)) = stand_ins.split_first() else {
        return if word.is_empty() { String::new() } else { quote(OsStr::from_bytes(word)) };
    };
    match word.windows(text.len()).position(|part| part == text.as_bytes()) {
        Some(start) => {
            let after = quote_around(&word[start + text.len()..], stand_ins);
            format!("{}{code}{after}", quote_around(&word[..start], others))
        }
        None => quote_around(word, others),
    }
}

/// What a terminal cannot show is escaped, in the form that bash, zsh and POSIX.1-2024 read.
fn quote(word: impl AsRef<OsStr>) -> String {
    match word.as_ref().to_str().filter(|text| !text.contains(char::is_control)) {
        Some(text) => shlex::try_quote(text).unwrap_or_default().into_owned(),
        None => format!("$'{}'", word.as_ref().as_bytes().escape_ascii()),
    }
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
