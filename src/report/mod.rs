//! Status, rankings, explanations, crashes and set-up checks, as people and scripts read them.

mod campaign;
pub mod crashes;
mod doctor;
mod explain;
mod fit;
mod harvest;
pub mod html;
mod ranking;
pub mod sarif;
mod status;
mod trial;
pub mod watch;

pub use campaign::{CampaignView, Fate, FindingFate, InstanceView};
pub use doctor::Diagnosis;
pub use explain::Explanation;
pub use fit::Fit;
pub use ranking::{RankedSites, Subject};
pub use status::Status;
