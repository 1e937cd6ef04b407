//! What the fuzzer has spent on a site in vain, and how much that counts against it.

/// So many executions are no evidence yet.
const FEW_EXECUTIONS: u64 = 256;
/// A faulty site survives each doubling of its executions with this probability. Faults are of
/// every difficulty, so survival falls as a power of the executions and not exponentially.
const SURVIVAL: f64 = 0.7;
/// A finding keeps its whole weight for so many executions that reach it.
const BEFORE_FADING: u64 = 1 << 18;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Effort {
    /// How often its budget was spent.
    pub attempts: u32,
    /// An estimate of the executions that reached it.
    pub executions: u64,
}

impl Effort {
    /// As the attempts: nothing is left of a finding.
    pub(crate) const ENDLESS: u32 = u32::MAX;

    /// How far a finding has faded: by one for each budget, but only as the executions double.
    pub(crate) fn failures(self) -> u32 {
        match self.attempts {
            Self::ENDLESS => Self::ENDLESS,
            attempts => attempts.min((1 + self.executions / BEFORE_FADING).ilog2()),
        }
    }

    /// How likely a faulty site is to survive it. It moves in steps, which keeps most of the
    /// network still from round to round.
    pub fn likelihood(self) -> f64 {
        SURVIVAL.powi((1 + self.executions / FEW_EXECUTIONS).ilog2() as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_fades_only_with_budgets_whose_executions_reached_it() {
        let failures = |attempts, executions| Effort { attempts, executions }.failures();
        assert_eq!([failures(50, 1000), failures(0, 1 << 30)], [0, 0]);
        assert_eq!(
            [failures(50, 300_000), failures(50, 2_000_000), failures(2, 1 << 30)],
            [1, 3, 2]
        );
    }
}
