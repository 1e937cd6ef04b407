//! Pieces of an input that begin and end where a word, a number or a line does. In binary data
//! nearly every byte is a token of its own.

use fastrand::Rng;
use std::ops::Range;

/// No search for the end of a token, line or bracket goes further.
const REACH: usize = 256;

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The bytes around `at` that are all of a kind; empty if that at `at` is not.
pub fn run_at(input: &[u8], at: usize, is_of_kind: impl Fn(u8) -> bool) -> Range<usize> {
    let count = |bytes: &mut dyn Iterator<Item = &u8>| {
        bytes.take(REACH).take_while(|&&byte| is_of_kind(byte)).count()
    };
    match count(&mut input[at..].iter()) {
        0 => at..at,
        after => at - count(&mut input[..at].iter().rev())..at + after,
    }
}

pub fn token_at(input: &[u8], at: usize) -> Range<usize> {
    let word = run_at(input, at, is_word);
    word.start..word.end.max(at + 1)
}

/// The first place from `at` on, or else from the start, that holds such a byte.
pub fn find(input: &[u8], at: usize, is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    (at..input.len()).take(4 * REACH).chain((0..at).take(REACH)).find(|&at| is_wanted(input[at]))
}

/// The first opening bracket from `at` on, and the one that closes it.
pub fn brackets(input: &[u8], at: usize) -> Option<(usize, usize)> {
    let open = find(input, at, |byte| b"([{<".contains(&byte))?;
    let closer = input[open] + if input[open] == b'(' { 1 } else { 2 };
    let mut depth = 0;
    let length = input[open..].iter().take(4 * REACH).position(|&byte| {
        depth += i32::from(byte == input[open]) - i32::from(byte == closer);
        depth == 0
    })?;
    Some((open, open + length))
}

/// Never empty: a few tokens, a line, an item of a list, or what is in brackets.
pub fn piece(input: &[u8], at: usize, random: &mut Rng) -> Range<usize> {
    let through = |is_end: fn(u8) -> bool| {
        let body = run_at(input, at, |byte| !is_end(byte));
        body.start..(body.end + 1).min(input.len())
    };
    let mut tokens = token_at(input, at);
    match random.u8(..8) {
        0 => through(|byte| byte == b'\n'),
        1 => through(|byte| b",;|\n([{".contains(&byte)),
        2 => brackets(input, at).map_or(tokens, |(open, close)| open..close + 1),
        _ => {
            for _ in 1..up_to_power(4, random) {
                if tokens.end < input.len() {
                    tokens.end = token_at(input, tokens.end).end;
                }
            }
            tokens
        }
    }
}

/// From 1 to 2 to the `most`, with every order of magnitude as likely.
pub fn up_to_power(most: u32, random: &mut Rng) -> usize {
    let limit = 1usize << random.u32(..=most);
    random.usize(limit / 2 + 1..=limit)
}
