//! What `afl-fuzz` was asked to do: its command line and its variables.

use crate::error::{IoContext, Result};
use std::{
    collections::HashMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::Path,
    time::Duration,
};

/// The options of 4.04c to 4.40c that take a value.
const TAKE_VALUE: &[u8] = b"abBceEfFgGiIKlLmMopPsStTVwx";
/// AFL++'s own limit on an input.
pub(crate) const LARGEST_INPUT: usize = 1 << 20;
const USUAL_HANG_MILLISECONDS: u64 = 1000;

#[derive(Debug, Default)]
pub(crate) struct AflCommand {
    options: Vec<(u8, OsString)>,
    /// The program and its arguments.
    pub target: Vec<OsString>,
    variables: HashMap<OsString, OsString>,
}

/// AFL++ lengthens or cuts an input to these, after the plugin has seen it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lengths {
    pub least: usize,
    pub greatest: usize,
}

impl Lengths {
    pub fn fit(self, length: usize) -> usize {
        if length < self.least { self.least } else { length.min(self.greatest) }
    }

    /// With zeros for padding.
    pub fn copy_fitted(self, input: &[u8], copy: &mut Vec<u8>) {
        copy.clear();
        copy.extend(input);
        copy.resize(self.fit(input.len()), 0);
    }
}

impl AflCommand {
    /// No hook says, so the process's own command line is read.
    pub fn of_this_process() -> Result<Self> {
        let path = Path::new("/proc/self/cmdline");
        let bytes = fs::read(path).cannot("read", path)?;
        let words = bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|&byte| byte == 0);
        Ok(Self { variables: env::vars_os().collect(), ..Self::parse(words.skip(1)) })
    }

    /// From the `fuzzer_setup` that AFL++ leaves in an instance's folder. Of the variables, that
    /// has only AFL++'s own.
    pub fn of_instance(folder: &Path) -> Option<Self> {
        const HEADING: &[u8] = b"# command line:\n";
        let setup = fs::read(folder.join("fuzzer_setup")).ok()?;
        let start = setup.windows(HEADING.len()).position(|part| part == HEADING)?;
        let words = shlex::bytes::split(&setup[start + HEADING.len()..])?;
        let variables = setup[..start].split(|&byte| byte == b'\n').filter_map(|line| {
            let (name, value) = line.split_at(line.iter().position(|&byte| byte == b'=')?);
            Some((OsString::from_vec(name.to_vec()), OsString::from_vec(value[1..].to_vec())))
        });
        let command = Self::parse(words.iter().skip(1).map(Vec::as_slice));
        (!command.target.is_empty()).then(|| Self { variables: variables.collect(), ..command })
    }

    /// As `getopt` does with "+": the first word that is not an option starts the target.
    pub fn parse<'a>(words: impl Iterator<Item = &'a [u8]>) -> Self {
        let owned = |word: &[u8]| OsStr::from_bytes(word).to_owned();
        let mut words = words.peekable();
        let mut options = Vec::new();
        while let Some(word) = words.next_if(|word| word.len() > 1 && word[0] == b'-') {
            if word == b"--" {
                break;
            }
            for (position, &letter) in word.iter().enumerate().skip(1) {
                if !TAKE_VALUE.contains(&letter) {
                    options.push((letter, OsString::new()));
                    continue;
                }
                let attached = Some(&word[position + 1..]).filter(|rest| !rest.is_empty());
                options
                    .push((letter, owned(attached.or_else(|| words.next()).unwrap_or_default())));
                break;
            }
        }
        Self { options, target: words.map(owned).collect(), ..Self::default() }
    }

    pub fn options(&self, letter: u8) -> impl Iterator<Item = &OsStr> {
        let given = self.options.iter().filter(move |(each, _)| *each == letter);
        given.map(|(_, value)| value.as_os_str())
    }

    pub fn option(&self, letter: u8) -> Option<&OsStr> {
        self.options(letter).last()
    }

    pub fn variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    /// To AFL++, an empty variable is unset.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str).filter(|set| !set.is_empty())
    }

    pub fn number_in(&self, variable: &str) -> Option<i64> {
        Some(number(self.variable(variable)?)?.0)
    }

    pub fn lengths(&self) -> Lengths {
        let given = |letter, variable, least: i64| {
            let option = self.option(letter).map(|value| number(value).map_or(0, |(each, _)| each));
            let length = option.map(|length| length.max(least)).or(self.number_in(variable))?;
            Some(length.clamp(1, LARGEST_INPUT as i64) as usize)
        };
        Lengths {
            least: given(b'g', "AFL_INPUT_LEN_MIN", 1).unwrap_or(1),
            greatest: given(b'G', "AFL_INPUT_LEN_MAX", 4).unwrap_or(LARGEST_INPUT),
        }
    }

    /// An input that runs for longer is saved as a hang.
    pub fn hang_limit(&self) -> Duration {
        let second_run = self.number_in("AFL_HANG_TMOUT").map(i64::unsigned_abs);
        // With a plus, the number is only a ceiling for a limit that AFL++ takes from the seeds.
        let first_run = self.option(b't').and_then(number).filter(|&(_, suffix)| suffix != b'+');
        let first_run = first_run.map_or(0, |(limit, _)| limit.unsigned_abs());
        Duration::from_millis(second_run.unwrap_or(USUAL_HANG_MILLISECONDS).max(first_run))
    }

    /// In bytes.
    pub fn memory_limit(&self) -> Option<u64> {
        let (count, unit) = number(self.option(b'm')?).filter(|&(count, _)| count > 0)?;
        let shift = b"kMGT".iter().position(|&each| each == unit).map_or(20, |at| 10 * (at + 1));
        count.unsigned_abs().checked_mul(1 << shift)
    }
}

