//! What a report stores of a fault, so that a later one can know it again.

use serde::{Deserialize, Serialize};

/// The names are the keys of SARIF's `partialFingerprints`. A step is a frame as three hashes with
/// dots between: of its function, its line's number, and its statement.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    #[serde(flatten)]
    pub(super) former: FormerIdentity,
    /// Steps, with spaces between; a hang or a recursion may be caught at any. The first hash of
    /// each has the kind too. None in a report of an earlier release.
    #[serde(rename = "bayzzerPlace/v3", skip_serializing_if = "Option::is_none")]
    pub(super) places: Option<String>,
    /// The fault's own steps, its harness's, and a hash of that one's name, with bars between.
    #[serde(rename = "bayzzerStack/v3", skip_serializing_if = "Option::is_none")]
    pub(super) stack: Option<String>,
}

/// The names are the keys of SARIF's `partialFingerprints`. Version 1 is of the stack as the
/// sanitizer printed it. It is compared with reports that have no other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct FormerIdentity {
    /// The kind, the function and the file's name.
    #[serde(rename = "bayzzerPlace/v1")]
    pub(super) raw_place: String,
    /// The functions and files of the top frames, if they have names.
    #[serde(rename = "bayzzerStack/v1", skip_serializing_if = "Option::is_none")]
    pub(super) raw_stack: Option<String>,
    /// The text of the line, if the source is at hand. It tells two faults in a function apart.
    #[serde(rename = "bayzzerStatement/v1", skip_serializing_if = "Option::is_none")]
    pub(super) raw_statement: Option<String>,
    /// For stack exhaustion, one for each function of the recursion, with spaces between.
    #[serde(rename = "bayzzerPlace/v2", skip_serializing_if = "Option::is_none")]
    pub(super) places: Option<String>,
    #[serde(rename = "bayzzerStack/v2", skip_serializing_if = "Option::is_none")]
    pub(super) stack: Option<String>,
    #[serde(rename = "bayzzerStatement/v2", skip_serializing_if = "Option::is_none")]
    pub(super) statement: Option<String>,
}
