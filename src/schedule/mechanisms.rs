//! What Bayzzer adds to the paper's algorithm. Each part can be switched off, to measure it.

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mechanism {
    /// Turns go to new and little-used seeds, and not to each target's fastest
    FreshSeeds,
    /// Time is divided between AFL++, exploration and exploitation by what each has found lately
    Yields,
    /// A seed pays for its mutants' crashes and time-outs, and second runs of those are rationed
    Charges,
    /// A crash at a triggered site skips ASan's report
    CheapRepeats,
    /// The rules have fitted probabilities
    Calibration,
    /// Failure counts by the executions behind it
    SoftFailure,
    /// Mutations of our own take turns with AFL++'s havoc
    Tactics,
    /// They go to the bytes that made their seed new
    Focus,
    /// Their counts of copies gather at powers of two
    Boundaries,
    /// A fast seed is worth more
    Brevity,
}

/// All are on by default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mechanisms {
    off: u32,
}

impl Mechanisms {
    pub const NONE: Self = Self { off: !0 };

    #[must_use]
    pub fn without(self, mechanism: Mechanism) -> Self {
        Self { off: self.off | 1 << mechanism as u32 }
    }

    pub fn has(self, mechanism: Mechanism) -> bool {
        self.off >> mechanism as u32 & 1 == 0
    }
}
