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

/// The options of 4.04c to 5.02c that always take a value, and those that never do.
const TAKE_VALUE: &[u8] = b"abBceEfFgGiIKlmMopPrsStTVwx";
const TAKE_NONE: &[u8] = b"ACdDhnNOQRuUWXYzZ";
/// AFL++'s own limit on an input.
pub(crate) const LARGEST_INPUT: usize = crate::layout::LARGEST_INPUT;
const USUAL_HANG_MILLISECONDS: u64 = 1000;

#[derive(Debug, Default)]
pub(crate) struct AflCommand {
    options: Vec<(u8, Option<OsString>)>,
    /// The program and its arguments.
    pub target: Vec<OsString>,
    variables: HashMap<OsString, OsString>,
}

/// AFL++ lengthens or cuts an input to these, after the plugin has seen it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lengths {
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
        let words: Vec<_> = words.skip(1).collect();
        // A documented variable names the target, in the releases that have it.
        let named = env::var_os("AFL_CUSTOM_INFO_PROGRAM");
        let is_target = |word: &OsStr| named.as_ref().is_none_or(|named| named == word);
        let by_name = Self::parse_with(&words, |word| is_target(word) && is_program(word));
        // The variable may be a parent process's.
        let is_sound = by_name.target.first().is_some_and(|first| is_target(first));
        let command = if is_sound { by_name } else { Self::parse_with(&words, is_program) };
        Ok(Self { variables: env::vars_os().collect(), ..command })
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

    pub fn parse<'a>(words: impl Iterator<Item = &'a [u8]>) -> Self {
        Self::parse_with(&Vec::from_iter(words), is_program)
    }

    /// How `bayzzer fuzz` would run a program from here, with these of AFL++'s options.
    pub fn planned(
        options: &[OsString],
        target: Vec<OsString>,
        variables: Vec<(String, String)>,
    ) -> Self {
        let given = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        let command = Self::parse(options.iter().map(|word| word.as_bytes()));
        Self { target, variables: env::vars_os().chain(given).collect(), ..command }
    }

    /// As `getopt` does with "+": the first word that is not an option starts the target. A word
    /// after an option that may or may not take a value is its value, unless it `is_target`.
    fn parse_with(words: &[&[u8]], is_target: impl Fn(&OsStr) -> bool) -> Self {
        let is_option = |word: &[u8]| word.len() > 1 && word[0] == b'-';
        let owned = |word: &[u8]| OsStr::from_bytes(word).to_owned();
        let mut words = words.iter().copied().peekable();
        let mut options = Vec::new();
        while let Some(word) = words.next_if(|word| is_option(word)).filter(|word| word != b"--") {
            for (position, &letter) in word.iter().enumerate().skip(1) {
                if TAKE_NONE.contains(&letter) {
                    options.push((letter, None));
                    continue;
                }
                let is_value = |next: &&[u8]| {
                    let is_negative = next.get(1).is_some_and(u8::is_ascii_digit);
                    TAKE_VALUE.contains(&letter)
                        || ((!is_option(next) || is_negative)
                            && !is_target(OsStr::from_bytes(next)))
                };
                let attached = Some(&word[position + 1..]).filter(|rest| !rest.is_empty());
                options.push((letter, attached.or_else(|| words.next_if(is_value)).map(owned)));
                break;
            }
        }
        Self { options, target: words.map(owned).collect(), ..Self::default() }
    }

    /// The command line again, without the program's name and one option.
    pub fn words_without(&self, unwanted: u8) -> Vec<OsString> {
        let mut words = Vec::new();
        for (letter, value) in self.options.iter().filter(|(letter, _)| *letter != unwanted) {
            let mut word = OsString::from_vec(vec![b'-', *letter]);
            // An optional value must be attached, and an empty one cannot be.
            word.extend(value.as_deref());
            words.push(word);
            words.extend(value.clone().filter(|value| value.is_empty()));
        }
        words.push("--".into());
        [words, self.target.clone()].concat()
    }

    pub fn options(&self, letter: u8) -> impl Iterator<Item = &OsStr> {
        let given = self.options.iter().filter(move |(each, _)| *each == letter);
        given.map(|(_, value)| value.as_deref().unwrap_or_default())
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

    pub fn most_runs(&self) -> Option<u64> {
        Some(number(self.option(b'E')?)?.0.unsigned_abs())
    }

    /// In bytes.
    pub fn memory_limit(&self) -> Option<u64> {
        let (count, unit) = number(self.option(b'm')?).filter(|&(count, _)| count > 0)?;
        let shift = b"kMGT".iter().position(|&each| each == unit).map_or(20, |at| 10 * (at + 1));
        count.unsigned_abs().checked_mul(1 << shift)
    }
}

fn is_program(word: &OsStr) -> bool {
    which::which(word).is_ok()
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
    fn no_newer_or_unknown_option_is_taken_for_the_target() {
        let newer = ["-r 3", "-L", "-L 0", "-L -1", "-L0", "-J", "-J fast", "-Jfast", "-DJ 7"];
        for option in newer {
            for line in [format!("{option} -i in"), format!("-i in {option}")] {
                for end in ["-- /bin/sh -c -- x", "/bin/sh -c -- x"] {
                    let parsed = parse(&format!("{line} {end}"), &[]);
                    assert_eq!(parsed.target, ["/bin/sh", "-c", "--", "x"], "{line} {end}");
                    assert_eq!(parsed.option(b'i').unwrap(), "in");
                    assert_eq!([parsed.option(b'f'), parsed.option(b'c')], [None, None]);
                }
            }
        }
        let words: Vec<_> = "-J sh -- ./t".split(' ').map(str::as_bytes).collect();
        assert_eq!(AflCommand::parse_with(&words, |word| word == "./t").target, ["./t"]);
    }

    #[test]
    fn an_option_is_taken_out_wherever_it_stands() {
        for line in ["-Z -L0 -i - ./t -L 1", "-ZL 0 -i- -- ./t -L 1"] {
            assert_eq!(parse(line, &[]).words_without(b'L'), ["-Z", "-i-", "--", "./t", "-L", "1"]);
        }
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
