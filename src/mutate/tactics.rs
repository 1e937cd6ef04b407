//! The ways to make a blind mutant.

use super::{Materials, edits, havoc, replace, tokens::token_at};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use std::{fmt, ops::Range};

/// Havoc makes up to 2 to the this many changes.
const MOST_STACKING: u32 = 5;
/// An edit is made again only on a shorter input.
const LONGEST_REPEATED: usize = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tactic {
    /// Several small changes, anywhere.
    Havoc,
    /// One or two, near each other.
    Window,
    Stretch,
    Nest,
    Renumber,
    Cut,
    Graft,
    Keyword,
    Literal,
    Blend,
}

use Tactic::*;

impl Tactic {
    pub const ALL: [Self; 10] =
        [Havoc, Window, Stretch, Nest, Renumber, Cut, Graft, Keyword, Literal, Blend];
}

impl fmt::Display for Tactic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// `input` must not be empty, and is not left so.
pub fn edit(
    tactic: Tactic,
    input: &mut Vec<u8>,
    materials: &Materials,
    spare: &mut Vec<u8>,
    random: &mut Rng,
) {
    edit_once(tactic, input, materials, spare, random);
    // Those choose their own amounts.
    let repeats = !matches!(tactic, Havoc | Stretch | Nest);
    while repeats && input.len() < LONGEST_REPEATED && random.bool() {
        edit_once(tactic, input, materials, spare, random);
    }
}

fn edit_once(
    tactic: Tactic,
    input: &mut Vec<u8>,
    materials: &Materials,
    spare: &mut Vec<u8>,
    random: &mut Rng,
) {
    let at = random.usize(..input.len());
    match tactic {
        Havoc => {
            for _ in 0..2 << random.u32(..MOST_STACKING.min(2 + input.len().ilog2() / 2)) {
                let at = random.usize(..input.len());
                havoc::change(input, at, materials, spare, random);
            }
        }
        Window => {
            havoc::change(input, at, materials, spare, random);
            if random.bool() {
                let near = (at + random.usize(..16)).saturating_sub(8).min(input.len() - 1);
                havoc::change(input, near, materials, spare, random);
            }
        }
        Stretch => edits::stretch(input, at, spare, random),
        Nest => edits::nest(input, at, spare, random),
        Renumber => edits::renumber(input, at, spare, random),
        Cut => edits::cut(input, at, random),
        Graft if random.u8(..4) > 0 => edits::graft(input, at, materials.donor, random),
        Graft => {
            spare.clone_from(input);
            edits::graft(input, at, spare, random);
        }
        Blend => edits::blend(input, at, materials, random),
        Literal => materials.literals.write(input, at, random),
        Keyword => {
            let Some(word) = random.choice(materials.words) else { return };
            let token = token_at(input, at);
            let span = match random.u8(..4) {
                0 => token.start..token.start,
                1 => at..input.len().min(at + word.len()),
                _ => token,
            };
            replace(input, span, word);
        }
    }
}

/// What a harness's `LLVMFuzzerMutate` does. The field may be empty, and comes out with at most
/// `most` bytes. One that has no room to grow is often a number, and mostly keeps its length.
pub fn edit_field(
    field: &mut Vec<u8>,
    most: usize,
    materials: &Materials,
    spare: &mut Vec<u8>,
    random: &mut Rng,
) {
    field.truncate(most);
    match random.usize(..if field.len() < most { 17 } else { 7 }) {
        _ if field.is_empty() => havoc::insert(field, 0, spare, random),
        0..6 => {
            let at = random.usize(..field.len());
            havoc::alter(&mut field[at..], random);
        }
        6..8 => edit_once(Renumber, field, materials, spare, random),
        8..11 => {
            let at = random.usize(..=field.len());
            havoc::insert(field, at, spare, random);
        }
        other => {
            let tactic = [Stretch, Stretch, Nest, Cut, Graft, Keyword][other - 11];
            edit_once(tactic, field, materials, spare, random);
        }
    }
    field.truncate(most);
}

/// The bytes of `child` between what it shares with its parent at the start and at the end.
pub fn difference(parent: &[u8], child: &[u8]) -> Range<usize> {
    let start = parent.iter().zip(child).take_while(|(old, new)| old == new).count();
    let ends = parent[start..].iter().rev().zip(child[start..].iter().rev());
    start..child.len() - ends.take_while(|(old, new)| old == new).count()
}

#[cfg(test)]
mod tests {
    use super::{Rng, *};
    use crate::mutate::Literals;
    use proptest::prelude::*;

    #[test]
    fn a_blend_brings_what_is_new_in_the_donor_to_the_same_place_or_one_like_it() {
        let (literals, mut random) = (&Literals::default(), Rng::with_seed(1));
        let materials =
            Materials { donor: b"a=1;b=new;c=3", novelty: Some(6..9), words: &[], literals };
        let mutants = [(); 300].map(|()| {
            let mut mutant = b"x=100;y=200;z=300".to_vec();
            edit(Blend, &mut mutant, &materials, &mut Vec::new(), &mut random);
            String::from_utf8(mutant).unwrap()
        });
        for wanted in ["x=100;new00;z=300", "x=100;y=200;z=new"] {
            assert!(mutants.iter().any(|mutant| mutant == wanted), "{wanted}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_edit_leaves_some_bytes_and_adds_boundedly_many(
            input in prop::collection::vec(prop::sample::select(&b"ab1 ,\n()[]<>\0\xff"[..]), 1..40),
            seed: u64,
        ) {
            let (mut random, words) = (Rng::with_seed(seed), [b"word"[..].into()]);
            let literals = &Literals::from_iter(["ab", "b1", "a"].map(Vec::from));
            let materials = Materials { donor: b"x = (1, 2)", novelty: (seed % 3 > 0).then_some(seed as usize % 11..10), words: &words, literals };
            for tactic in [Tactic::ALL; 8].concat() {
                let mut mutant = input.clone();
                edit(tactic, &mut mutant, &materials, &mut Vec::new(), &mut random);
                prop_assert!((1..32 << 10).contains(&mutant.len()));
            }
        }

        #[test]
        fn a_field_stays_within_its_room(field: Vec<u8>, most in 0..120usize, seed: u64) {
            let mut random = Rng::with_seed(seed);
            let materials = Materials { donor: b"x", novelty: None, words: &[], literals: &Literals::default() };
            let mutants = [(); 16].map(|()| {
                let mut mutant = field.clone();
                edit_field(&mut mutant, most, &materials, &mut Vec::new(), &mut random);
                mutant
            });
            prop_assert!(mutants.iter().all(|mutant| (most.min(1)..=most).contains(&mutant.len())));
            prop_assert!(most == 0 || mutants.iter().any(|mutant| *mutant != field));
        }

        #[test]
        fn outside_their_difference_a_child_is_its_parent(parent: Vec<u8>, child: Vec<u8>, shared: Vec<u8>) {
            let [parent, child] = [parent, child].map(|own| [&shared[..], &own, &shared].concat());
            let changed = difference(&parent, &child);
            prop_assert!(parent.starts_with(&child[..changed.start]) && parent.ends_with(&child[changed.end..]));
            prop_assert!(changed.len() <= child.len() - shared.len());
        }
    }
}
