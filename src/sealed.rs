//! Our binary files: a magic word, a version, a checksum, then a value in Postcard.

use crate::error::{Error, IoContext, Result};
use serde::{Serialize, de::DeserializeOwned};
use std::{fs::File, io::Read, path::Path};
use xxhash_rust::xxh64::xxh64;

pub struct Format {
    /// What users call such a file.
    pub name: &'static str,
    pub magic: [u8; 8],
    /// Raise with any change to what the file holds. Earlier versions are read as the same type, so
    /// a change must leave them readable, as a new last variant does.
    pub version: u64,
    /// What to do with a damaged one.
    pub fix: &'static str,
}

impl Format {
    pub fn encode(&self, value: &impl Serialize) -> Vec<u8> {
        let payload = postcard::to_stdvec(value).expect("we store only lists of known length");
        let header = [self.magic, self.version.to_le_bytes(), xxh64(&payload, 0).to_le_bytes()];
        [header.as_flattened(), &payload].concat()
    }

    pub fn load<T: DeserializeOwned>(&self, path: &Path) -> Result<T> {
        let subject = format!("the {} file {}", self.name, path.display());
        let damaged =
            |detail: &str| Error::new(format!("{subject} is damaged: {detail}"), self.fix);
        let mut file = File::open(path).cannot("read", path)?;
        let mut header = [[0; 8]; 3];
        file.read_exact(header.as_flattened_mut()).map_err(|_| damaged("it is too short"))?;
        if header[0] != self.magic {
            return Err(damaged("it does not start like one"));
        }
        let [_, version, checksum] = header.map(u64::from_le_bytes);
        if !(1..=self.version).contains(&version) {
            return Err(Error::new(
                format!("{subject} is damaged, or from a newer Bayzzer: its version is {version}"),
                format!("upgrade Bayzzer; or {}", self.fix),
            ));
        }
        let mut payload = Vec::new();
        file.read_to_end(&mut payload).cannot("read", path)?;
        if xxh64(&payload, 0) != checksum {
            return Err(damaged("its checksum is wrong"));
        }
        postcard::from_bytes(&payload).map_err(|failure| damaged(&failure.to_string()))
    }

    /// Whether a file is whole, and of a later version, which must then not be overwritten.
    pub fn is_newer(&self, path: &Path) -> bool {
        let bytes = std::fs::read(path).unwrap_or_default();
        let ([magic, version, checksum, ..], _) = bytes.as_chunks::<8>() else { return false };
        *magic == self.magic
            && u64::from_le_bytes(*version) > self.version
            && u64::from_le_bytes(*checksum) == xxh64(&bytes[24..], 0)
    }
}
