//! Status, rankings and set-up checks, as people and scripts read them.

mod doctor;
mod ranking;
mod status;
mod trial;

pub use doctor::Diagnosis;
pub use ranking::{RankedSites, Subject};
pub use status::Status;
