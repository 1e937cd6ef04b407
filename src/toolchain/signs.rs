//! What AFL++'s compiler leaves in a program, whether or not it is ours, or has been stripped.

use crate::error::{IoContext, Result};
use regex::bytes::Regex;
use std::{fs, path::Path};

#[derive(Default)]
pub(crate) struct Signs {
    /// Its `main` is AFL++'s driver for libFuzzer harnesses.
    pub has_driver: bool,
    pub is_persistent: bool,
    /// It starts its fork server itself.
    pub is_deferred: bool,
}

impl Signs {
    pub fn of(program: &Path) -> Result<Self> {
        // The brackets keep our own programs from holding the signs.
        const PATTERNS: [&str; 3] = [
            "LLVMFuzzerRun[D]river|run the target function on individua[l]",
            "##SIG_AFL_PERSISTEN[T]##",
            "##SIG_AFL_DEFER_FORKSR[V]##",
        ];
        let bytes = fs::read(program).cannot("read", program)?;
        let [has_driver, is_persistent, is_deferred] =
            PATTERNS.map(|sign| Regex::new(sign).expect("they are constants").is_match(&bytes));
        Ok(Self { has_driver, is_persistent, is_deferred })
    }
}
