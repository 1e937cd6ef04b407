//! Deviation blocks, and the paper's Algorithm 3: each block's distance to the active targets.

use crate::program::{BlockId, ControlFlow};

/// What a call adds to a distance. An edge within a function adds 1.
const CALL_COST: u32 = 10;
/// A greater distance counts as this, so that one fits in a byte.
const FARTHEST: u32 = u8::MAX as u32;
/// Targets' distances are kept up to this many bytes. The rest are searched for at each change.
const MOST_KEPT: usize = 256 << 20;

struct Target {
    blocks: Vec<BlockId>,
    is_active: bool,
    /// By branch: its distance to the target; 0 if there is no way, or no way to go.
    kept: Option<Vec<u8>>,
}

/// The nodes are the blocks, then the functions. Edges that close a loop are left out, since
/// through them every block of a loop would lead to every other.
pub struct Distances {
    /// Where each node is reached from, at what cost; `starts` says where a node's part begins.
    sources: Vec<(u32, u32)>,
    starts: Vec<u32>,
    /// By block.
    next: Vec<Vec<BlockId>>,
    /// The blocks with a choice of ways on, sorted.
    branches: Vec<BlockId>,
    targets: Vec<Target>,
    /// By branch: how many active targets it can reach, and the sum of their inverse distances.
    ahead: Vec<(u32, f64)>,
    /// By node: the distance to the nearest active target.
    nearest: Vec<u32>,
}

impl Distances {
    /// No target is active yet.
    pub fn new(flow: &ControlFlow, targets: impl IntoIterator<Item = Vec<BlockId>>) -> Self {
        let first_function = flow.blocks.len() as u32;
        let mut sources = vec![Vec::new(); flow.blocks.len() + flow.callees.len()];
        let mut next = vec![Vec::new(); flow.blocks.len()];
        for (from, to) in flow.forward_edges() {
            sources[to.index()].push((from.0, 1));
            next[from.index()].push(to);
        }
        for (from, block) in (0..).zip(&flow.blocks) {
            for callee in &block.calls {
                sources[(first_function + callee.0) as usize].push((from, CALL_COST));
            }
        }
        for (from, callee) in (first_function..).zip(&flow.callees) {
            let choices = callee.choices.iter().map(|choice| first_function + choice.0);
            for to in callee.entries.iter().map(|entry| entry.0).chain(choices) {
                sources[to as usize].push((from, 0));
            }
        }
        let ends = sources.iter().scan(0, |end, sources| {
            *end += sources.len() as u32;
            Some(*end)
        });
        let blocks = (0..first_function).map(BlockId);
        let branches: Vec<_> = blocks.filter(|block| next[block.index()].len() > 1).collect();
        let target = |blocks| Target { blocks, is_active: false, kept: None };
        Self {
            starts: [0].into_iter().chain(ends).collect(),
            nearest: vec![u32::MAX; sources.len()],
            sources: sources.concat(),
            next,
            targets: targets.into_iter().map(target).collect(),
            ahead: vec![(0, 0.0); branches.len()],
            branches,
        }
    }

    /// Says whether that changed anything.
    pub fn set_active(&mut self, active: impl IntoIterator<Item = bool>) -> bool {
        let mut has_changed = false;
        for (index, is_active) in active.into_iter().enumerate() {
            if std::mem::replace(&mut self.targets[index].is_active, is_active) == is_active {
                continue;
            }
            has_changed = true;
            let row = self.targets[index].kept.take().unwrap_or_else(|| {
                let found = self.search(&self.targets[index].blocks);
                let byte = |distance: u32| {
                    if distance == u32::MAX { 0 } else { distance.min(FARTHEST) as u8 }
                };
                self.branches.iter().map(|branch| byte(found[branch.index()])).collect()
            });
            let change = if is_active { 1 } else { -1 };
            for ((count, inverses), &distance) in
                self.ahead.iter_mut().zip(&row).filter(|(_, distance)| **distance > 0)
            {
                *count = count.wrapping_add_signed(change);
                *inverses += f64::from(change) / f64::from(distance);
            }
            self.targets[index].kept = (index * row.len() < MOST_KEPT).then_some(row);
        }
        if has_changed {
            let active = self.targets.iter().filter(|target| target.is_active);
            self.nearest =
                self.search(&active.flat_map(|target| target.blocks.clone()).collect::<Vec<_>>());
        }
        has_changed
    }

    pub fn is_active(&self, target: usize) -> bool {
        self.targets[target].is_active
    }

    /// Each node's distance to the nearest of the blocks. Costs are small, so a ring of buckets
    /// does the work of a heap.
    fn search(&self, blocks: &[BlockId]) -> Vec<u32> {
        const RING: u32 = CALL_COST + 1;
        let mut found = vec![u32::MAX; self.nearest.len()];
        let mut buckets: [Vec<u32>; RING as usize] = Default::default();
        buckets[0].extend(blocks.iter().map(|block| block.0));
        blocks.iter().for_each(|block| found[block.index()] = 0);
        let mut distance = 0;
        while buckets.iter().any(|bucket| !bucket.is_empty()) {
            while let Some(node) = buckets[(distance % RING) as usize].pop() {
                let [start, end] = [node, node + 1].map(|node| self.starts[node as usize] as usize);
                for &(source, cost) in &self.sources[start..end] {
                    if distance + cost < found[source as usize] {
                        found[source as usize] = distance + cost;
                        buckets[((distance + cost) % RING) as usize].push(source);
                    }
                }
            }
            distance += 1;
        }
        found
    }

    /// For a branch, the harmonic mean of its distances to the active targets that it can reach.
    pub fn of(&self, block: BlockId) -> Option<f64> {
        let (count, inverses) = self.ahead[self.branches.binary_search(&block).ok()?];
        (count > 0).then(|| f64::from(count) / inverses)
    }

    /// Whether it is an active target, or can reach one.
    pub fn leads_to_target(&self, block: BlockId) -> bool {
        self.nearest[block.index()] != u32::MAX
    }

    /// The successors that lead to an active target.
    pub fn ways_on(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.next[block.index()].iter().copied().filter(|&next| self.leads_to_target(next))
    }

    /// A branch with a way on to a target, and another that has none.
    pub fn is_deviation(&self, block: BlockId) -> bool {
        (1..self.next[block.index()].len()).contains(&self.ways_on(block).count())
    }

    /// The deviation blocks at which an execution turned away. `run` must be sorted.
    pub fn deviations(&self, run: &[BlockId]) -> Vec<BlockId> {
        let went_on = |block| self.ways_on(block).any(|next| run.binary_search(&next).is_ok());
        run.iter().copied().filter(|&block| self.is_deviation(block) && !went_on(block)).collect()
    }
}
