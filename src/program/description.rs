//! The JSON that `llvm-pass/pass/describe.cpp` writes for each unit.

use serde::Deserialize;
use std::ops::Index;

/// An index into [`Description::strings`].
#[derive(Clone, Copy, Deserialize)]
pub struct Text(usize);

#[derive(Deserialize)]
pub struct Description {
    pub source: Text,
    pub probe_count: usize,
    pub branch_count: usize,
    /// And destructors.
    #[serde(default)]
    pub constructors: Vec<Text>,
    #[serde(default)]
    pub address_taken: Vec<Text>,
    pub functions: Vec<Function>,
    pub aliases: Vec<Alias>,
    /// Of the files that it was compiled from. Earlier releases wrote none.
    #[serde(default)]
    pub hashes: Vec<(Text, u64)>,
    strings: Vec<String>,
}

impl Index<Text> for Description {
    type Output = str;

    fn index(&self, text: Text) -> &str {
        &self.strings[text.0]
    }
}

#[derive(Deserialize)]
pub struct Alias {
    pub name: Text,
    pub target: Text,
}

#[derive(Deserialize)]
pub struct Function {
    pub name: Text,
    pub signature: Text,
    /// Static, so that its name means nothing outside the unit.
    pub local: bool,
    /// Every block, in the bitcode's order; the first is the entry.
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    pub probe: Option<usize>,
    pub branch: Option<usize>,
    /// File, line, and the line on which its function starts.
    pub lines: Vec<(Text, u32, u32)>,
    /// For a branch, the true side is first.
    pub next: Vec<u32>,
    pub calls: Vec<Text>,
    /// The signatures of its indirect calls.
    pub indirect: Vec<Text>,
}

#[derive(Deserialize)]
pub struct Site {
    /// A hash of its place in the function.
    pub position: u64,
    /// A hash of its expression.
    pub shape: u32,
    pub access: u32,
    pub block: usize,
    pub kind: Text,
    pub function: Text,
    pub file: Text,
    pub line: u32,
}
