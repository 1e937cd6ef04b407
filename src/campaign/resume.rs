//! Takes over what an instance learnt in its earlier runs.

use crate::{
    analysis::Analysis,
    error::{IoContext, Result, notify},
    files,
    store::{CarriedOver, EvidenceFile, InstanceFolder, Record},
};
use std::collections::HashMap;
use xxhash_rust::xxh64::xxh64;

pub(super) struct Inheritance {
    /// The instance's file, as it must now be for this build.
    pub file: EvidenceFile,
    /// By slot of the board.
    pub records: Vec<Record>,
    /// Set if the program has been rebuilt.
    pub carried_over: Option<CarriedOver>,
}

impl Inheritance {
    /// `keys` are those of the analysis.
    pub fn take(folder: &InstanceFolder, analysis: &Analysis, keys: &[u64]) -> Result<Self> {
        let (binary, site_count) = (analysis.fingerprint, analysis.program.site_count());
        folder.check_versions()?;
        let earlier = folder.evidence().unwrap_or_else(|error| {
            notify(format!("{}; only this instance's triggers are kept", error.cause));
            None
        });
        let fresh =
            || EvidenceFile { origin: fastrand::u64(..), binary, ..EvidenceFile::default() };
        let mut file = earlier.unwrap_or_else(fresh).with_keys_of(analysis);
        let is_rebuilt = file.binary != binary;
        let by_key: HashMap<u64, Record> = file.records.iter().copied().collect();
        let mut records: Vec<_> =
            keys.iter().map(|key| by_key.get(key).copied().unwrap_or_default()).collect();

        let mut carried_over = None;
        if is_rebuilt {
            // The fault may be fixed. Its input is replayed, and that decides.
            records.iter_mut().for_each(|record| record.triggered = false);
            // A flagged line must run in this build to count as exercised.
            records[site_count..].fill(Record::default());
            let kept = records[..site_count].iter().filter(|record| record.reached).count();
            let earlier = by_key.keys().filter(|&&key| Analysis::is_key_of_site(key)).count();
            let count = CarriedOver { kept, dropped: earlier.saturating_sub(kept) };
            notify(count);
            carried_over = Some(count);
            let known = keys.iter().copied().zip(records.iter().copied());
            file.records = known.filter(|(_, record)| record.reached).collect();
            file.binary = binary;
        }
        // Until it is written again, the file is news to whichever board this instance joins.
        file.board.clear();
        folder.save_evidence(&file)?;
        Ok(Self { file, records, carried_over })
    }
}

/// So that the campaign outlives the binary. Returns the copy's checksum.
pub(super) fn keep_copy(analysis: &Analysis, folder: &InstanceFolder) -> Result<u64> {
    let (path, bytes) = (folder.analysis_path(), analysis.to_bytes());
    files::replace(&path, &bytes).cannot("write", &path)?;
    Ok(xxh64(&bytes, 0))
}
