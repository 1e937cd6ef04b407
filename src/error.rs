//! Errors that name their cause and their fix.

use std::{fmt::Display, io, path::Path};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}\n  fix: {fix}")]
pub struct Error {
    pub cause: String,
    pub fix: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(cause: impl Display, fix: impl Display) -> Self {
        Self { cause: printable(&cause.to_string()), fix: printable(&fix.to_string()) }
    }
}

/// Escapes control characters, so that users' text cannot command a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Prints a line on stderr. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn notify(message: impl Display) {
    use io::Write;
    let _ = writeln!(io::stderr(), "bayzzer: {message}");
}

pub trait IoContext<T> {
    /// Turns an I/O failure into "cannot `action` `path`", with a fix that suits it.
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        use io::ErrorKind::*;
        self.map_err(|failure| {
            let fix = match failure.kind() {
                PermissionDenied | ReadOnlyFilesystem => {
                    "check its permissions, or choose another place"
                }
                StorageFull | QuotaExceeded => "free some disk space",
                _ => "check the path",
            };
            Error::new(format!("cannot {action} {}: {failure}", path.display()), fix)
        })
    }
}
