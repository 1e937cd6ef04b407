//! What an edit may use beside its input.

use super::Literals;
use std::rc::Rc;

pub struct Materials<'a> {
    /// Another seed. Neither it nor a word is empty.
    pub donor: &'a [u8],
    pub words: &'a [Rc<[u8]>],
    pub literals: &'a Literals,
}
