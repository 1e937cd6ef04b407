//! What an edit may use beside its input.

use super::Literals;
use std::{ops::Range, rc::Rc};

pub struct Materials<'a> {
    /// Another seed. Neither it nor a word is empty.
    pub donor: &'a [u8],
    /// The part of it that made it new, if that is known.
    pub novelty: Option<Range<usize>>,
    pub words: &'a [Rc<[u8]>],
    pub literals: &'a Literals,
}
