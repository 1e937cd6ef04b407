//! File access that several modules share.

use crate::error::{Error, IoContext, Result};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::SystemTime,
};
use tempfile::NamedTempFile;

const DRAFT_PREFIX: &str = ".bayzzer-draft";
/// The largest facts or evidence file that is read.
const MAX_TABLE_BYTES: u64 = 1 << 30;

/// Replaces a file in one step: a reader, or a kill, sees the old content or the new.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<File> {
    Ok(draft(folder_of(path), content)?.persist(path)?)
}

/// As [`replace`], for a file that a user names. It may be a link or a device, and keeps its mode.
pub fn write_whole(path: &Path, content: &[u8]) -> Result<()> {
    let write = || match path.metadata() {
        // Such as /dev/stdout, even where that leads to a file.
        Ok(old) if !old.is_file() || path.starts_with("/dev") && path.is_symlink() => {
            fs::write(path, content)
        }
        Ok(old) => replace(&path.canonicalize()?, content)?.set_permissions(old.permissions()),
        Err(_) => replace(path, content).map(drop),
    };
    write().cannot("write", path)
}

/// As [`replace`], and also across a power cut.
pub fn replace_durably(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = draft(folder_of(path), content)?;
    draft.as_file().sync_data()?;
    Ok(draft.persist(path).map(drop)?)
}

/// As [`replace`], for a file in a folder where a killed writer must leave nothing. `drafts` is on
/// the same file system.
pub(crate) fn replace_from(drafts: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    Ok(draft(drafts, content)?.persist(path).map(drop)?)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

fn draft(folder: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    // Opened and written by hand, since the crate would put the draft's random name into errors.
    let create = |name: &Path| {
        File::options().read(true).write(true).create_new(true).mode(0o644).open(name)
    };
    let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(folder, create)?;
    draft.as_file_mut().write_all(content)?;
    Ok(draft)
}

/// Removes what a killed writer left. Nothing may be writing to the folder.
pub fn remove_drafts(folder: &Path) {
    for path in entries(folder).unwrap_or_default() {
        if path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
        {
            let _ = fs::remove_file(path);
        }
    }
}

/// The entries of a folder, sorted.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        .cannot("list", folder)?;
    paths.sort();
    Ok(paths)
}

/// The files in and below a folder, in order. Hidden ones, and those that cannot be read, are
/// passed over.
pub fn below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown);
    entries.flatten().map(walkdir::DirEntry::into_path).filter(|path| path.is_file())
}

pub(crate) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

/// At most the first `most` bytes of a file.
pub(crate) fn read_start(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let length = file.metadata()?.len() as usize;
    start_of(file, length, most)
}

/// Likewise, of an open file that is probably of that `length`.
pub(crate) fn start_of(file: File, length: usize, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(most.min(length));
    file.take(most as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Users' text as UTF-8, without a byte-order mark. Only such a mark tells of another encoding.
pub(crate) fn decoded<Bytes: Read>(bytes: Bytes) -> DecodeReaderBytes<Bytes, Vec<u8>> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// As [`decoded`], with a mark for each byte that is no character.
pub(crate) fn text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// A text file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let file = File::open(path).cannot("read", path)?;
    let size = file.metadata().cannot("read", path)?.len();
    let mut bytes = Vec::new();
    if size <= limit {
        // A pipe has no size, so the reading is limited too.
        decoded(file).take(limit + 1).read_to_end(&mut bytes).cannot("read", path)?;
    }
    if size.max(bytes.len() as u64) > limit {
        return Err(Error::new(
            format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20),
            "check that it is the right file",
        ));
    }
    String::from_utf8(bytes).map_err(|failure| {
        let valid = &failure.as_bytes()[..failure.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        Error::new(
            format!("{}:{line}: the text is not UTF-8", path.display()),
            "save the file as UTF-8",
        )
    })
}

/// A text's lines, without line ends or trailing space.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    text.split(ending).map(str::trim_end)
}

/// A file of tab-separated symbols.
pub struct Table {
    path: PathBuf,
    text: String,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::of(path, read_text(path, MAX_TABLE_BYTES)?))
    }

    pub fn of(path: &Path, text: String) -> Self {
        Self { path: path.to_owned(), text }
    }

    /// Each line that is not blank, with its number. `columns` names them for error messages.
    pub fn rows<const N: usize>(
        &self,
        columns: [&str; N],
    ) -> impl Iterator<Item = Result<(usize, [&str; N])>> {
        let lines = (1..).zip(lines(&self.text));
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

/// The time of day as our files note it: in milliseconds since the epoch.
pub fn milliseconds_now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

/// Debug information and JSON hold a path as text, with a mark for each byte that is not UTF-8.
/// This finds the file that such a text names.
pub(crate) fn real_name(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path {
        let reads_alike = |entry: &PathBuf| {
            entry.file_name().is_some_and(|name| *name.to_string_lossy() == *part)
        };
        let has_mark = part.to_str().is_some_and(|text| text.contains(char::REPLACEMENT_CHARACTER));
        let found = has_mark.then(|| entries(&real.join(".")).ok()?.into_iter().find(reads_alike));
        real.push(found.flatten().as_deref().and_then(Path::file_name).unwrap_or(part));
    }
    real
}

pub fn is_same_file(left: &Path, right: &Path) -> bool {
    matches!((left.canonicalize(), right.canonicalize()), (Ok(left), Ok(right)) if left == right)
}

/// The last part of a path from the debug information.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
