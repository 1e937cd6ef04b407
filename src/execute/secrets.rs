//! The program inherits the environment, and may compare its input with a token from there. The
//! solvers would copy that into the queue, which gets cached and shared, so they are not shown it.

use crate::program::Operands;
use rustc_hash::FxHashSet;
use std::{env, os::unix::ffi::OsStringExt};

/// A shorter value may well be one of the program's own words.
const START: usize = 8;

/// How each value starts.
#[derive(Clone)]
pub(super) struct Secrets(FxHashSet<[u8; START]>);

impl Secrets {
    pub fn of_environment() -> Self {
        let listed = env::var("AFL_TARGET_ENV").ok().and_then(|list| shlex::split(&list));
        let listed = listed.into_iter().flatten();
        let listed = listed.filter_map(|pair| Some(pair.split_once('=')?.1.as_bytes().to_vec()));
        let values = env::vars_os().map(|(_, value)| value.into_vec()).chain(listed);
        Self(values.filter_map(|value| value.first_chunk().copied()).collect())
    }

    pub fn are_in(&self, operands: &Operands) -> bool {
        let has_one = |bytes: &[u8]| bytes.windows(START).any(|part| self.0.contains(part));
        match operands {
            Operands::Bytes { left, right, .. } => has_one(left) || has_one(right),
            Operands::Numbers(numbers) => [numbers.left, numbers.right]
                .iter()
                .any(|word| has_one(&word.to_le_bytes()) || has_one(&word.to_be_bytes())),
        }
    }
}
