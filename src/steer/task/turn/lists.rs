//! Many short lists of numbers in one allocation.

use std::ops::Index;

pub(super) struct Lists {
    /// Where each list starts, and then where the last one ends.
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    pub fn new<List: IntoIterator<Item = u32>>(lists: impl Iterator<Item = List>) -> Self {
        let (mut starts, mut items) = (vec![0], Vec::new());
        for list in lists {
            items.extend(list);
            starts.push(items.len() as u32);
        }
        Self { starts, items }
    }

    pub fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// For each list, the lists that hold its number.
    pub fn inverted(&self) -> Self {
        let pairs = (0..self.count()).flat_map(|from| self[from].iter().map(move |&to| (to, from)));
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_unstable();
        let start = |list| pairs.partition_point(|&(to, _)| to < list) as u32;
        let starts = (0..=self.count()).map(start).collect();
        Self { starts, items: pairs.into_iter().map(|(_, from)| from).collect() }
    }
}

impl Index<u32> for Lists {
    type Output = [u32];

    fn index(&self, list: u32) -> &[u32] {
        &self.items[self.starts[list as usize] as usize..self.starts[list as usize + 1] as usize]
    }
}