/// As `atoi` reads it, with the byte that follows.
fn number(text: &OsStr) -> Option<(i64, u8)> {
    let text = text.to_str()?.trim_start();
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let rest = digits.trim_start_matches(|each: char| each.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest.bytes().next().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str, variables: &[(&str, &str)]) -> AflCommand {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        let command = AflCommand::parse(line.split(' ').map(str::as_bytes));
        AflCommand { variables: variables.collect(), ..command }
    }

    #[test]
    fn options_end_at_the_target() {
        for line in ["-i - -o out -DG100 -- ./t -n @@", "-i- -o out -D -G 100 ./t -n @@"] {
            let parsed = parse(line, &[]);
            assert_eq!(parsed.target, ["./t", "-n", "@@"]);
            assert_eq!(parsed.option(b'i').unwrap(), "-");
            assert_eq!(parsed.option(b'G').unwrap(), "100");
        }
        assert_eq!(parse("-T -Q -i in ./t", &[]).option(b'Q'), None);
    }

    #[test]
    fn limits_are_read_as_afl_reads_them() {
        let variables = [("AFL_INPUT_LEN_MIN", "7"), ("AFL_INPUT_LEN_MAX", "9")];
        assert_eq!(parse("./t", &variables).lengths(), Lengths { least: 7, greatest: 9 });
        assert_eq!(parse("-g0 -G2 ./t", &variables).lengths(), Lengths { least: 1, greatest: 4 });
        let hang = |line, variables| parse(line, variables).hang_limit().as_millis();
        assert_eq!(hang("-t 30 ./t", &[("AFL_HANG_TMOUT", "300")]), 300);
        assert_eq!([hang("-t 2500 ./t", &[]), hang("-t 2500+ ./t", &[])], [2500, 1000]);
        let memory = |line| parse(line, &[]).memory_limit();
        assert_eq!(
            ["-m none t", "-m 5 t", "-m3T t"].map(memory),
            [None, Some(5 << 20), Some(3 << 40)]
        );
    }
}
