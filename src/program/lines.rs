//! Which blocks hold the code of each source line.

use super::{BlockId, index_type};
use serde::{Deserialize, Serialize};

index_type!(FileId);

/// One block's share of one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LineCode {
    pub line: u32,
    /// The line on which its function starts in the source, inlined or not; 0 if in another file.
    pub function_start: u32,
    pub block: BlockId,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LineTable {
    /// Sorted by path, and each file's code by line.
    files: Vec<(String, Vec<LineCode>)>,
}

impl LineTable {
    pub fn new<'a>(code: impl IntoIterator<Item = (&'a str, LineCode)>) -> Self {
        let mut files = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (path, line) in code {
            files.entry(path).or_default().push(line);
        }
        files.values_mut().for_each(|code| code.sort_unstable());
        Self { files: files.into_iter().map(|(path, code)| (path.to_owned(), code)).collect() }
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &str)> {
        (0..).map(FileId).zip(self.files.iter().map(|(path, _)| path.as_str()))
    }

    pub fn path(&self, file: FileId) -> &str {
        &self.files[file.index()].0
    }

    /// The shortest end of its path, in whole names, that no other file has.
    pub(crate) fn shortest_name(&self, file: FileId) -> &str {
        let path = self.path(file);
        let is_own = |end: &&str| {
            self.files()
                .all(|(other, path)| other == file || !std::path::Path::new(path).ends_with(end))
        };
        path.rmatch_indices('/').map(|(at, _)| &path[at + 1..]).find(is_own).unwrap_or(path)
    }

    pub fn code(&self, file: FileId) -> &[LineCode] {
        &self.files[file.index()].1
    }

    pub fn code_at(&self, file: FileId, line: u32) -> &[LineCode] {
        let code = self.code(file);
        let rest = &code[code.partition_point(|each| each.line < line)..];
        &rest[..rest.partition_point(|each| each.line == line)]
    }
}
