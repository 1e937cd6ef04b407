//! Edits with a size. Turning a dial by 0 leaves its input as it is.

use super::{
    replace,
    tokens::{piece, run_at},
};
use fastrand::Rng;
use std::ops::{Range, RangeInclusive};

/// A turn adds at most so many bytes.
const MOST_GROWTH: i128 = 64 << 10;
/// Of a written number: as many as 64 bits always hold.
const MOST_DIGITS: usize = 19;
/// So many places are tried in search of a length.
const LENGTH_TRIES: usize = 16;

/// A binary integer of up to 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Field {
    pub at: usize,
    pub width: usize,
    pub is_big_endian: bool,
}

/// The values that a number may be turned to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Limits {
    Unsigned,
    Signed,
    /// As that, and a wide field goes round as the program's arithmetic does.
    Wrapping,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Dial {
    Field(Field),
    /// Decimal digits.
    Number(Range<usize>),
    /// How often these bytes are repeated.
    Copies(Range<usize>),
    /// Where the input is cut off, together with these lengths that count up to its end.
    Length(Vec<Field>),
    /// A length, together with the bytes after it that it counts.
    Counted(Field),
}

impl Field {
    /// The one whose lowest byte is at `low`, if the input has room for it.
    pub fn around(low: usize, width: usize, is_big_endian: bool, input: &[u8]) -> Option<Self> {
        let at = if is_big_endian { (low + 1).checked_sub(width)? } else { low };
        (at + width <= input.len()).then_some(Self { at, width, is_big_endian })
    }

    /// Every one of that form that holds the value, which must not be negative.
    pub fn holding(
        value: i128,
        (width, is_big_endian): (usize, bool),
        input: &[u8],
    ) -> impl Iterator<Item = Self> {
        let low = if is_big_endian { width - 1 } else { 0 };
        let lows = input.get(low..(input.len() + low + 1).saturating_sub(width));
        let starts = memchr::memchr_iter(value as u8, lows.unwrap_or_default());
        let fields = starts.map(move |at| Self { at, width, is_big_endian });
        fields.filter(move |field| field.read(input) == value)
    }

    pub fn read(self, input: &[u8]) -> i128 {
        let bytes = input[self.at..self.end()].iter();
        let append = |value, &byte| value << 8 | i128::from(byte);
        if self.is_big_endian { bytes.fold(0, append) } else { bytes.rev().fold(0, append) }
    }

    /// Only the low bytes of the value count.
    pub fn write(self, value: i128, input: &mut [u8]) {
        let bytes = &mut input[self.at..self.end()];
        bytes.copy_from_slice(&value.to_le_bytes()[..self.width]);
        if self.is_big_endian {
            bytes.reverse();
        }
    }

    pub fn end(self) -> usize {
        self.at + self.width
    }

    pub fn greatest(self) -> i128 {
        (1 << (8 * self.width)) - 1
    }
}

impl Dial {
    pub fn number_at(input: &[u8], at: usize) -> Option<Self> {
        let digits = run_at(input, at, |byte| byte.is_ascii_digit());
        (1..=MOST_DIGITS).contains(&digits.len()).then_some(Self::Number(digits))
    }

    /// Every decimal number of that value.
    pub fn numbers_of(value: i128, input: &[u8]) -> impl Iterator<Item = Self> {
        let is_first_digit = |&at: &usize| {
            input[at].is_ascii_digit() && (at == 0 || !input[at - 1].is_ascii_digit())
        };
        let starts = (0..input.len()).filter(is_first_digit);
        let numbers = starts.filter_map(|at| Self::number_at(input, at));
        numbers.filter(move |number| number.value(input) == value)
    }

    /// One that makes the input longer: by copies of what is at that place, or within a counted run.
    pub fn any_growing(input: &[u8], at: usize, random: &mut Rng) -> Self {
        let counted = |_| {
            let (low, width) = (random.usize(..input.len()), 1 << random.u32(..3));
            let field = Field::around(low, width, random.bool(), input)?;
            let is_binary = width > 1 || !input[low].is_ascii_graphic();
            let fits = (1..=(input.len() - field.end()) as i128).contains(&field.read(input));
            (is_binary && fits).then_some(Self::Counted(field))
        };
        let counted = (0..LENGTH_TRIES).find_map(counted).filter(|_| random.bool());
        // In a long word, no piece is short enough for the last few bytes of the way.
        let copied = if random.bool() { at..at + 1 } else { piece(input, at, random) };
        counted.unwrap_or(Self::Copies(copied))
    }

    /// The number that it stands at in the input.
    pub fn value(&self, input: &[u8]) -> i128 {
        match self {
            Self::Field(field) | Self::Counted(field) => field.read(input),
            Self::Number(digits) => input[digits.clone()]
                .iter()
                .fold(0, |value, digit| 10 * value + i128::from(digit - b'0')),
            Self::Copies(_) => 1,
            Self::Length(_) => input.len() as i128,
        }
    }

