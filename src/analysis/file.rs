//! The analysis file: a magic word, a version, a checksum, then the analysis in Postcard.

use super::Analysis;
use crate::error::{Error, IoContext, Result};
use std::{fs::File, io::Read, path::Path};
use xxhash_rust::xxh64::xxh64;

const MAGIC: u64 = u64::from_le_bytes(*b"BAYZANLS");
/// Raise with any change to what [`Analysis`] holds, and keep reading the earlier versions.
const VERSION: u64 = 1;

impl Analysis {
    pub fn to_bytes(&self) -> Vec<u8> {
        let payload =
            postcard::to_stdvec(self).expect("an analysis holds only lists of known length");
        let header = [MAGIC, VERSION, xxh64(&payload, 0)].map(u64::to_le_bytes);
        [header.as_flattened(), &payload].concat()
    }

    pub fn load(path: &Path) -> Result<Self> {
        let damaged = |detail: &str| {
            Error::new(
                format!("the analysis file {} is damaged: {detail}", path.display()),
                "delete it, or run `bayzzer analyze` on the program to write it again",
            )
        };
        let mut file = File::open(path).cannot("read", path)?;
        let mut header = [[0; 8]; 3];
        file.read_exact(header.as_flattened_mut()).map_err(|_| damaged("it is too short"))?;
        let [magic, version, checksum] = header.map(u64::from_le_bytes);
        if magic != MAGIC {
            return Err(damaged("it does not start like one"));
        }
        if version != VERSION {
            return Err(Error::new(
                format!(
                    "the analysis file {} is damaged, or from a newer Bayzzer: its version is {version}",
                    path.display()
                ),
                "upgrade Bayzzer, or run `bayzzer analyze` on the program to write it again",
            ));
        }
        let mut payload = Vec::new();
        file.read_to_end(&mut payload).cannot("read", path)?;
        if xxh64(&payload, 0) != checksum {
            return Err(damaged("its checksum is wrong"));
        }
        postcard::from_bytes(&payload).map_err(|failure| damaged(&failure.to_string()))
    }
}
