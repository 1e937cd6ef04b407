//! Items that have been renamed or moved, under the paths that they were released with. Each
//! module here is re-exported by the one of the same name.

pub(crate) mod schedule {
    #[deprecated(note = "use `schedule::ProgramView`")]
    pub use crate::schedule::ProgramView as Terrain;
    #[deprecated(note = "use `schedule::SiteEvent`")]
    pub use crate::schedule::SiteEvent as Lesson;
}

pub(crate) mod store {
    #[deprecated(note = "use `store::YieldBreakdown`")]
    pub use crate::store::YieldBreakdown as Harvests;
    #[deprecated(note = "use `store::YieldStats`")]
    pub use crate::store::YieldStats as Harvest;
}

pub(crate) mod report {
    #[deprecated(note = "moved to `campaign`")]
    pub use crate::campaign::{CampaignView, Fate, FindingFate, Fit, InstanceView};
    #[deprecated(note = "moved to `doctor`")]
    pub use crate::doctor::Diagnosis;

    #[deprecated(note = "moved to `triage`")]
    pub mod crashes {
        pub use crate::triage::{
            BinaryState, Checkout, Crashes, DEFAULT_TIMEOUT_SECONDS, Fault, Frame, Identity,
            KnownFaults, Place, Reason, SetAside,
        };
    }
}
