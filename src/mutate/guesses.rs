//! Dials that may move an access because the input holds its offset, its length or its object's
//! size. Cmplog cannot find these, since a missing check compares nothing.

use super::dial::{Dial, Field};
use crate::program::{Edge, Headroom};

const MOST_GUESSES: usize = 12;
const MOST_LENGTHS: usize = 4;
/// A length may count so many bytes of a header before it, or begin to count so many after it.
const MOST_COUNTED_BEFORE: usize = 16;
const MOST_SKIPPED_AFTER: usize = 4;
/// Smaller numbers are everywhere.
const LEAST_TELLING: u32 = 2;
/// A copy of the input may be so much longer, as by a terminator or padding.
const MOST_PADDING: usize = 16;
/// The widest first, since those match least by chance.
const ENCODINGS: [(usize, bool); 5] = [(4, false), (4, true), (2, false), (2, true), (1, false)];

/// Each dial, and what a turn by 1 would add to the room. The likeliest come first.
pub(super) fn guesses(input: &[u8], edge: Edge, headroom: Headroom) -> Vec<(Dial, i128)> {
    let mut found = Vec::new();
    if edge == Edge::End && headroom.size.unwrap_or(0) as usize <= input.len() + MOST_PADDING {
        // A parser refuses a cut input, unless the lengths in it agree.
        let lengths = lengths_to_the_end(input);
        let mut choices = vec![Vec::new()];
        choices.extend(lengths.iter().map(|&field| vec![field]));
        choices.extend((lengths.len() > 1).then_some(lengths));
        found.extend(choices.into_iter().map(|fields| (Dial::Length(fields), 1)));
    }
    let numbers = telling_numbers(edge, headroom);
    for &(number, gain) in &numbers {
        found.extend(Dial::numbers_of(number.into(), input).next().map(|dial| (dial, gain)));
    }
    for encoding in ENCODINGS {
        for &(number, gain) in &numbers {
            let field = Field::holding(number.into(), encoding, input).next();
            found.extend(field.map(|field| (Dial::Field(field), gain)));
        }
    }
    found.truncate(MOST_GUESSES);
    found
}

fn lengths_to_the_end(input: &[u8]) -> Vec<Field> {
    let mut found: Vec<Field> = Vec::new();
    for (width, is_big_endian) in ENCODINGS {
        // One byte holds such a number too often by chance, unless it fits exactly.
        let (before, after) =
            if width > 1 { (MOST_COUNTED_BEFORE, MOST_SKIPPED_AFTER) } else { (0, 0) };
        for at in 0..input.len().saturating_sub(width) {
            let field = Field { at, width, is_big_endian };
            let start = input.len() as i128 - field.read(input);
            let starts = at.saturating_sub(before) as i128
                ..=(at + width + after).min(input.len() - 1) as i128;
            if found.len() < MOST_LENGTHS
                && (starts.contains(&start) || (start == 0 && width > 1))
                && found.iter().all(|other| other.at + other.width <= at || at + width <= other.at)
            {
                found.push(field);
            }
        }
    }
    found
}

fn telling_numbers(edge: Edge, Headroom { room, size, length, .. }: Headroom) -> Vec<(u32, i128)> {
    let in_bytes = match edge {
        Edge::Start => vec![(Some(room), 1)],
        Edge::End => {
            let offset = size.and_then(|size| size.checked_sub(room)?.checked_sub(length));
            vec![(offset, -1), (size, 1), (Some(length), -1)]
        }
    };
    let in_bytes = in_bytes.into_iter().filter_map(|(number, gain)| Some((number?, gain)));
    let in_elements = |&(number, gain): &(u32, i128)| {
        (length > 1 && number % length == 0).then(|| (number / length, gain * i128::from(length)))
    };
    let both = in_bytes.flat_map(|each| in_elements(&each).into_iter().chain([each]));
    both.filter(|&(number, _)| number >= LEAST_TELLING).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::Region;

    #[test]
    fn an_index_is_found_as_text_and_a_size_as_binary() {
        let headroom = Headroom { room: 3504, size: Some(4000), length: 4, region: Region::Heap };
        let size = Field { at: 11, width: 2, is_big_endian: true };
        assert_eq!(
            guesses(b"1234 at=123\x0f\xa0", Edge::End, headroom),
            [(Dial::Number(8..11), -4), (Dial::Field(size), 1)]
        );
    }
}
