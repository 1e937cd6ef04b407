//! Copies inputs to a folder that can be handed on. None that holds a secret goes there.

use super::inputs::Input;
use crate::{
    error::{IoContext, Result},
    files,
    replay::RunRecord,
};
use std::{
    fs,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh64::xxh64;

/// Where the copy is, or else a note of why there is none. `label` starts its name.
pub(super) fn save(
    input: &Input,
    label: &str,
    folder: &Path,
) -> Result<std::result::Result<PathBuf, String>> {
    let (content, runner) = (input.content()?, &input.source.examiner.runner);
    if let Some(refusal) = runner.secrets.refusal(&input.path, &content) {
        return Ok(Err(refusal));
    }
    let path = folder.join(format!("{label}{}", copy_name(&content, &runner.record).display()));
    fs::create_dir_all(folder).cannot("create", folder)?;
    files::write_whole(&path, &content).map(|()| Ok(path))
}

/// The hash of the content. A program may go by the extension.
pub(crate) fn copy_name(content: &[u8], record: &RunRecord) -> PathBuf {
    let extension = Path::new(&record.file_name).extension().unwrap_or_default();
    Path::new(&format!("{:016x}", xxh64(content, 0))).with_extension(extension)
}
