//! A library takes ASan's and AFL++'s symbols from its program, so it cannot forbid undefined ones.
//! `afl-cc` drops some spellings of that, warns of others, and breaks the command line on one.

use super::arguments::expanded;
use std::{ffi::OsString, path::Path};

const FORBIDDING: [&str; 3] = ["--no-undefined", "-no-undefined", "-zdefs"];

/// The arguments without any such option. A response file that holds one is written out.
pub(super) fn allowing_undefined(given: &[OsString]) -> Vec<OsString> {
    let mut words = Vec::new();
    for word in given {
        let inner: Vec<_> = expanded(word, Path::new("")).into_iter().map(OsString::from).collect();
        if word.as_encoded_bytes().starts_with(b"@") && without_forbidding(&inner) != inner {
            words.extend(inner);
        } else {
            words.push(word.clone());
        }
    }
    without_forbidding(&words)
}

fn without_forbidding(mut words: &[OsString]) -> Vec<OsString> {
    let mut kept = Vec::new();
    while let Some(word) = words.first() {
        let next =
            [0, 1, 2, 3].map(|at| words.get(at).and_then(|word| word.to_str()).unwrap_or(""));
        let used = match next {
            ["-Xlinker", "-z", "-Xlinker", "defs"] => 4,
            ["-Xlinker", option, ..] if FORBIDDING.contains(&option) => 2,
            [list, ..] if list.starts_with("-Wl,") => {
                let list = format!("{list},").replace(",-z,defs,", ",");
                let parts = list.split_terminator(',').filter(|part| !FORBIDDING.contains(part));
                kept.extend(
                    Some(Vec::from_iter(parts).join(",").into()).filter(|rest| rest != "-Wl"),
                );
                1
            }
            _ => {
                kept.push(word.clone());
                1
            }
        };
        words = &words[used..];
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_forbidding_options_go() {
        let words = |line: &str| Vec::from_iter(line.split(' ').map(OsString::from));
        let given = "-Wl,-z,relro,-z,defs -Xlinker --no-undefined a.o -Wl,-zdefs -Xlinker -z \
            -Xlinker defs -Wl,--no-undefined,--no-undefined-version -Wl,-rpath,,x -Xlinker -s";
        let expected = "-Wl,-z,relro a.o -Wl,--no-undefined-version -Wl,-rpath,,x -Xlinker -s";
        assert_eq!(allowing_undefined(&words(given)), words(expected));
    }
}
