//! A program's code, for those who may never need its sites. To link its records takes longer than
//! most replays do.

use super::{Binary, Program, link};
use once_cell::sync::Lazy;
use std::sync::Arc;

type Linking = Box<dyn FnOnce() -> Option<Arc<Program>> + Send>;

#[derive(Clone)]
pub struct Code {
    /// These two are as in its provenance.
    pub(crate) lacks_checks: bool,
    pub(crate) has_harness_pointer: bool,
    linked: Arc<Lazy<Option<Arc<Program>>, Linking>>,
}

impl Code {
    pub(crate) fn of(binary: Arc<Binary>) -> Self {
        Self {
            lacks_checks: binary.lacks_checks,
            has_harness_pointer: binary.has_harness_pointer(),
            linked: Arc::new(Lazy::new(Box::new(move || Some(link(&binary).ok()?.program.into())))),
        }
    }

    /// None if its records are damaged.
    pub(crate) fn program(&self) -> Option<&Arc<Program>> {
        Lazy::force(&self.linked).as_ref()
    }
}

impl From<Arc<Program>> for Code {
    fn from(program: Arc<Program>) -> Self {
        Self {
            lacks_checks: program.provenance.lacks_checks,
            has_harness_pointer: program.provenance.has_harness_pointer,
            linked: Arc::new(Lazy::new(Box::new(move || Some(program)))),
        }
    }
}