    /// How far it turns each way. No turn leaves the input empty.
    pub fn turns(&self, input: &[u8], limits: Limits) -> RangeInclusive<i128> {
        let (value, is_signed) = (self.value(input), limits != Limits::Unsigned);
        let up_to =
            |greatest: i128| -value - i128::from(is_signed) * (greatest / 2)..=greatest - value;
        match self {
            Self::Field(field) if limits == Limits::Wrapping && field.width >= 4 => {
                -field.greatest()..=field.greatest()
            }
            Self::Field(field) => up_to(field.greatest()),
            Self::Number(_) => up_to(u64::MAX.into()),
            Self::Copies(span) => {
                -i128::from(span.len() < input.len())..=MOST_GROWTH / span.len() as i128
            }
            Self::Length(fields) => {
                fields.iter().map(|field| -field.read(input)).fold(1 - value, i128::max)..=0
            }
            Self::Counted(field) => value / 2 - value..=MOST_GROWTH.min(field.greatest() - value),
        }
    }

    /// `turn` must be one of [`Self::turns`].
    pub fn turn(&self, turn: i128, input: &mut Vec<u8>) {
        let value = self.value(input);
        match self {
            Self::Field(field) => field.write(value + turn, input),
            Self::Number(digits) => {
                // With leading zeros, it may have to keep its width.
                let width = if input[digits.start] == b'0' { digits.len() } else { 0 };
                replace(input, digits.clone(), format!("{:0width$}", value + turn).as_bytes());
            }
            Self::Copies(span) => {
                let copies = input[span.clone()].repeat((value + turn) as usize);
                replace(input, span.clone(), &copies);
            }
            Self::Length(fields) => {
                fields.iter().for_each(|field| field.write(field.read(input) + turn, input));
                input.truncate((value + turn) as usize);
            }
            Self::Counted(field) => {
                // The middle is inside, whether or not the length counts a header too.
                let middle = field.end() + value as usize / 2;
                let added = vec![input[middle]; turn.max(0) as usize];
                replace(input, middle..middle + (-turn).max(0) as usize, &added);
                field.write(value + turn, input);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Rng, *};
    use proptest::prelude::*;

    fn turned(dial: Dial, turn: i128, input: &[u8]) -> Vec<u8> {
        let mut input = input.to_vec();
        dial.turn(turn, &mut input);
        input
    }

    #[test]
    fn each_dial_changes_what_it_names() {
        let word = |is_big_endian| Field { at: 1, width: 2, is_big_endian };
        assert_eq!(turned(Dial::Field(word(true)), 2, b"a\0\xffz"), b"a\x01\x01z");
        assert_eq!(turned(Dial::Field(word(false)), -2, b"a\x01\0z"), b"a\xff\xffz");
        assert_eq!(turned(Dial::Number(2..4), 90, b"x=12;"), b"x=102;");
        assert_eq!(turned(Dial::Number(0..4), 5, b"0007"), b"0012");
        assert_eq!(turned(Dial::Copies(1..3), 2, b"[a,b]"), b"[a,a,a,b]");
        assert_eq!(turned(Dial::Length(vec![]), -2, b"abcde"), b"abc");
        assert_eq!(turned(Dial::Length(vec![word(true)]), -2, b"a\0\x03xyz"), b"a\0\x01x");
        assert_eq!(turned(Dial::Counted(word(true)), 2, b"a\0\x03xyz!"), b"a\0\x05xyyyz!");
        assert_eq!(turned(Dial::Counted(word(true)), -2, b"a\0\x03xyz!"), b"a\0\x01x!");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_turn_empties_an_input_or_adds_too_much(
            input in prop::collection::vec(prop::sample::select(&b"a19,\0\x01\x02\xff"[..]), 1..30),
            seed: u64,
        ) {
            let mut random = Rng::with_seed(seed);
            let at = random.usize(..input.len());
            let dials = [
                Some(Dial::any_growing(&input, at, &mut random)),
                Some(Dial::Length(Vec::from_iter(Field::around(at, 2, true, &input)))),
                Dial::number_at(&input, at),
                Field::around(at, 4, random.bool(), &input).map(Dial::Field),
            ];
            for dial in dials.into_iter().flatten() {
                prop_assert_eq!(&turned(dial.clone(), 0, &input), &input);
                let limits = random.choice([Limits::Unsigned, Limits::Signed, Limits::Wrapping]);
                let (least, most) = dial.turns(&input, limits.unwrap()).into_inner();
                for turn in [least, most] {
                    let length = turned(dial.clone(), turn, &input).len();
                    prop_assert!((1..=input.len() + MOST_GROWTH as usize).contains(&length));
                }
            }
        }
    }
}
