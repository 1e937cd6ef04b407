//! Reads the words of `afl-fuzz -x`: a folder with one in each file, or a file with one on each
//! line. AFL++ reads them too, and tells the user of any that it cannot.

use crate::{files, toolchain::AflCommand};
use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// AFL++'s own limit.
const LONGEST_WORD: usize = 128;
const LARGEST_FILE: usize = 64 << 20;

pub(super) fn words(command: &AflCommand) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    for given in command.options(b'x') {
        let (path, level) = split_level(given.as_bytes());
        let path = Path::new(OsStr::from_bytes(path));
        if path.is_dir() {
            let read = |file: PathBuf| files::read_start(&file, LONGEST_WORD).ok();
            words.extend(files::below(path).filter_map(read));
        } else if let Ok(text) = files::read_start(path, LARGEST_FILE) {
            words.extend(text.split(|&byte| byte == b'\n').filter_map(|line| word_on(line, level)));
        }
    }
    words
}

/// `NAME@2` has the level 2.
fn split_level(name: &[u8]) -> (&[u8], u32) {
    let Some(at) = name.iter().position(|&byte| byte == b'@') else { return (name, 0) };
    let digits = name[at + 1..].iter().take_while(|byte| byte.is_ascii_digit());
    let level = digits.fold(0u32, |level, digit| {
        level.saturating_mul(10).saturating_add(u32::from(digit - b'0'))
    });
    (&name[..at], level)
}

/// Of `name@level="text"`, in which all before the quote may be left out.
fn word_on(line: &[u8], most_level: u32) -> Option<Vec<u8>> {
    let line = line.trim_ascii().strip_suffix(b"\"")?;
    let (label, text) = line.split_at(line.iter().position(|&byte| byte == b'"')?);
    if label.contains(&b'#') || split_level(label).1 > most_level {
        return None;
    }
    let (mut rest, mut word) = (&text[1..], Vec::new());
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', b'x', high, low, ..] => {
                (u8::from_str_radix(str::from_utf8(&[high, low]).ok()?, 16).ok()?, 4)
            }
            [b'\\', byte, ..] => (byte, 2),
            _ => (rest[0], 1),
        };
        word.push(byte);
        rest = &rest[length..];
    }
    (word.len() <= LONGEST_WORD).then_some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_read_as_afl_reads_them_however_the_file_was_saved() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("my wörds");
        let text = "\u{feff}\"first\"\r\n\r\n # \"no\"\r\n  a = \"\\x00\\\"é\\\\\" \r\nb@12=\"deep\"\nc@13=\"deeper\"";
        std::fs::write(&path, text).unwrap();
        let option = [path.as_os_str().as_bytes(), b"@12"].concat();
        let command = AflCommand::parse([&b"-x"[..], &option, b"./t"].into_iter());
        assert_eq!(words(&command), ["first", "\0\"é\\", "deep"].map(str::as_bytes));
    }
}
