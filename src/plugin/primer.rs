//! Makes our stage safe beside a mutator that post-processes.
//!
//! AFL++ copies that mutator's result into one of two buffers, which it grows and swaps. Throughout
//! a mutator's stage it goes on using an old pointer to one of them. It never shrinks either, so our
//! stage waits until both have been grown, by handing havoc one input of the largest size in each.

#[derive(Default)]
pub(super) struct Primer {
    /// The addresses of the two buffers that were last seen to be large.
    large: [usize; 2],
    /// The next mutant starts in the buffer that was just grown, wherever it has moved.
    just_grown: bool,
    filler: Vec<u8>,
}

impl Primer {
    /// Call before the first operator of each mutant. Says whether this buffer must be grown.
    pub fn must_grow(&mut self, buffer: &[u8]) -> bool {
        let address = buffer.as_ptr() as usize;
        if std::mem::take(&mut self.just_grown) && !self.large.contains(&address) {
            self.large = [address, self.large[0]];
        }
        self.just_grown = !self.large.contains(&address);
        self.just_grown
    }

    pub fn is_ready(&self) -> bool {
        !self.large.contains(&0)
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
