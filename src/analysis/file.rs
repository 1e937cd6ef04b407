//! The analysis file.

use super::Analysis;
use crate::{error::Result, findings::Snapshots, program::Provenance, sealed::Format};
use std::path::Path;

const FORMAT: Format = Format {
    name: "analysis",
    magic: *b"BAYZANLS",
    version: 2,
    fix: "delete it, or run `bayzzer analyze` on the program to write it again",
};

impl Analysis {
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.encode(&(self, (&self.program.provenance, &self.placement.snapshots)))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let (mut analysis, addition): (Self, (Provenance, Snapshots)) =
            FORMAT.load_with_addition(path)?;
        (analysis.program.provenance, analysis.placement.snapshots) = addition;
        Ok(analysis)
    }
}
