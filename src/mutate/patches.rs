//! Finds one operand of a comparison in the input, and writes there what the other one wants.

use super::{
    dial::{Dial, Field},
    replace,
};
use crate::program::{Numbers, Operands};
use fastrand::Rng;
use memchr::memchr2_iter;
use std::ops::Range;

/// Of the places that hold one operand in one form.
const MOST_PLACES: usize = 4;
/// The widest first, since those match least by chance.
const WIDTHS: [usize; 5] = [8, 4, 3, 2, 1];
const MOST_GROWTH: i128 = 64 << 10;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Patch {
    range: Range<usize>,
    bytes: Vec<u8>,
}

impl Patch {
    /// `input` must be the one that it was made for. It is never left empty.
    pub fn apply(&self, input: &mut Vec<u8>) {
        if self.range.len() < input.len() || !self.bytes.is_empty() {
            replace(input, self.range.clone(), &self.bytes);
        }
    }

    /// Those that may turn the comparison, the likeliest first.
    pub fn turning(operands: &Operands, input: &[u8], random: &mut Rng) -> Vec<Self> {
        match *operands {
            Operands::Numbers(Numbers { bits: 1, .. }) => Vec::new(),
            Operands::Numbers(numbers) => {
                let step = numbers.step();
                let mut patches = of_number(numbers, numbers.left, step, input, random);
                if !numbers.is_right_constant {
                    patches.extend(of_number(numbers, numbers.right, -step, input, random));
                }
                patches
            }
            Operands::Bytes { left, right, .. } if left == right => {
                let other: Vec<_> = left.iter().map(|byte| byte ^ 1).collect();
                Self::replacing(&left, &other, false, input, random)
            }
            Operands::Bytes { left, right, are_strings } => [(left, right), (right, left)]
                .iter()
                .flat_map(|(old, new)| Self::replacing(old, new, are_strings, input, random))
                .collect(),
        }
    }

    /// For bytes that the program shifts or masks before it compares them. Changing the input's byte
    /// `at` has turned the `usual` operands into the `moved` ones.
    pub(super) fn aligned(
        usual: &Operands,
        moved: &Operands,
        at: usize,
        input: &[u8],
    ) -> Vec<Self> {
        let (
            Operands::Bytes { left, right, .. },
            Operands::Bytes { left: new_left, right: new_right, .. },
        ) = (usual, moved)
        else {
            return Vec::new();
        };
        let (old, new, wanted) =
            if left == new_left { (right, new_right, left) } else { (left, new_left, right) };
        let place = old.iter().zip(new.iter()).position(|(old, new)| old != new);
        let Some(start) = place.and_then(|place| at.checked_sub(place)) else { return Vec::new() };
        let ways: [fn(u8, u8, u8) -> u8; 2] = [
            |byte, old, wanted| byte.wrapping_add(wanted).wrapping_sub(old),
            |byte, old, wanted| byte ^ old ^ wanted,
        ];
        let patch = |way: fn(u8, u8, u8) -> u8| {
            let triples = input[start..].iter().zip(old.iter()).zip(wanted.iter());
            let bytes: Vec<_> =
                triples.map(|((&byte, &old), &wanted)| way(byte, old, wanted)).collect();
            Self { range: start..start + bytes.len(), bytes }
        };
        ways.map(patch).into()
    }

    pub fn replacing(
        old: &[u8],
        new: &[u8],
        is_string: bool,
        input: &[u8],
        random: &mut Rng,
    ) -> Vec<Self> {
        // Programs fold case, and pad what is short with zeros.
        let unpadded = old.iter().rposition(|&byte| byte != 0).map_or(old, |last| &old[..=last]);
        let mut starts = match old {
            [] => vec![input.len()],
            _ => some_of(places(unpadded, input), random),
        };
        starts.sort_by_key(|&start| !input[start..].starts_with(old));
        let mut patches = Vec::new();
        for start in starts {
            let length = if input[start..].starts_with(old) { old.len() } else { unpadded.len() };
            patches.push(Self { range: start..start + length, bytes: new.to_vec() });
            // It may be a field of fixed width, or run on into the rest of the input.
            if is_string && old.len() != new.len() {
                let range = start..input.len().min(start + new.len() + 1);
                patches.push(Self { range, bytes: [new, &[0]].concat() });
            }
        }
        patches
    }
}

fn places(wanted: &[u8], input: &[u8]) -> impl Iterator<Item = usize> {
    let starts = &input[..(input.len() + 1).saturating_sub(wanted.len())];
    let starts =
        memchr2_iter(wanted[0].to_ascii_lowercase(), wanted[0].to_ascii_uppercase(), starts);
    starts.filter(|&start| input[start..][..wanted.len()].eq_ignore_ascii_case(wanted))
}

fn some_of<T>(all: impl Iterator<Item = T>, random: &mut Rng) -> Vec<T> {
    random.choose_multiple(all, MOST_PLACES)
}

fn of_number(
    numbers: Numbers,
    word: u64,
    step: i128,
    input: &[u8],
    random: &mut Rng,
) -> Vec<Patch> {
    let (mut patches, wanted) = (Vec::new(), word.wrapping_add(step as u64));
    let (old, length) = (numbers.unsigned(word), input.len() as i128);
    if old == length && (1 - length..=MOST_GROWTH).contains(&step) {
        let kept = (length + step.min(0)) as usize;
        patches.push(Patch { range: kept..input.len(), bytes: vec![0; step.max(0) as usize] });
    }
    for number in some_of(Dial::numbers_of(old, input), random) {
        let Dial::Number(range) = number else { continue };
        let new = if numbers.is_signed { numbers.signed(wanted) } else { numbers.unsigned(wanted) };
        patches.push(Patch { range, bytes: new.to_string().into() });
    }
    for width in WIDTHS.into_iter().filter(|&width| width <= numbers.bits.div_ceil(8) as usize) {
        // The program may have widened the field with its sign, or without.
        let narrow = Numbers { bits: numbers.bits.min(8 * width as u32), ..numbers };
        let fits = |word| {
            narrow.unsigned(word) == numbers.unsigned(word)
                || narrow.signed(word) == numbers.signed(word)
        };
        let orders = [false, true].into_iter().take(width.min(2));
        for is_big_endian in orders.filter(|_| fits(word) && fits(wanted)) {
            let fields = Field::holding(narrow.unsigned(word), (width, is_big_endian), input);
            for field in some_of(fields, random) {
                let mut bytes = vec![0; width];
                Field { at: 0, ..field }.write(wanted.into(), &mut bytes);
                patches.push(Patch { range: field.at..field.at + width, bytes });
            }
        }
    }
    patches
}
