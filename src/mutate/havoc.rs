//! Small changes that know nothing of a format.

use super::{Materials, replace, tokens::up_to_power};
use fastrand::Rng;

/// A block is up to 2 to the this many bytes long.
const LONGEST_BLOCK: u32 = 7;

/// One change at that place, which must be within the input. It leaves at least one byte.
pub(super) fn change(
    input: &mut Vec<u8>,
    at: usize,
    materials: &Materials,
    spare: &mut Vec<u8>,
    random: &mut Rng,
) {
    let rest = input.len() - at;
    match random.u8(..20) {
        0..8 => alter(&mut input[at..], random),
        8 | 9 => input[at] = random.u8(..),
        10 => input[at] = random.u8(b' '..=b'~'),
        11 => {
            let other = random.usize(..input.len());
            input.swap(at, other);
        }
        12 | 13 => _ = input.drain(at..at + block(rest, random).min(input.len() - 1)),
        14 => insert(input, at, spare, random),
        15 => {
            let byte = if random.bool() { input[at] } else { random.u8(..) };
            input[at..][..block(rest, random)].fill(byte);
        }
        kind => {
            let word = random.choice(materials.words).filter(|_| kind == 16);
            let source = if kind < 18 { &input[..] } else { materials.donor };
            // The same place in another seed often holds the same field.
            let from =
                if kind == 19 && at < source.len() { at } else { random.usize(..source.len()) };
            let piece = &source[from..][..block(source.len() - from, random)];
            word.map_or(piece, |word| word).clone_into(spare);
            let overwritten = if random.bool() { spare.len().min(rest) } else { 0 };
            replace(input, at..at + overwritten, spare);
        }
    }
}

/// Changes a number at the start of `bytes`, which must not be empty.
pub(super) fn alter(bytes: &mut [u8], random: &mut Rng) {
    let width = [1, 1, 1, 2, 2, 4, 4, 8][random.usize(..8)].min(1 << bytes.len().ilog2());
    let (field, is_big_endian) = (&mut bytes[..width], random.bool());
    if is_big_endian {
        field.reverse();
    }
    let mut word = [0; 8];
    word[..width].copy_from_slice(field);
    let (old, bit) = (u64::from_le_bytes(word), 1 << random.usize(..8 * width));
    let step = up_to_power(5, random) as u64;
    let new = match random.u8(..8) {
        0 | 1 => old ^ bit,
        2 => old.wrapping_add(step),
        3 => old.wrapping_sub(step),
        4 => bit - u64::from(random.bool()),
        5 => (step - 1).wrapping_neg(),
        6 => step - 1,
        _ => random.u64(..),
    };
    field.copy_from_slice(&new.to_le_bytes()[..width]);
    if is_big_endian {
        field.reverse();
    }
}

/// A few random bytes, or many of one.
pub(super) fn insert(input: &mut Vec<u8>, at: usize, spare: &mut Vec<u8>, random: &mut Rng) {
    let is_text = random.bool();
    let byte = |random: &mut Rng| if is_text { random.u8(b' '..=b'~') } else { random.u8(..) };
    spare.clear();
    if random.u8(..4) == 0 {
        spare.resize(up_to_power(LONGEST_BLOCK, random), byte(random));
    } else {
        spare.extend((0..up_to_power(3, random)).map(|_| byte(random)));
    }
    replace(input, at..at, spare);
}

fn block(most: usize, random: &mut Rng) -> usize {
    up_to_power(LONGEST_BLOCK, random).min(most)
}
