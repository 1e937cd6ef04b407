//! Where the code that has run ends, and what lies beyond. The graph's nodes are the blocks, and
//! after them the functions.

use super::lists::Lists;
use crate::{
    findings::Flag,
    program::{BlockId, BranchId, ControlFlow, Exit, SiteId, Way},
};
use ordered_float::OrderedFloat;
use std::collections::{BinaryHeap, HashMap};

/// Worth falls by this factor with each branch that lies before it.
const PAST_A_BRANCH: f32 = 0.9;
/// And by this with each block that has run. A way back into those may still set up what a later
/// branch wants.
const PAST_KNOWN_CODE: f32 = 0.25;
/// With all tools agreed, a flagged block is worth so many times all unreached sites together.
const FLAGGED: f32 = 4.0;
/// A branch often tests what a call returned, so the callee's ways have this part of its worth.
const LENT_TO_CALLEE: f32 = 0.5;
/// The ways share so much equally, unless a flag is being sought. The graph misses what one of them
/// opens up by setting a value, and without this it would wait for seconds behind hopeless ones.
const SHARED_EQUALLY: f32 = 8.0;

pub(super) struct Frontier {
    /// A block's successors come in their order, and before its callees.
    next: Lists,
    /// Only if there are flags.
    previous: Option<Lists>,
    /// These three are by block.
    sites: Lists,
    functions: Vec<u32>,
    branches: Vec<Option<BranchId>>,
    flags: Vec<(Vec<BlockId>, f32)>,
    /// These three are by node.
    has_run: Vec<bool>,
    by_sites: Vec<f32>,
    by_flags: Vec<f32>,
    /// By function.
    lent: HashMap<u32, f32>,
    /// What any way is worth: as much as an average site.
    least: f32,
    equal_share: f32,
    /// Whether flags add to a way's worth for now.
    pub is_aiming: bool,
}

impl Frontier {
    pub fn new(flow: &ControlFlow, flags: &[Flag]) -> Self {
        let first_function = flow.blocks.len() as u32;
        let of_blocks = flow.blocks.iter().map(|block| (&block.next, &block.calls));
        let of_functions = flow.callees.iter().map(|callee| (&callee.entries, &callee.choices));
        let next = Lists::new(of_blocks.chain(of_functions).map(|(blocks, functions)| {
            let functions = functions.iter().map(|function| first_function + function.0);
            blocks.iter().map(|block| block.0).chain(functions)
        }));
        let count = next.count() as usize;
        Self {
            previous: (!flags.is_empty()).then(|| next.inverted()),
            next,
            sites: Lists::new(
                flow.blocks.iter().map(|block| block.sites.iter().map(|site| site.0)),
            ),
            functions: flow.blocks.iter().map(|block| first_function + block.function.0).collect(),
            branches: flow.blocks.iter().map(|block| block.branch).collect(),
            flags: flags.iter().map(|flag| (flag.blocks.clone(), flag.score as f32)).collect(),
            has_run: vec![false; count],
            by_sites: vec![0.0; count],
            by_flags: vec![0.0; count],
            lent: HashMap::new(),
            least: 1.0
                / flow.blocks.iter().map(|block| block.sites.len()).sum::<usize>().max(1) as f32,
            equal_share: 0.0,
            is_aiming: true,
        }
    }

    pub fn size(&self) -> u32 {
        self.next.count()
    }

    pub fn mark(&mut self, blocks: &[BlockId]) {
        blocks.iter().for_each(|block| self.has_run[block.index()] = true);
    }

    pub fn is_open(&self, way: Way) -> bool {
        !self.has_run[way.to.index()]
    }

    /// Those that lead to a block that has not run.
    pub fn open_exits(&self, from: BlockId) -> impl Iterator<Item = Exit> {
        self.branches[from.index()].into_iter().flat_map(move |branch| {
            let blocks = self.next[from.0].iter().take_while(|&&node| self.is_block(node));
            let exit =
                move |(number, &to)| Exit { way: Way { from, to: BlockId(to) }, branch, number };
            (0..).zip(blocks).map(exit).filter(|exit| self.is_open(exit.way))
        })
    }

    /// From an indirect call in the block to the callee that is nearest to a flag, if one is near.
    pub fn call_towards_flag(&self, from: BlockId) -> Option<Way> {
        let functions = |node: u32| self.next[node].iter().filter(|&&node| !self.is_block(node));
        let near = functions(from.0).filter(|&&callee| self.by_flags[callee as usize] > self.least);
        let choices = near.flat_map(|&stand_in| functions(stand_in));
        let entries =
            choices.flat_map(|&choice| &self.next[choice]).filter(|&&node| self.is_block(node));
        let ways =
            entries.map(|&to| Way { from, to: BlockId(to) }).filter(|&way| self.is_open(way));
        let best = ways.max_by_key(|&way| OrderedFloat(self.towards_flags(way)));
        best.filter(|&way| self.towards_flags(way) > self.least)
    }

    pub fn has_unreached_flag(&self) -> bool {
        self.unreached_flags().next().is_some()
    }

    pub fn towards_flags(&self, way: Way) -> f32 {
        self.by_flags[way.to.index()]
    }

    pub fn worth(&self, way: Way) -> f32 {
        let lent = self.lent.get(&self.functions[way.from.index()]).unwrap_or(&0.0);
        self.own_worth(way) + lent + self.equal_share
    }

