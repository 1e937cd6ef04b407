//! What the instances of a campaign share: evidence, inference, the exchange of both through files,
//! and what a resumed instance takes over. [`CampaignView`] reads it all from outside.

mod background;
mod baton;
mod campaigns;
mod cores;
mod exchange;
mod fit;
mod inference;
mod joining;
mod outlook;
mod refinement;
mod resume;
mod siblings;
mod state;
mod view;

pub use campaigns::{Absence, Campaigns};
pub use fit::Fit;
pub use view::{CampaignView, Fate};
pub(crate) use view::{FindingFate, InstanceView};

pub(crate) use background::{Background, Load};
pub(crate) use baton::{Baton, Word};
pub(crate) use cores::{Cores, is_on_fuzzers_core};
pub(crate) use joining::{Arrival, Joined, join};
pub(crate) use outlook::Outlook;
pub(crate) use siblings::SiblingQueues;
pub(crate) use state::{SharedKnowledge, SharedState};
