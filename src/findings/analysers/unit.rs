//! One source file, and how it is compiled.

use std::path::PathBuf;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit {
    pub file: PathBuf,
    pub directory: PathBuf,
    /// Each folder with its option, such as `-I`.
    pub includes: Vec<(&'static str, PathBuf)>,
    /// The other options that change what the source means.
    pub options: Vec<String>,
}

impl Unit {
    pub fn clang_options(&self) -> Vec<String> {
        let includes =
            self.includes.iter().map(|(option, folder)| format!("{option}{}", folder.display()));
        // Some warnings about old C are errors by default.
        includes.chain(self.options.iter().cloned()).chain(["-Wno-everything".to_owned()]).collect()
    }
}
