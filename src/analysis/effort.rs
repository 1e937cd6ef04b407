//! What the fuzzer has spent on a site in vain, and how much that counts against it.

/// So many executions are no evidence yet.
const FEW_EXECUTIONS: u64 = 256;
/// A faulty site survives each doubling of its executions with this probability. Faults are of
/// every difficulty, so survival falls as a power of the executions and not exponentially.
const SURVIVAL: f64 = 0.7;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Effort {
    /// How often its budget was spent.
    pub attempts: u32,
    /// An estimate of the executions that reached it.
    pub executions: u64,
}

impl Effort {
    /// How likely a faulty site is to survive it. It moves in steps, which keeps most of the
    /// network still from round to round.
    pub fn likelihood(self) -> f64 {
        SURVIVAL.powi((1 + self.executions / FEW_EXECUTIONS).ilog2() as i32)
    }
}
