//! What `afl-fuzz` was asked to do. No hook says, so its command line is read.

use crate::error::{Error, IoContext, Result};
use std::{
    collections::HashMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::OsStrExt,
    path::Path,
};

/// The options of 4.04c to 4.40c that take a value.
const TAKE_VALUE: &[u8] = b"abBceEfFgGiIKlLmMopPsStTVwx";
const WITHOUT_OUR_INSTRUMENTATION: &[u8] = b"nAOQUWXY";

#[derive(Debug, Default)]
pub(super) struct CommandLine {
    options: HashMap<u8, OsString>,
    /// The target and its arguments.
    pub target: Vec<OsString>,
}

impl CommandLine {
    pub fn of_this_process() -> Result<Self> {
        let path = Path::new("/proc/self/cmdline");
        let bytes = fs::read(path).cannot("read", path)?;
        let words = bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|&byte| byte == 0);
        Self::parse(words.skip(1))
    }

    /// As `getopt` does with "+": the first word that is not an option starts the target.
    fn parse<'a>(words: impl Iterator<Item = &'a [u8]>) -> Result<Self> {
        let owned = |word: &[u8]| OsStr::from_bytes(word).to_owned();
        let mut words = words.peekable();
        let mut options = HashMap::new();
        while let Some(word) = words.next_if(|word| word.len() > 1 && word[0] == b'-') {
            if word == b"--" {
                break;
            }
            for (position, &letter) in word.iter().enumerate().skip(1) {
                if !TAKE_VALUE.contains(&letter) {
                    options.insert(letter, OsString::new());
                    continue;
                }
                let attached = Some(&word[position + 1..]).filter(|rest| !rest.is_empty());
                options
                    .insert(letter, owned(attached.or_else(|| words.next()).unwrap_or_default()));
                break;
            }
        }
        let line = Self { options, target: words.map(owned).collect() };
        if let Some(&letter) =
            WITHOUT_OUR_INSTRUMENTATION.iter().find(|letter| line.options.contains_key(letter))
        {
            let option = char::from(letter);
            return Err(Error::new(
                format!(
                    "afl-fuzz -{option} does not use compiled-in instrumentation, which Bayzzer needs"
                ),
                format!("leave out -{option}, and build the target with bayzzer-cc"),
            ));
        }
        if line.options.contains_key(&b'C') {
            return Err(Error::new(
                "afl-fuzz -C keeps only inputs that crash, which leaves Bayzzer no seed to steer with",
                "leave out -C, or leave out the plugin",
            ));
        }
        if line.target.is_empty() {
            return Err(Error::new("afl-fuzz names no target", "add -- and the program to fuzz"));
        }
        Ok(line)
    }

    pub fn option(&self, letter: u8) -> Option<&OsStr> {
        self.options.get(&letter).map(OsString::as_os_str)
    }

    /// AFL++ cuts longer inputs after the plugin has seen them.
    pub fn longest_input(&self) -> usize {
        let limit =
            env::var_os("AFL_INPUT_LEN_MAX").or_else(|| self.option(b'G').map(OsStr::to_owned));
        limit.and_then(|limit| limit.to_str()?.parse().ok()).unwrap_or(usize::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<CommandLine> {
        CommandLine::parse(line.split(' ').map(str::as_bytes))
    }

    #[test]
    fn options_end_at_the_target() {
        for line in ["-i - -o out -DG100 -- ./t -n @@", "-i- -o out -D -G 100 ./t -n @@"] {
            let parsed = parse(line).unwrap();
            assert_eq!(parsed.target, ["./t", "-n", "@@"]);
            assert_eq!(parsed.option(b'i').unwrap(), "-");
            assert_eq!(parsed.option(b'G').unwrap(), "100");
        }
    }

    #[test]
    fn binary_only_modes_are_refused() {
        assert!(parse("-Q -i in -o out ./t").unwrap_err().cause.contains("-Q"));
        assert!(parse("-T -Q -i in -o out ./t").is_ok());
    }
}
