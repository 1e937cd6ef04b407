//! File access that several modules share.

use crate::error::{Error, IoContext, Result};
use std::{
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

/// The largest facts or evidence file that is read.
pub const MAX_TABLE_BYTES: u64 = 1 << 30;

/// Replaces a file in one step: a reader, or a kill, sees the old content or the new.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<File> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    draft.write_all(content)?;
    Ok(draft.persist(path)?)
}

/// The entries of a folder, sorted.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        .cannot("list", folder)?;
    paths.sort();
    Ok(paths)
}

/// A file of tab-separated symbols.
pub struct Table {
    path: PathBuf,
    text: String,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).cannot("read", path)?;
        let size = file.metadata().cannot("read", path)?.len();
        let mut bytes = Vec::new();
        if size <= MAX_TABLE_BYTES {
            // A pipe has no size, so the reading is limited too.
            file.take(MAX_TABLE_BYTES + 1).read_to_end(&mut bytes).cannot("read", path)?;
        }
        if size.max(bytes.len() as u64) > MAX_TABLE_BYTES {
            return Err(Error::new(
                format!("{} is larger than the limit of 1 GiB", path.display()),
                "check that it is the right file",
            ));
        }
        let mut table = Self { path: path.to_owned(), text: String::new() };
        table.text = String::from_utf8(bytes).map_err(|failure| {
            let valid = &failure.as_bytes()[..failure.utf8_error().valid_up_to()];
            let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
            table.error(line, "the text is not UTF-8", "save the file as UTF-8")
        })?;
        Ok(table)
    }

    /// Each line that is not blank, with its number. `columns` names them for error messages.
    pub fn rows<const N: usize>(
        &self,
        columns: [&str; N],
    ) -> impl Iterator<Item = Result<(usize, [&str; N])>> {
        let text = self.text.trim_start_matches('\u{feff}');
        let ending = if text.contains('\n') { '\n' } else { '\r' };
        let lines = (1..).zip(text.split(ending).map(str::trim_end));
        lines.filter(|(_, line)| !line.is_empty()).map(move |(number, line)| {
            let mut fields = line.split('\t').map(str::trim);
            let row: [&str; N] = std::array::from_fn(|_| fields.next().unwrap_or_default());
            if row.contains(&"") || fields.next().is_some() {
                let start: String = line.chars().take(80).collect();
                return Err(self.error(
                    number,
                    format!("expected {N} field(s) separated by tabs, found \"{start}\""),
                    format!("write each line as {}", columns.join("<TAB>")),
                ));
            }
            Ok((number, row))
        })
    }

    pub fn error(&self, line: usize, cause: impl AsRef<str>, fix: impl AsRef<str>) -> Error {
        Error::new(format!("{}:{line}: {}", self.path.display(), cause.as_ref()), fix.as_ref())
    }
}
