//! What became of a finding when it was placed in a program.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Matched,
    /// Its line has no code, so it went to the nearest that has.
    Moved,
    /// Its path fits several files equally well.
    Ambiguous,
    /// No call leads to its code, or the compiler has left that out.
    Unreachable,
    /// The program has no such file, or no code near that line.
    Unmatched,
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
