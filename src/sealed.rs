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
    /// a change must leave them readable, as a new last variant or an addition does.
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
        self.load_with_addition(path).map(|(value, ())| value)
    }

    /// For a pair, of which the first version had only the first part.
    pub fn load_with_addition<T: DeserializeOwned, A: DeserializeOwned + Default>(
        &self,
        path: &Path,
    ) -> Result<(T, A)> {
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
        let read = || match postcard::take_from_bytes(&payload)? {
            (value, []) => Ok((value, A::default())),
            (value, rest) => Ok((value, postcard::from_bytes(rest)?)),
        };
        read().map_err(|failure: postcard::Error| damaged(&failure.to_string()))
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

/// For `serde(with)` on paths, which it otherwise refuses unless they are UTF-8. Postcard writes
/// text and bytes alike, so earlier files still open.
pub mod any_path {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use std::{
        ffi::OsString,
        os::unix::ffi::{OsStrExt, OsStringExt},
        path::PathBuf,
    };

    pub trait Paths {
        type Bytes: Serialize + for<'a> Deserialize<'a>;
        fn to_bytes(&self) -> Self::Bytes;
        fn from_bytes(bytes: Self::Bytes) -> Self;
    }

    impl Paths for PathBuf {
        type Bytes = Vec<u8>;
        fn to_bytes(&self) -> Self::Bytes {
            self.as_os_str().as_bytes().to_vec()
        }
        fn from_bytes(bytes: Self::Bytes) -> Self {
            OsString::from_vec(bytes).into()
        }
    }

    impl Paths for Option<PathBuf> {
        type Bytes = Option<Vec<u8>>;
        fn to_bytes(&self) -> Self::Bytes {
            self.as_ref().map(Paths::to_bytes)
        }
        fn from_bytes(bytes: Self::Bytes) -> Self {
            bytes.map(Paths::from_bytes)
        }
    }

    impl Paths for Vec<PathBuf> {
        type Bytes = Vec<Vec<u8>>;
        fn to_bytes(&self) -> Self::Bytes {
            self.iter().map(Paths::to_bytes).collect()
        }
        fn from_bytes(bytes: Self::Bytes) -> Self {
            bytes.into_iter().map(Paths::from_bytes).collect()
        }
    }

    pub fn serialize<S: Serializer>(paths: &impl Paths, out: S) -> Result<S::Ok, S::Error> {
        paths.to_bytes().serialize(out)
    }

    pub fn deserialize<'a, P: Paths, D: Deserializer<'a>>(input: D) -> Result<P, D::Error> {
        Deserialize::deserialize(input).map(P::from_bytes)
    }
}
