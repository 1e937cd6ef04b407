//! The network's structure.

use std::ops::Range;

/// Nodes are numbered so that every parent comes before its children.
pub type NodeId = u32;

/// A true parent makes the child true with this probability.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub parent: NodeId,
    pub probability: f64,
}

/// A node is true if its leak fires, or if any one link from a true parent does.
#[derive(Clone, Debug, Default)]
pub struct Network {
    pub(super) leaks: Vec<f64>,
    pub(super) links: Vec<Link>,
    link_ends: Vec<u32>,
}

/// A certain rule would put an infinity into the logarithms.
const MOST_CERTAIN: f64 = 1.0 - 1e-12;

impl Network {
    /// # Panics
    /// If a parent has not been added yet, or a probability is outside 0 to 1.
    pub fn add_node(&mut self, leak: f64, links: impl IntoIterator<Item = Link>) -> NodeId {
        let node = self.node_count() as NodeId;
        let bounded = |probability: f64| {
            assert!((0.0..=1.0).contains(&probability), "{probability} is not a probability");
            probability.min(MOST_CERTAIN)
        };
        for link in links {
            assert!(link.parent < node, "node {node} comes before its parent");
            self.links.push(Link { probability: bounded(link.probability), ..link });
        }
        self.leaks.push(bounded(leak));
        self.link_ends.push(self.links.len() as u32);
        node
    }

    pub fn node_count(&self) -> usize {
        self.leaks.len()
    }

    pub fn link_count(&self) -> usize {
        self.links.len()
    }

    /// Where the links into a node are in `links`.
    pub(super) fn links_into(&self, node: usize) -> Range<usize> {
        let start = node.checked_sub(1).map_or(0, |previous| self.link_ends[previous]);
        start as usize..self.link_ends[node] as usize
    }
}