    /// `ways` are those that seeds lead to.
    pub fn weigh(
        &mut self,
        weight: impl Fn(SiteId) -> f32,
        ways: impl ExactSizeIterator<Item = Way>,
    ) {
        self.weigh_sites(weight);
        self.weigh_flags();
        let seeks_flag = self.is_aiming && self.has_unreached_flag();
        self.equal_share = if seeks_flag { 0.0 } else { SHARED_EQUALLY / ways.len().max(1) as f32 };
        self.lent.clear();
        for way in ways {
            let offer = LENT_TO_CALLEE * self.own_worth(way);
            for &callee in &self.next[way.from.0] {
                if !self.is_block(callee) {
                    let lent = self.lent.entry(callee).or_default();
                    *lent = lent.max(offer);
                }
            }
        }
    }

    /// Each site counts towards the nearest way to it. All together are worth at most 1.
    fn weigh_sites(&mut self, weight: impl Fn(SiteId) -> f32) {
        let mut is_seen = self.has_run.clone();
        let known = (0..self.size()).filter(|&node| self.has_run[node as usize]);
        let mut tree: Vec<_> = known.map(|node| (node, node)).collect();
        let roots = tree.len();
        let mut place = 0;
        while let Some(&(node, _)) = tree.get(place) {
            let is_new = |&&next: &&u32| !std::mem::replace(&mut is_seen[next as usize], true);
            tree.extend(self.next[node].iter().filter(is_new).map(|&next| (next, node)));
            place += 1;
        }
        let in_block =
            |block| self.sites[block].iter().map(|&site| weight(SiteId(site))).sum::<f32>();
        let unreached = (0..self.sites.count()).filter(|&block| !self.has_run[block as usize]);
        let all = unreached.map(in_block).sum::<f32>().max(f32::MIN_POSITIVE);
        self.by_sites.fill(0.0);
        for &(node, parent) in tree[roots..].iter().rev() {
            if self.is_block(node) {
                self.by_sites[node as usize] += in_block(node) / all;
            }
            self.by_sites[parent as usize] += self.by_sites[node as usize] * self.decay(parent);
        }
    }

    /// Each node is worth what the best flag beyond it is, from there.
    fn weigh_flags(&mut self) {
        let Some(previous) = &self.previous else { return };
        let starts = self.unreached_flags().flat_map(|(blocks, score)| {
            blocks.iter().map(move |block| (OrderedFloat(FLAGGED * score), block.0))
        });
        let mut waiting: BinaryHeap<_> = starts.collect();
        self.by_flags.fill(0.0);
        while let Some((OrderedFloat(worth), node)) = waiting.pop() {
            if self.by_flags[node as usize] > 0.0 {
                continue;
            }
            self.by_flags[node as usize] = worth;
            for &before in &previous[node] {
                let has_run = self.has_run[before as usize];
                let offer = worth * if has_run { PAST_KNOWN_CODE } else { self.decay(before) };
                if !has_run || offer > self.least {
                    waiting.push((OrderedFloat(offer.max(f32::MIN_POSITIVE)), before));
                }
            }
        }
    }

    fn unreached_flags(&self) -> impl Iterator<Item = &(Vec<BlockId>, f32)> {
        let has_run = |block: &BlockId| self.has_run[block.index()];
        self.flags.iter().filter(move |(blocks, score)| *score > 0.0 && !blocks.iter().any(has_run))
    }

    fn own_worth(&self, way: Way) -> f32 {
        let by_flags = if self.is_aiming { self.towards_flags(way) } else { 0.0 };
        self.least + self.by_sites[way.to.index()] + by_flags
    }

    fn decay(&self, node: u32) -> f32 {
        let branches = self.next[node].get(1).is_some_and(|&second| self.is_block(second));
        if branches { PAST_A_BRANCH } else { 1.0 }
    }

    fn is_block(&self, node: u32) -> bool {
        node < self.sites.count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::{Block, Callee, FileId, FunctionId};

    /// How many times a way with a thousand sites behind it is worth one with none.
    fn advantage(flags: &[Flag]) -> f32 {
        let block = |next: &[u32], site_count| Block {
            function: FunctionId(0),
            next: next.iter().copied().map(BlockId).collect(),
            calls: Vec::new(),
            sites: (0..site_count).map(SiteId).collect(),
            branch: None,
        };
        let blocks = vec![block(&[1, 2], 0), block(&[], 1000), block(&[], 0)];
        let flow = ControlFlow { blocks, callees: vec![Callee::default()], roots: Vec::new() };
        let ways = [1, 2].map(|to| Way { from: BlockId(0), to: BlockId(to) });
        let mut frontier = Frontier::new(&flow, flags);
        frontier.mark(&[BlockId(0)]);
        frontier.weigh(|_| 1.0, ways.into_iter());
        frontier.worth(ways[0]) / frontier.worth(ways[1])
    }

    #[test]
    fn a_way_that_seems_to_lead_nowhere_gets_its_turn_unless_a_flag_is_sought() {
        let blocks = vec![BlockId(1)];
        let flag = Flag { file: FileId(0), line: 1, blocks, sites: Vec::new(), score: 1.0 };
        let [unaimed, aimed] = [advantage(&[]), advantage(&[flag])];
        assert!(1.0 < unaimed && unaimed < 2.0 && aimed > 1000.0, "{unaimed} {aimed}");
    }
}
