//! Small changes to a few bytes, for where AFL++'s operators cannot be had.

use super::tokens::up_to_power;
use fastrand::Rng;

/// Changes `field`, which must not be empty, and keeps its length.
pub(super) fn alter(field: &mut [u8], random: &mut Rng) {
    let width = (1 << random.u32(..4)).min(1 << field.len().ilog2());
    let at = random.usize(..=field.len() - width);
    let part = &mut field[at..at + width];
    let mut word = [0; 8];
    word[..width].copy_from_slice(part);
    let (old, bit) = (u64::from_le_bytes(word), 1 << random.usize(..8 * width));
    let step = up_to_power(5, random) as u64;
    let new = match random.u8(..6) {
        0 => old ^ bit,
        1 => old.wrapping_add(step),
        2 => old.wrapping_sub(step),
        3 => bit - u64::from(random.bool()),
        4 => (step - 1).wrapping_neg(),
        _ => random.u64(..),
    };
    part.copy_from_slice(&new.to_le_bytes()[..width]);
}

pub(super) fn insert(input: &mut Vec<u8>, random: &mut Rng) {
    let (at, count) = (random.usize(..=input.len()), up_to_power(3, random));
    let is_text = random.bool();
    let bytes = (0..count).map(|_| if is_text { random.u8(b' '..=b'~') } else { random.u8(..) });
    input.splice(at..at, bytes);
}
