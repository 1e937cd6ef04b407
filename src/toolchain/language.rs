//! The two languages, and the compilers' names for each.

#[derive(Clone, Copy, Debug)]
pub enum Language {
    C,
    Cxx,
}

impl Language {
    pub fn wrapper(self) -> &'static str {
        match self {
            Self::C => "bayzzer-cc",
            Self::Cxx => "bayzzer-c++",
        }
    }

    pub fn afl_compiler(self) -> &'static str {
        match self {
            Self::C => "afl-clang-fast",
            Self::Cxx => "afl-clang-fast++",
        }
    }

    /// The variable that makes AFL++ run another compiler.
    pub(super) fn afl_override(self) -> &'static str {
        match self {
            Self::C => "AFL_CC",
            Self::Cxx => "AFL_CXX",
        }
    }
}
