//! The analysers that can be run.

use super::{clang, codeql, cppcheck, flawfinder, infer, job::Analyser, semgrep};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Tool {
    Clang,
    Codeql,
    Cppcheck,
    Flawfinder,
    Infer,
    Semgrep,
}

impl Tool {
    pub(super) fn all() -> &'static [Self] {
        clap::ValueEnum::value_variants()
    }

    pub(super) fn analyser(self) -> &'static Analyser {
        match self {
            Self::Clang => &clang::ANALYSER,
            Self::Codeql => &codeql::ANALYSER,
            Self::Cppcheck => &cppcheck::ANALYSER,
            Self::Flawfinder => &flawfinder::ANALYSER,
            Self::Infer => &infer::ANALYSER,
            Self::Semgrep => &semgrep::ANALYSER,
        }
    }
}
