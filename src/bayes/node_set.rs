//! A set of nodes that can be emptied in order while it is still being added to.

const BITS: usize = u64::BITS as usize;

pub(super) struct NodeSet(Vec<u64>);

impl NodeSet {
    pub fn new(node_count: usize) -> Self {
        Self(vec![0; node_count / BITS + 1])
    }

    pub fn insert(&mut self, node: usize) {
        self.0[node / BITS] |= 1 << (node % BITS);
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    /// No member may be below `node`.
    pub fn take_first_from(&mut self, node: usize) -> Option<usize> {
        let word = (node / BITS..self.0.len()).find(|&word| self.0[word] != 0)?;
        Some(self.take(word, self.0[word].trailing_zeros()))
    }

    /// No member may be above `node`.
    pub fn take_last_before(&mut self, node: usize) -> Option<usize> {
        let word = (0..=node / BITS).rev().find(|&word| self.0[word] != 0)?;
        Some(self.take(word, self.0[word].ilog2()))
    }

    fn take(&mut self, word: usize, bit: u32) -> usize {
        self.0[word] &= !(1 << bit);
        word * BITS + bit as usize
    }
}
