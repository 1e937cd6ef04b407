//! The analysis file.

use super::Analysis;
use crate::{error::Result, sealed::Format};
use std::path::Path;

const FORMAT: Format = Format {
    name: "analysis",
    magic: *b"BAYZANLS",
    version: 1,
    fix: "delete it, or run `bayzzer analyze` on the program to write it again",
};

impl Analysis {
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.encode(self)
    }

    pub fn load(path: &Path) -> Result<Self> {
        FORMAT.load(path)
    }
}
