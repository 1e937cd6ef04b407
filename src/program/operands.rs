//! What a branch compared, and how far that is from deciding otherwise.

use super::{BlockId, BranchId};
use crate::layout::OPERAND_SIZE;
use serde::{Deserialize, Serialize};
use std::ops::Deref;

/// From a block that has run to one that has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Way {
    pub from: BlockId,
    pub to: BlockId,
}

/// One way out of a branch or switch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exit {
    pub way: Way,
    pub branch: BranchId,
    /// Among the block's successors: a branch's true side is first, and a switch's default.
    pub number: u32,
}

/// Of the left operand to the right. The condition may be the opposite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Equal,
    Less,
    Greater,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Numbers {
    pub left: u64,
    pub right: u64,
    /// From 1 to 64.
    pub bits: u32,
    pub relation: Relation,
    pub is_signed: bool,
    pub is_right_constant: bool,
}

/// The start of a string or buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Excerpt {
    bytes: [u8; OPERAND_SIZE],
    length: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operands {
    Numbers(Numbers),
    Bytes { left: Excerpt, right: Excerpt, are_strings: bool },
}

/// A condition with "and" or "or" is logged as its parts, and then its end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Whole,
    /// A switch's value and the wanted case. It holds if the wanted way was taken.
    Case,
    Part,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Logged {
    pub branch: BranchId,
    pub role: Role,
    pub holds: bool,
    /// In the source; 0 if it is not known.
    pub line: u32,
    pub operands: Operands,
}

impl Excerpt {
    pub fn of(source: &[u8]) -> Self {
        let (mut bytes, length) = ([0; OPERAND_SIZE], source.len().min(OPERAND_SIZE));
        bytes[..length].copy_from_slice(&source[..length]);
        Self { bytes, length }
    }
}

impl Deref for Excerpt {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl Numbers {
    pub fn signed(self, word: u64) -> i128 {
        ((word << (64 - self.bits)) as i64 >> (64 - self.bits)).into()
    }

    pub fn unsigned(self, word: u64) -> i128 {
        (word << (64 - self.bits) >> (64 - self.bits)).into()
    }

    fn value(self, word: u64) -> i128 {
        if self.is_signed { self.signed(word) } else { self.unsigned(word) }
    }

    /// The least change of the left operand that makes the comparison come out the other way.
    pub fn step(self) -> i128 {
        let (left, right) = (self.value(self.left), self.value(self.right));
        // Compilers test a range by subtracting its start, so what is below it wraps round.
        let or_round = |down: i128| match (1 << self.bits) - left {
            up if !self.is_signed && up < -down => up,
            _ => down,
        };
        match self.relation {
            Relation::Equal if left == right => 1,
            Relation::Equal => self.signed(self.right.wrapping_sub(self.left)),
            Relation::Less if left < right => right - left,
            Relation::Less => or_round(right - 1 - left),
            Relation::Greater if left > right => or_round(right - left),
            Relation::Greater => right + 1 - left,
        }
    }
}

impl Operands {
    /// 0 if the least change would make the comparison come out the other way.
    pub fn room(&self) -> u64 {
        let distance = match self {
            Self::Numbers(numbers) => numbers.step().unsigned_abs(),
            Self::Bytes { left, right, .. } => {
                let pairs = left.bytes.iter().zip(right.bytes);
                pairs.map(|(left, right)| u128::from(left.abs_diff(right))).sum()
            }
        };
        distance.saturating_sub(1) as u64
    }

    /// The bits in which two numbers differ, if they are to be equal.
    pub fn unequal_bits(&self) -> Option<u64> {
        let &Self::Numbers(numbers @ Numbers { relation: Relation::Equal, .. }) = self else {
            return None;
        };
        Some(numbers.unsigned(numbers.left ^ numbers.right) as u64).filter(|&bits| bits != 0)
    }

    /// Both, as C would write them. None for a mere truth value.
    pub fn written(&self) -> Option<[String; 2]> {
        match *self {
            Self::Numbers(Numbers { bits: 1, .. }) => None,
            Self::Numbers(numbers) => {
                Some([numbers.left, numbers.right].map(|word| match numbers.value(word) {
                    large @ 0x1_0000.. => format!("{large:#x}"),
                    small => small.to_string(),
                }))
            }
            Self::Bytes { left, right, .. } => {
                Some([left, right].map(|bytes| format!("\"{}\"", bytes.escape_ascii())))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn holds(numbers: Numbers) -> bool {
        let (left, right) = (numbers.value(numbers.left), numbers.value(numbers.right));
        match numbers.relation {
            Relation::Equal => left == right,
            Relation::Less => left < right,
            Relation::Greater => left > right,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_step_turns_a_comparison_and_a_shorter_one_does_not(
            left: u64,
            right in 1..100u64,
            bits in 8..=64u32,
            relation in prop::sample::select(&[Relation::Equal, Relation::Less, Relation::Greater][..]),
            is_signed: bool,
        ) {
            let numbers = Numbers { left, right, bits, relation, is_signed, is_right_constant: true };
            let after = |step: i128| holds(Numbers { left: left.wrapping_add(step as u64), ..numbers });
            let step = numbers.step();
            prop_assert_ne!(after(step), holds(numbers));
            prop_assert_eq!(after(step - step.signum()), holds(numbers));
        }
    }
}
