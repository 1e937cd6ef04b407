//! finding_files
