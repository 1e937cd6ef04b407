//! Writes the program's own strings into an input. No logged comparison shows a keyword that is
//! hashed, or compared a byte at a time.

use super::{
    replace,
    tokens::{find, is_word, token_at, up_to_power},
};
use fastrand::Rng;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A word's neighbours lie up to 2 to the this many places from it.
const FARTHEST_NEIGHBOUR: u32 = 8;

/// In the program's order, and each once.
#[derive(Default)]
pub struct Literals {
    words: Vec<Rc<[u8]>>,
    places: FxHashMap<Rc<[u8]>, usize>,
}

impl FromIterator<Vec<u8>> for Literals {
    fn from_iter<Words: IntoIterator<Item = Vec<u8>>>(given: Words) -> Self {
        let Self { mut words, mut places } = Self::default();
        for word in given.into_iter().filter(|word| !word.is_empty()) {
            places.entry(word.into()).or_insert_with_key(|word| {
                words.push(Rc::clone(word));
                words.len() - 1
            });
        }
        Self { words, places }
    }
}

impl Literals {
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// In place of a word near `at`. One that is a literal mostly gives way to another of its table.
    pub(super) fn write(&self, input: &mut Vec<u8>, at: usize, random: &mut Rng) {
        let at = find(input, at, is_word).filter(|_| random.u8(..4) > 0).unwrap_or(at);
        let token = token_at(input, at);
        let known = self.places.get(&input[token.clone()]).filter(|_| random.u8(..4) > 0);
        let neighbour = known.and_then(|&place| {
            let step = up_to_power(FARTHEST_NEIGHBOUR, random) as isize;
            self.words.get(place.checked_add_signed(if random.bool() { step } else { -step })?)
        });
        let Some(word) = neighbour.or_else(|| random.choice(&self.words)) else { return };
        let span = match random.u8(..8) {
            0 => token.start..token.start,
            1 => token.start..input.len().min(token.start + word.len()),
            _ => token,
        };
        replace(input, span, word);
    }
}
