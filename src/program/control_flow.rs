//! Every basic block of a program, and the ways from one to another.

use super::{Coverage, FunctionId, SiteId, index_type};
use petgraph::{graph::DiGraph, visit::DfsPostOrder};
use serde::{Deserialize, Serialize};

index_type!(BlockId);
index_type!(
    /// A branch or switch, whose probe is off until the plugin switches it on.
    BranchId
);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub function: FunctionId,
    pub next: Vec<BlockId>,
    /// Indirect calls go to the stand-in for their signature.
    pub calls: Vec<FunctionId>,
    pub sites: Vec<SiteId>,
    pub branch: Option<BranchId>,
}

/// Where a call leads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Callee {
    /// One for each copy of the function.
    pub entries: Vec<BlockId>,
    /// For the stand-in of a signature: the functions that may be meant.
    pub choices: Vec<FunctionId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ControlFlow {
    pub blocks: Vec<Block>,
    /// By function.
    pub callees: Vec<Callee>,
    /// Functions that can run without a call that we see.
    pub roots: Vec<FunctionId>,
}

impl ControlFlow {
    /// What an execution of these blocks ran.
    pub fn coverage(&self, mut blocks: Vec<BlockId>) -> Coverage {
        blocks.sort_unstable();
        blocks.dedup();
        let (mut functions, mut sites) = (Vec::new(), Vec::new());
        for block in blocks.iter().map(|&block| self.block(block)) {
            // Any block shows that its function ran: a persistent loop never passes the entry again.
            if functions.last() != Some(&block.function) {
                functions.push(block.function);
            }
            sites.extend(&block.sites);
        }
        Coverage { functions, sites, blocks }
    }

    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }

    /// By block: whether any path from a root leads to it.
    pub fn reachable(&self) -> Vec<bool> {
        let mut found = vec![false; self.blocks.len()];
        let mut is_called = vec![false; self.callees.len()];
        let mut functions = self.roots.clone();
        while let Some(function) = functions.pop() {
            if std::mem::replace(&mut is_called[function.index()], true) {
                continue;
            }
            functions.extend(&self.callees[function.index()].choices);
            let mut blocks = self.callees[function.index()].entries.clone();
            while let Some(block) = blocks.pop() {
                if !std::mem::replace(&mut found[block.index()], true) {
                    blocks.extend(&self.block(block).next);
                    functions.extend(&self.block(block).calls);
                }
            }
        }
        found
    }

    /// The edges within functions, less those that close a loop.
    pub fn forward_edges(&self) -> Vec<(BlockId, BlockId)> {
        let mut graph = DiGraph::<(), ()>::new();
        self.blocks.iter().for_each(|_| _ = graph.add_node(()));
        for (from, block) in (0u32..).zip(&self.blocks) {
            graph.extend_with_edges(block.next.iter().map(|to| (from, to.0)));
        }
        let mut search = DfsPostOrder::empty(&graph);
        let mut finished = vec![0; self.blocks.len()];
        let mut clock = 0u32;
        for entry in self.callees.iter().flat_map(|callee| &callee.entries) {
            search.move_to(entry.0.into());
            while let Some(block) = search.next(&graph) {
                clock += 1;
                finished[block.index()] = clock;
            }
        }
        let edges = (0..).map(BlockId).zip(&self.blocks);
        edges
            .flat_map(|(from, block)| block.next.iter().map(move |&to| (from, to)))
            .filter(|(from, to)| finished[to.index()] < finished[from.index()])
            .collect()
    }
}
