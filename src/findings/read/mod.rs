//! Reads findings from files and folders.

use super::Findings;
use crate::error::Result;
use std::path::{Path, PathBuf};

pub fn read(_paths: &[PathBuf]) -> Result<Findings> {
    todo!()
}

pub fn changed_since(_revision: &str, _repository: &Path) -> Result<Findings> {
    todo!()
}
