//! What the compiler leaves in a program, whether or not it is ours, or has been stripped.

use crate::error::{IoContext, Result};
use regex::bytes::Regex;
use std::{fs, path::Path};

#[derive(Clone, Copy)]
pub(crate) enum Sign {
    /// Its `main` is AFL++'s driver for libFuzzer harnesses.
    Driver,
    Persistent,
    /// It starts its fork server itself.
    Deferred,
}

impl Sign {
    pub fn is_in(self, program: &Path) -> Result<bool> {
        // The brackets keep our own programs from holding the signs.
        let pattern = match self {
            Self::Driver => "LLVMFuzzerRun[D]river|run the target function on individua[l]",
            Self::Persistent => "##SIG_AFL_PERSISTEN[T]##",
            Self::Deferred => "##SIG_AFL_DEFER_FORKSR[V]##",
        };
        let bytes = fs::read(program).cannot("read", program)?;
        Ok(Regex::new(pattern).expect("it is a constant").is_match(&bytes))
    }
}
