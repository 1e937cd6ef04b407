//! Makes two numbers equal bit by bit. That undoes exclusive-or and rotation, which have no slope.
//! It undoes a product too, since the low bits of one depend only on its factor's low bits.

const MOST_PASSES: u32 = 16;

pub(super) struct BitSearch {
    base: Vec<u8>,
    /// The bytes whose bits are flipped, each in turn.
    levers: Vec<usize>,
    /// None until the base has run.
    best: Option<(u32, u32)>,
    next_bit: usize,
    /// It gives up after a whole pass without a gain.
    flips_since_gain: usize,
    passes: u32,
}

/// Less is better: first the bits above the lowest wrong one, and then the wrong ones.
pub(super) fn wrongness(unequal_bits: u64) -> (u32, u32) {
    (u64::BITS - unequal_bits.trailing_zeros(), unequal_bits.count_ones())
}

impl BitSearch {
    /// There must be levers, all within the base.
    pub fn new(base: &[u8], levers: &[usize]) -> Self {
        let mut levers = levers.to_vec();
        levers.sort_unstable();
        Self {
            base: base.to_vec(),
            levers,
            best: None,
            next_bit: 0,
            flips_since_gain: 0,
            passes: 0,
        }
    }

    pub fn write(&self, input: &mut Vec<u8>) {
        input.clone_from(&self.base);
        if self.best.is_some() {
            let (byte, bit) = self.next_flip();
            input[byte] ^= bit;
        }
    }

    fn next_flip(&self) -> (usize, u8) {
        (self.levers[self.next_bit / 8], 1 << (self.next_bit % 8))
    }

    /// Takes in the [`wrongness`] of that input, and says whether the search goes on.
    pub fn observe(&mut self, seen: Option<(u32, u32)>) -> bool {
        if self.best.is_none() {
            self.best = seen;
            return seen.is_some();
        }
        self.flips_since_gain += 1;
        if seen.is_some() && seen < self.best {
            let (byte, bit) = self.next_flip();
            self.base[byte] ^= bit;
            (self.best, self.flips_since_gain) = (seen, 0);
        }
        let bits = 8 * self.levers.len();
        self.next_bit = (self.next_bit + 1) % bits;
        self.passes += u32::from(self.next_bit == 0);
        self.flips_since_gain < bits && self.passes < MOST_PASSES
    }
}
