//! A frame of a stack, before it has a name.

/// A module's path may hold any character, so it has an end mark of its own.
pub(super) const FRAME_FORMAT: &str = "<frame %n %o %m />";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address {
    pub module: String,
    pub offset: u64,
}
