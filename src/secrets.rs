//! The program inherits the environment, so a token from there may turn up in its comparisons, its
//! last words and its inputs. All that we write for others to see is checked here.

use once_cell::sync::Lazy;
use regex::{Regex, bytes};
use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::Path,
};

/// A value is known by so many of its first bytes. A shorter one may well be one of the program's
/// own words, unless its name says otherwise.
const MARK: usize = 8;
const SHORTEST_PASSWORD: usize = 4;

static SECRET_NAME: Lazy<Regex> =
    Lazy::new(|| pattern(r"(?i)token|secret|pass|key|cred|auth|(^|_)pin($|_)"));
/// Mutants are full of these.
static ROUND_NUMBER: Lazy<Regex> = Lazy::new(|| pattern(r"^[0-9]{2}0+$"));
/// What the shell, the fuzzer and a CI runner say of themselves.
static PUBLIC_NAME: Lazy<Regex> = Lazy::new(|| {
    pattern(concat!(
        r"^(_|AFL_|BAYZZER_|LC_|LD_|GITHUB_|RUNNER_|INPUT_|SLURM_|CARGO_|XDG_|Image)|",
        r"^(LANG|TERM|USER|LOGNAME|HOSTNAME|CC|CXX|LS_COLORS)$|(SAN_OPTIONS|FLAGS|PATH)$"
    ))
});

struct Secret {
    name: OsString,
    value: Vec<u8>,
    /// Past a URL's scheme, which tells nothing.
    start: usize,
}

pub(crate) struct Secrets {
    all: Vec<Secret>,
    /// None if there are none.
    marks: Option<bytes::Regex>,
}

impl Secret {
    fn of((name, value): (OsString, OsString)) -> Option<Self> {
        let is_named_so = SECRET_NAME.is_match(&name.to_string_lossy());
        let is_path = Path::new(&value).is_absolute() && Path::new(&value).exists();
        if is_path || (!is_named_so && PUBLIC_NAME.is_match(&name.to_string_lossy())) {
            return None;
        }
        let value = value.into_vec();
        let scheme = value.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let start = if value[scheme..].starts_with(b"://") { scheme + 3 } else { 0 };
        let shortest = if is_named_so { SHORTEST_PASSWORD } else { MARK };
        let is_switch = [&b"true"[..], b"false"].contains(&&value[..]);
        let is_round = !is_named_so && ROUND_NUMBER.is_match(&String::from_utf8_lossy(&value));
        (value.len() - start >= shortest && !is_switch && !is_round).then_some(Self {
            name,
            value,
            start,
        })
    }

    fn mark(&self) -> &[u8] {
        &self.value[self.start..self.value.len().min(self.start + MARK)]
    }
}

impl Secrets {
    pub fn among(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let all: Vec<_> = variables.into_iter().filter_map(Secret::of).collect();
        let escaped = |secret: &Secret| -> String {
            secret.mark().iter().map(|byte| format!(r"\x{byte:02x}")).collect()
        };
        let any = format!("(?-u){}", Vec::from_iter(all.iter().map(escaped)).join("|"));
        let marks = (!all.is_empty()).then(|| bytes::Regex::new(&any).expect("they are escaped"));
        Self { all, marks }
    }

    /// The name of a variable whose value starts somewhere in the bytes.
    pub fn found_in(&self, bytes: &[u8]) -> Option<&OsStr> {
        let found = self.marks.as_ref()?.find(bytes)?;
        Some(&self.longest_at(&bytes[found.start()..]).0.name)
    }

    /// Why the file, which has that content, may not be handed on.
    pub fn refusal(&self, file: &Path, content: &[u8]) -> Option<String> {
        let (file, name) = (file.display(), self.found_in(content)?.display());
        Some(format!("{file} was not copied, as it holds the value of {name}."))
    }

    /// The variables whose whole values are in the word.
    pub fn whole_in<'a>(&'a self, word: &'a OsStr) -> impl Iterator<Item = (&'a OsStr, &'a OsStr)> {
        let is_in = |secret: &&Secret| {
            word.as_bytes().windows(secret.value.len()).any(|part| part == secret.value)
        };
        self.all.iter().filter(is_in).map(|it| (&*it.name, OsStr::from_bytes(&it.value)))
    }

    /// With `${NAME}` for as much of each value as is there.
    pub fn hide(&self, text: &str) -> String {
        let (mut shown, mut rest) = (Vec::new(), text.as_bytes());
        while let Some(found) = self.marks.as_ref().and_then(|marks| marks.find(rest)) {
            let (secret, length) = self.longest_at(&rest[found.start()..]);
            shown.extend([&rest[..found.start()], b"${", secret.name.as_bytes(), b"}"].concat());
            rest = &rest[found.start() + length..];
        }
        String::from_utf8_lossy(&[&shown, rest].concat()).into_owned()
    }

    /// The bytes start with a mark.
    fn longest_at(&self, bytes: &[u8]) -> (&Secret, usize) {
        let alike = |secret: &Secret| {
            secret.value[secret.start..]
                .iter()
                .zip(bytes)
                .take_while(|(its, ours)| its == ours)
                .count()
        };
        let lengths = self.all.iter().map(|secret| (secret, alike(secret)));
        lengths.max_by_key(|&(_, length)| length).expect("one has that mark")
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_hidden_and_ordinary_words_are_not() {
        let secrets = Secrets::among(
            [
                ("DATABASE", "postgres://admin:madeUp@db"),
                ("DOOR_PIN", "4711"),
                ("GITHUB_TOKEN", "madeUpToken1"),
                ("GITHUB_SERVER_URL", "https://example.org"),
                ("MODE", "json"),
                ("ORDER", "ab000000"),
                ("PATIENCE", "1000000000"),
                ("ROOT", "/usr/lib"),
            ]
            .map(|(name, value)| (name.into(), value.into())),
        );
        assert_eq!(
            secrets.hide("postgres://admin:madeUp@db, 4711, ab000000 or madeUpTok"),
            "postgres://${DATABASE}, ${DOOR_PIN}, ${ORDER} or ${GITHUB_TOKEN}"
        );
        assert_eq!(
            secrets.found_in(b"json 1000000000 postgres:// https://example.org /usr/lib"),
            None
        );
    }
}
