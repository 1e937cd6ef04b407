//! Copies inputs to a folder that can be handed on. None that holds a secret goes there.

use super::{
    Inputs,
    inputs::{Input, Origin},
};
use crate::{
    error::{IoContext, Result, notify, printable},
    files,
};
use std::{
    collections::HashSet,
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
    if let Some(name) = runner.secrets.found_in(&content) {
        let (path, name) = (input.path.display(), name.display());
        return Ok(Err(format!("{path} was not copied, as it holds the value of {name}.")));
    }
    // A program may go by the extension.
    let extension = Path::new(&runner.record.file_name).extension().unwrap_or_default();
    let name = format!("{label}{:016x}", xxh64(&content, 0));
    let path = folder.join(name).with_extension(extension);
    fs::create_dir_all(folder).cannot("create", folder)?;
    files::write_whole(&path, &content).map(|()| Ok(path))
}

impl Inputs {
    /// Those that the fuzzer has not seen to crash or hang, and that are not in the folder `without`.
    pub fn copy_queue(&self, folder: &Path, without: Option<&Path>) -> Result<()> {
        let unwanted = without.into_iter().flat_map(files::below).map(fs::read);
        let unwanted: HashSet<_> = unwanted.flatten().collect();
        fs::create_dir_all(folder).cannot("create", folder)?;
        for input in self.all.iter().filter(|input| input.origin >= Origin::Seed) {
            if !unwanted.contains(&*input.content()?) {
                save(input, "", folder)?.map_err(|note| notify(printable(&note))).ok();
            }
        }
        Ok(())
    }
}
