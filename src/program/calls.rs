//! Works out which functions each call can lead to.

use super::{
    CallGraph, FunctionId,
    body::{Body, Described},
    call_graph::block_costs,
    description::{self, Description, Text},
};
use std::collections::{BTreeSet, HashMap};

/// Resolves function names as the linker does: static ones first, within their unit.
#[derive(Default)]
pub(super) struct Symbols<'a> {
    ids: HashMap<(Option<u64>, &'a str), FunctionId>,
    count: u32,
}

impl<'a> Symbols<'a> {
    pub fn define(&mut self, scope: Option<u64>, name: &'a str) -> FunctionId {
        *self.ids.entry((scope, name)).or_insert_with(|| {
            self.count += 1;
            FunctionId(self.count - 1)
        })
    }

    pub fn add_alias(&mut self, unit: u64, name: &'a str, target: &str) {
        if let Some(target) = self.resolve(unit, target) {
            self.ids.entry((None, name)).or_insert(target);
        }
    }

    fn resolve(&self, unit: u64, name: &str) -> Option<FunctionId> {
        self.ids.get(&(Some(unit), name)).or_else(|| self.ids.get(&(None, name))).copied()
    }
}

/// Where calls lead. Each signature gets a stand-in, numbered after the functions, which leads to
/// every address-taken function with that signature.
pub(super) struct Calls<'a> {
    symbols: Symbols<'a>,
    stand_ins: HashMap<&'a str, FunctionId>,
    /// A stand-in, and a function that it leads to.
    pub choices: Vec<(FunctionId, FunctionId)>,
    pub roots: Vec<FunctionId>,
}

impl<'a> Calls<'a> {
    pub fn resolve(bodies: &[&Body<'a>], units: &[Described], symbols: Symbols<'a>) -> Self {
        let named = |list: fn(&Description) -> &[Text]| -> BTreeSet<FunctionId> {
            let of_unit = |(unit, text): &Described| -> Vec<_> {
                list(text)
                    .iter()
                    .filter_map(|&name| symbols.resolve(unit.id, &text[name]))
                    .collect()
            };
            units.iter().flat_map(of_unit).collect()
        };
        let address_taken = named(|text| &text.address_taken);
        let mut roots = named(|text| &text.constructors);
        let is_entry = |name: &str| name == "main" || name.starts_with("LLVMFuzzer");
        // If another compiler built the entry point, it may call anything that it can name.
        let sees_entry = bodies.iter().any(|body| is_entry(&body.text[body.function.name]));
        let (mut stand_ins, mut choices) = (HashMap::new(), Vec::new());
        for body in bodies {
            let is_exported = !body.function.local;
            if address_taken.contains(&body.id) || (body.unit.opened && is_exported) {
                let next = FunctionId(symbols.count + stand_ins.len() as u32);
                let stand_in =
                    *stand_ins.entry(&body.text[body.function.signature]).or_insert(next);
                choices.push((stand_in, body.id));
                roots.insert(body.id);
            } else if is_exported && (!sees_entry || is_entry(&body.text[body.function.name])) {
                roots.insert(body.id);
            }
        }
        Self { symbols, stand_ins, choices, roots: roots.into_iter().collect() }
    }

    pub fn function_count(&self) -> usize {
        self.symbols.count as usize + self.stand_ins.len()
    }

    /// Each callee of a block, and whether the call is indirect.
    pub fn made_by(
        &self,
        body: &Body,
        block: &description::Block,
    ) -> impl Iterator<Item = (FunctionId, bool)> {
        let direct =
            |&name: &Text| Some((self.symbols.resolve(body.unit.id, &body.text[name])?, false));
        let indirect =
            |&signature: &Text| Some((*self.stand_ins.get(&body.text[signature])?, true));
        block.calls.iter().filter_map(direct).chain(block.indirect.iter().filter_map(indirect))
    }
}

pub(super) fn call_graph(bodies: &[&Body], calls: &Calls) -> CallGraph {
    let mut edges: Vec<_> =
        calls.choices.iter().map(|&(stand_in, choice)| (stand_in, choice, 0)).collect();
    for body in bodies {
        for (block, cost) in block_costs(&body.function.blocks) {
            // Choosing among the callees is one more branch.
            let edge = |(callee, is_indirect)| (body.id, callee, cost + u32::from(is_indirect));
            edges.extend(calls.made_by(body, block).map(edge));
        }
    }
    let with_sites = bodies.iter().filter(|body| !body.sites.is_empty()).map(|body| body.id);
    CallGraph::new(calls.function_count(), edges, with_sites)
}
