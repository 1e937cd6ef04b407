//! Gathers a campaign's first inputs, from folders and from a target's `NAME_seed_corpus.zip`.

use crate::{
    error::{Error, IoContext, Result, notify},
    files,
    toolchain::{LARGEST_INPUT, beside},
};
use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

/// What is unpacked from one zip, at the most.
const MAX_ZIP_BYTES: u64 = 4 << 30;

/// The folder for `afl-fuzz -i`: the `only` one if there is no zip, else `folder`, filled afresh.
pub(super) fn gather(
    given: &[PathBuf],
    only: Option<&PathBuf>,
    target: &Path,
    folder: &Path,
) -> Result<PathBuf> {
    let zip = beside(target, "_seed_corpus.zip");
    // A link that leads nowhere is a mistake worth reporting.
    let has_zip = zip.symlink_metadata().is_ok();
    if let (Some(given), false) = (only, has_zip) {
        return std::path::absolute(given).cannot("find", given);
    }
    if folder.exists() {
        fs::remove_dir_all(folder).cannot("remove", folder)?;
    }
    fs::create_dir_all(folder).cannot("create", folder)?;
    given.iter().try_for_each(|given| files::entries(given).map(drop))?;
    for (number, seed) in given.iter().flat_map(|given| files::below(given)).enumerate() {
        fs::copy(&seed, folder.join(format!("given-{number}"))).cannot("copy", &seed)?;
    }
    if has_zip {
        unpack(&zip, folder)?;
    }
    // As in OSS-Fuzz: AFL++ needs one input that runs, even if all others are empty or crash.
    fs::write(folder.join("dummy"), "seed\n").cannot("write to", folder)?;
    Ok(folder.to_owned())
}

/// Files are named by number, so no name in the zip can lead out of the folder.
fn unpack(zip: &Path, folder: &Path) -> Result<()> {
    let damaged = |failure: &dyn std::fmt::Display| {
        Error::new(
            format!("cannot unpack {}: {failure}", zip.display()),
            "make it again with zip, or remove it",
        )
    };
    let mut archive = zip::ZipArchive::new(File::open(zip).cannot("read", zip)?)
        .map_err(|failure| damaged(&failure))?;
    let (mut wanted, mut total, mut too_large) = (Vec::new(), 0, 0);
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(|failure| damaged(&failure))?;
        if entry.size() > LARGEST_INPUT as u64 {
            too_large += 1;
        } else if entry.is_file() && entry.size() > 0 {
            total += entry.size();
            wanted.push(index);
        }
    }
    if total > MAX_ZIP_BYTES {
        return Err(Error::new(
            format!("{} holds more than the limit of 4 GiB", zip.display()),
            "reduce the corpus with afl-cmin",
        ));
    }
    for index in wanted {
        let entry = archive.by_index(index).map_err(|failure| damaged(&failure))?;
        let path = folder.join(format!("zip-{index}"));
        // One byte more reaches the end, where the checksum is tested.
        let limit = entry.size() + 1;
        io::copy(&mut entry.take(limit), &mut File::create(&path).cannot("create", &path)?)
            .map_err(|failure| damaged(&failure))?;
    }
    if too_large > 0 {
        notify(format!(
            "{too_large} seeds in the zip are over AFL++'s limit of 1 MiB, and are left out"
        ));
    }
    Ok(())
}
