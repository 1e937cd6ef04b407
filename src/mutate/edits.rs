//! Edits that take a count, a depth or a number to its limits and leave the rest of an input whole.
//! Each works near `at`, which must be within the input, and leaves at least one byte.

use super::{
    Materials,
    tokens::{brackets, find, is_word, piece, run_at, token_at, up_to_power},
};
use fastrand::Rng;
use std::{io::Write, ops::Range};

/// An input grows by at most this much at once.
const MOST_GROWTH: usize = 16 << 10;
/// Up to 2 to the this many copies: past the limits of a byte, and of most fixed buffers.
const MOST_DOUBLINGS: u32 = 10;

/// As `Vec::splice`, which moves bytes one at a time.
pub fn replace(input: &mut Vec<u8>, span: Range<usize>, new: &[u8]) {
    let (old_length, new_length) = (input.len(), input.len() - span.len() + new.len());
    input.resize(old_length.max(new_length), 0);
    input.copy_within(span.end..old_length, span.start + new.len());
    input[span.start..][..new.len()].copy_from_slice(new);
    input.truncate(new_length);
}

fn repeat(piece: &[u8], count: usize, into: &mut Vec<u8>) {
    into.clear();
    into.extend(piece);
    while into.len() < piece.len() * count {
        into.extend_from_within(..into.len().min(piece.len() * count - into.len()));
    }
}

/// How many copies to make of a piece of that length.
fn copies(length: usize, random: &mut Rng) -> usize {
    up_to_power(MOST_DOUBLINGS, random).min(MOST_GROWTH / length).max(1)
}

/// Repeats a piece. Sometimes each copy of its word gets a number, to make it a new name.
pub fn stretch(input: &mut Vec<u8>, at: usize, spare: &mut Vec<u8>, random: &mut Rng) {
    let span = if random.u8(..4) == 0 { at..at + 1 } else { piece(input, at, random) };
    let copied = &input[span.clone()];
    let word = find(copied, random.usize(..copied.len()), is_word).filter(|_| random.u8(..3) == 0);
    let count = copies(copied.len(), random);
    if let Some(word) = word {
        let (head, tail) = copied.split_at(token_at(copied, word).end);
        spare.clear();
        for number in 0..count {
            spare.extend(head);
            let digits = (0..=number.max(1).ilog10()).rev();
            spare.extend(digits.map(|place| b'0' + (number / 10usize.pow(place) % 10) as u8));
            spare.extend(tail);
        }
    } else {
        repeat(copied, count, spare);
    }
    replace(input, span.start..span.start, spare);
}

/// Repeats an opening bracket with the tokens beside it, and the closing one as often.
pub fn nest(input: &mut Vec<u8>, at: usize, spare: &mut Vec<u8>, random: &mut Rng) {
    let Some((open, close)) = brackets(input, at) else {
        return stretch(input, at, spare, random);
    };
    let mut opening = open..open + 1;
    for _ in 0..random.u8(..3) {
        opening.start = token_at(input, opening.start.saturating_sub(1)).start;
    }
    for _ in 1..up_to_power(3, random) {
        opening.end = token_at(input, opening.end).end.min(close);
    }
    let count = copies(opening.len() + 1, random);
    repeat(&input[close..=close], count, spare);
    replace(input, close..close, spare);
    repeat(&input[opening.clone()], count, spare);
    replace(input, opening.start..opening.start, spare);
}

/// Puts a boundary value in place of a written number, or else of some bytes.
pub fn renumber(input: &mut Vec<u8>, at: usize, spare: &mut Vec<u8>, random: &mut Rng) {
    const WIDTHS: [u32; 8] = [7, 8, 15, 16, 31, 32, 63, 64];
    let is_digit = |byte: u8| byte.is_ascii_digit();
    let digits = find(input, at, is_digit).map(|digit| run_at(input, digit, is_digit));
    let value = match random.u8(..4) {
        0 => up_to_power(7, random) as i128 - 1,
        1 => 10i128.pow(random.u32(1..12)) - random.i128(0..=1),
        2 => (1 << random.u32(..34)) + random.i128(-1..=1),
        _ => (1 << WIDTHS[random.usize(..WIDTHS.len())]) + random.i128(-2..=1),
    } * if random.u8(..4) == 0 { -1 } else { 1 };
    let is_binary = !input[at].is_ascii_graphic() && !input[at].is_ascii_whitespace();
    spare.clear();
    if let Some(digits) = digits.filter(|_| !is_binary) {
        let _ = match random.u8(..8) {
            0 => write!(spare, "{:x}", value.abs()),
            _ => write!(spare, "{value}"),
        };
        replace(input, digits, spare);
    } else {
        let width = (1 << random.u32(..4)).min(input.len() - at);
        let field = &mut input[at..at + width];
        field.copy_from_slice(&value.to_le_bytes()[..width]);
        if random.bool() {
            field.reverse();
        }
    }
}

/// Takes out a piece, or all before it, after it, or from it to another.
pub fn cut(input: &mut Vec<u8>, at: usize, random: &mut Rng) {
    let span = match random.u8(..4) {
        0 => at + 1..input.len(),
        1 => 0..piece(input, at, random).start,
        2 => {
            let mut same_rule = random.clone();
            let ends = [
                piece(input, at, random),
                piece(input, random.usize(..input.len()), &mut same_rule),
            ];
            ends[0].start.min(ends[1].start)..ends[0].end.max(ends[1].end)
        }
        _ => piece(input, at, random),
    };
    if span.len() < input.len() {
        input.drain(span);
    }
}

/// Puts a piece of `donor`, which must not be empty, before a piece or in its place.
pub fn graft(input: &mut Vec<u8>, at: usize, donor: &[u8], random: &mut Rng) {
    let from = random.usize(..donor.len());
    if random.bool() {
        // A token for one of its kind.
        let is_alike = |byte: u8| is_word(byte) == is_word(input[at]) && byte != b' ';
        let from = find(donor, from, is_alike).unwrap_or(from);
        let token = token_at(input, at);
        replace(input, token, &donor[token_at(donor, from)]);
        return;
    }
    // Pieces that were cut by the same rule tend to fit.
    let mut same_rule = random.clone();
    let (mut span, given) = (piece(input, at, random), piece(donor, from, &mut same_rule));
    if random.bool() {
        span.end = span.start;
    }
    replace(input, span, &donor[given]);
}

/// Brings in what made the donor new, so that two discoveries meet in one input. It goes to the
/// same offset, as suits binary data, or with its tokens to where the same byte comes before it.
pub fn blend(input: &mut Vec<u8>, at: usize, materials: &Materials, random: &mut Rng) {
    let (donor, last) = (materials.donor, materials.donor.len() - 1);
    let new = materials.novelty.clone().unwrap_or_else(|| random.usize(..=last)..donor.len());
    let start = new.start.min(last);
    let end = new.end.min(start + 4 * up_to_power(4, random)).clamp(start + 1, donor.len());
    if end <= input.len() && random.bool() {
        return input[start..end].copy_from_slice(&donor[start..end]);
    }
    let mut span = token_at(donor, start).start..token_at(donor, end - 1).end;
    for _ in 0..random.u8(..3) {
        span.start = token_at(donor, span.start.saturating_sub(1)).start;
    }
    for _ in 0..random.u8(..3) {
        span.end = token_at(donor, span.end.min(last)).end;
    }
    let before = donor[span.start.saturating_sub(1)];
    let at = find(input, at, |byte| byte == before).map_or(at, |at| at + 1);
    let overwritten = if random.bool() { span.len().min(input.len() - at) } else { 0 };
    replace(input, at..at + overwritten, &donor[span]);
}
