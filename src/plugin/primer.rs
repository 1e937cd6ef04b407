//! Makes our stage safe beside a mutator that post-processes.
//!
//! AFL++ copies that mutator's result into one of two buffers, which it grows and swaps. Throughout
//! a mutator's stage it goes on using an old pointer to one of them. It never shrinks either, so our
//! stage waits until both have been grown, by handing havoc inputs of the largest size.
//!
//! We never learn where a buffer moves as it grows, and the other may then take its place. But two
//! fills at one address were either of a buffer that stayed there, or of both.

#[derive(Default)]
pub(super) struct Primer {
    /// The address at each fill. There are six at most.
    fills: Vec<usize>,
    /// How many addresses have had two.
    settled: usize,
    filler: Vec<u8>,
}

impl Primer {
    /// Call before a mutant's first operator. Says whether the buffer at `address` must be filled.
    pub fn must_grow(&mut self, address: usize) -> bool {
        let earlier = self.fills.iter().filter(|&&filled| filled == address).count();
        let must_grow = earlier < 2 && !self.is_ready();
        if must_grow {
            self.fills.push(address);
            self.settled += earlier;
        }
        must_grow
    }

    pub fn is_ready(&self) -> bool {
        self.settled == 2
    }

    pub fn filler(&mut self, max_size: usize) -> &[u8] {
        self.filler.resize(max_size, 0);
        &self.filler
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_buffers_are_large_after_a_few_fills_however_they_move_and_swap() {
        for seed in 0..1000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut primer, mut fills) = (Primer::default(), 0);
            // Each has an address, and may be large. The first is the one that havoc starts in.
            let mut buffers = [(0, false), (1, false)];
            let mut grow = |buffers: &mut [(usize, bool); 2], which: usize| {
                let address = random.usize(..4);
                if !buffers[which].1 && address != buffers[1 - which].0 {
                    buffers[which].0 = address;
                }
                random.bool()
            };
            for _ in 0..200 {
                if primer.must_grow(buffers[0].0) {
                    grow(&mut buffers, 0);
                    (buffers[0].1, fills) = (true, fills + 1);
                }
                assert!(!primer.is_ready() || (buffers[0].1 && buffers[1].1), "seed {seed}");
                if grow(&mut buffers, 1) {
                    buffers.swap(0, 1);
                }
            }
            assert!(primer.is_ready() && fills <= 6, "seed {seed}: {fills} fills");
        }
    }
}
