//! Makes substitution safe beside FrameShift.
//!
//! FrameShift writes its entry's length fields at their old offsets, unchecked, into AFL++'s
//! output buffer. After a short substitute, that buffer may be a small one. AFL++ swaps two
//! buffers and never shrinks either, so nothing is substituted until both have been grown, by
//! handing AFL++ one input of the largest size in each.

#[derive(Default)]
pub(super) struct Primer {
    /// The addresses of the two buffers that were last seen to be large.
    large: [usize; 2],
    /// The next mutant starts in the buffer that was just grown, wherever it has moved.
    just_grown: bool,
    filler: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Readiness {
    /// This buffer must be grown, and the mutant dropped.
    Grow,
    /// This buffer is large, but AFL++ has not yet swapped to the other.
    Wait,
    Ready,
}

impl Primer {
    /// Call before the first operator of each mutant.
    pub fn check(&mut self, buffer: &[u8]) -> Readiness {
        let address = buffer.as_ptr() as usize;
        if std::mem::take(&mut self.just_grown) && !self.large.contains(&address) {
            self.large = [address, self.large[0]];
        }
        if !self.large.contains(&address) {
            self.just_grown = true;
            Readiness::Grow
        } else if self.large.contains(&0) {
            Readiness::Wait
        } else {
            Readiness::Ready
        }
    }

    /// Other stages have run, and may have swapped the buffers.
    pub fn interrupt(&mut self) {
        self.just_grown = false;
    }

    pub fn filler(&mut self, max_size: usize) -> &[u8] {
        self.filler.resize(max_size, 0);
        &self.filler
    }
}
