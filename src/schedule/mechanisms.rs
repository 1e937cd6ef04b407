//! What Bayzzer adds to the paper's algorithm. Each part can be switched off, to measure it.

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mechanism {
    /// Turns go to new and little-used seeds, and not to each target's fastest
    FreshSeeds,
    /// Time is divided between AFL++, exploration and exploitation by what each has found lately
    Yields,
    /// A seed pays for its mutants' crashes and time-outs, and second runs and slow trimming are rationed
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

/// The parts that mostly work on single sites. They are apart because programs match on [`Mechanism`].
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum SiteMechanism {
    /// Gauges measure how near the likeliest sites come to their bounds; the next three need them
    Headroom,
    /// The closest input to each bound is kept, and mutated
    Closest,
    /// Bytes that move an access are found, and solved for
    Solving,
    /// An access's offset, length or bound is looked for in the input
    Copying,
    /// Triggers are mutated
    Relatives,
    /// Branches that bar the way to likely or flagged sites are solved
    Reaching,
    /// What gauges measure is evidence in the ranking
    GaugeEvidence,
    /// Evidence on a site bears on its value-flow relatives
    Propagation,
    /// A harness's own mutator and cross-over are called
    HarnessMutator,
}

impl SiteMechanism {
    fn bit(self) -> u32 {
        1 << (u32::BITS - 1 - self as u32)
    }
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

    pub(crate) fn forbidding(self, mechanism: SiteMechanism) -> Self {
        Self { off: self.off | mechanism.bit() }
    }

    pub(crate) fn allows(self, mechanism: SiteMechanism) -> bool {
        self.off & mechanism.bit() == 0
    }
}
