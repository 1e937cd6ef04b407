//! Mutates only the bytes that move one comparison.

use super::Lever;
use fastrand::Rng;

const BOUNDARY_BYTES: [u8; 5] = [0, 1, 0x7f, 0x80, 0xff];
const MOST_BYTES: usize = 4;

/// The lever must have bytes, all of them within `input`.
pub fn mutate(input: &mut [u8], lever: &Lever, random: &mut Rng) {
    if let Some(usual) = lever.usual.filter(|_| random.bool()) {
        let start = random.usize(..lever.bytes.len());
        let adjacent = lever.bytes[start..].iter().zip(lever.bytes[start]..);
        let width =
            adjacent.take_while(|(byte, next)| *byte == next).take(1 << random.u32(..4)).count();
        close_gap(&mut input[lever.bytes[start] as usize..][..width], usual.difference, random);
        return;
    }
    for _ in 0..random.usize(1..=MOST_BYTES.min(lever.bytes.len())) {
        let byte = &mut input[lever.bytes[random.usize(..lever.bytes.len())] as usize];
        *byte = match random.u8(..4) {
            0 => BOUNDARY_BYTES[random.usize(..BOUNDARY_BYTES.len())],
            1 => byte.wrapping_add_signed(random.i8(-4..=4)),
            _ => random.u8(..),
        };
    }
}

/// If the field is one of the two operands, this makes them equal, or one apart.
fn close_gap(field: &mut [u8], difference: u64, random: &mut Rng) {
    let is_big_endian = random.bool();
    if is_big_endian {
        field.reverse();
    }
    let mut bytes = [0; 8];
    bytes[..field.len()].copy_from_slice(field);
    let step = if random.bool() { difference } else { difference.wrapping_neg() };
    let value =
        u64::from_le_bytes(bytes).wrapping_add(step).wrapping_add_signed(random.i64(-1..=1));
    field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
    if is_big_endian {
        field.reverse();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{mutate::Comparison, program::BranchId};

    #[test]
    fn a_word_is_matched_and_no_other_byte_changes() {
        let (seed, wanted) = (*b"..abcd..", *b"..WXYZ..");
        let word = |input: [u8; 8]| u32::from_be_bytes(input[2..6].try_into().unwrap());
        let difference = word(seed).wrapping_sub(word(wanted)).into();
        let usual = Some(Comparison { difference, ..Comparison::default() });
        let lever = Lever { branch: BranchId(0), usual, bytes: vec![2, 3, 4, 5] };
        let mut random = Rng::with_seed(1);
        let mutants = [seed; 2000].map(|mut input| {
            mutate(&mut input, &lever, &mut random);
            input
        });
        assert!(mutants.contains(&wanted));
        assert!(mutants.iter().all(|input| input.starts_with(b"..") && input.ends_with(b"..")));
    }
}
