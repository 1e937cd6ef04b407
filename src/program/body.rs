//! The code of each unit, before it is joined.

use super::{
    FunctionId, SiteName, Unit,
    description::{self, Description},
};

/// One unit's copy of a function. C++ inline functions have many.
pub(super) struct Body<'a> {
    pub unit: &'a Unit,
    pub text: &'a Description,
    pub function: &'a description::Function,
    pub id: FunctionId,
    /// The sites whose code is in the binary.
    pub sites: Vec<(&'a description::Site, SiteName)>,
}

pub(super) type Described<'a> = (&'a Unit, Description);
