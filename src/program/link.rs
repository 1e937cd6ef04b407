//! Joins the units' descriptions into one [`Program`], as the linker joined their code.

use super::{
    Binary, CallGraph, FunctionId, Probe, Program, SiteId, SiteName, StoredSite, Unit, UnitIndex,
    call_graph::block_costs,
    description::{self, Description, Text},
};
use crate::error::{Error, Result};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use xxhash_rust::xxh64::xxh64;

/// What a value-flow tool should take from one unit, so that each function and site counts once.
#[derive(Default, Serialize)]
pub struct UnitRole {
    /// Access numbers, and the names of their sites.
    pub sites: Vec<(u32, String)>,
    /// Functions of which another unit holds the copy that counts.
    pub discarded: Vec<String>,
    /// As [`Unit::opened`].
    pub opened: bool,
}

pub struct Linked {
    pub program: Program,
    pub roles: BTreeMap<u64, UnitRole>,
}

/// One unit's copy of a function. C++ inline functions have many.
struct Body<'a> {
    unit: &'a Unit,
    text: &'a Description,
    function: &'a description::Function,
    id: FunctionId,
    /// The sites whose code is in the binary.
    sites: Vec<(&'a description::Site, SiteName)>,
}

/// Resolves function names as the linker does: static ones first, within their unit.
#[derive(Default)]
struct Symbols<'a> {
    ids: HashMap<(Option<u64>, &'a str), FunctionId>,
    count: u32,
}

impl<'a> Symbols<'a> {
    fn define(&mut self, scope: Option<u64>, name: &'a str) -> FunctionId {
        *self.ids.entry((scope, name)).or_insert_with(|| {
            self.count += 1;
            FunctionId(self.count - 1)
        })
    }

    fn resolve(&self, unit: u64, name: &str) -> Option<FunctionId> {
        self.ids.get(&(Some(unit), name)).or_else(|| self.ids.get(&(None, name))).copied()
    }
}

type Described<'a> = (&'a Unit, Description);

pub fn link(binary: &Binary) -> Result<Linked> {
    let mut units: Vec<Described> = Vec::new();
    for unit in binary.units.values() {
        let text = serde_json::from_slice(&unit.description).map_err(|failure| {
            Error::new(
                format!("{} describes itself wrongly: {failure}", binary.path.display()),
                "rebuild it with this release's bayzzer-cc",
            )
        })?;
        units.push((unit, text));
    }
    // By source, so that neither link order nor the build folder changes any name.
    units.sort_by(|(_, left), (_, right)| left[left.source].cmp(&right[right.source]));

    let mut symbols = Symbols::default();
    let bodies = name_bodies(&units, &mut symbols);
    let (counted, roles) = choose_copies(&bodies, &units);
    let (strings, sites) = collect_sites(&counted);
    let (probes, unit_indices) = index_probes(&bodies, &units, &sites);

    let program = Program {
        strings,
        sites,
        probes,
        units: unit_indices,
        calls: call_graph(&counted, &units, &symbols),
    };
    Ok(Linked { program, roles })
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn name_bodies<'a>(units: &'a [Described], symbols: &mut Symbols<'a>) -> Vec<Body<'a>> {
    let mut namesakes = HashMap::new();
    let mut bodies = Vec::new();
    for (unit, text) in units {
        for function in &text.functions {
            let name = &text[function.name];
            let mut identity = name.to_owned();
            if function.local {
                // Files may share a base name, and one file may be compiled twice.
                let source = base_name(&text[text.source]);
                let earlier: &mut u32 = namesakes.entry((source, name)).or_default();
                identity = format!("{source}/{earlier}/{name}");
                *earlier += 1;
            }
            let name_of = |site: &description::Site| {
                let place = format!("{identity} {}", base_name(&text[site.file]));
                SiteName(xxh64(place.as_bytes(), site.position))
            };
            let linked =
                function.sites.iter().filter(|site| unit.linked_accesses.contains(&site.access));
            bodies.push(Body {
                unit,
                text,
                function,
                id: symbols.define(function.local.then_some(unit.id), name),
                sites: linked.map(|site| (site, name_of(site))).collect(),
            });
        }
    }
    for (unit, text) in units {
        for alias in &text.aliases {
            if let Some(target) = symbols.resolve(unit.id, &text[alias.target]) {
                symbols.ids.entry((None, &text[alias.name])).or_insert(target);
            }
        }
    }
    bodies
}

/// A copy counts if it brings a new site, or if its function has no other that counts.
fn choose_copies<'a>(
    bodies: &'a [Body],
    units: &[Described],
) -> (Vec<&'a Body<'a>>, BTreeMap<u64, UnitRole>) {
    let mut roles: BTreeMap<_, _> = units
        .iter()
        .map(|(unit, _)| (unit.id, UnitRole { opened: unit.opened, ..UnitRole::default() }))
        .collect();
    let (mut known_sites, mut known_functions) = (HashSet::new(), HashSet::new());
    let mut counted = Vec::new();
    let (with_sites, without): (Vec<_>, Vec<_>) =
        bodies.iter().partition(|body| !body.sites.is_empty());
    for body in with_sites.into_iter().chain(without) {
        let role = roles.entry(body.unit.id).or_default();
        let before = role.sites.len();
        let fresh = body.sites.iter().filter(|(_, name)| known_sites.insert(*name));
        role.sites.extend(fresh.map(|(site, name)| (site.access, name.to_string())));
        if known_functions.insert(body.id) || role.sites.len() > before {
            counted.push(body);
        } else {
            role.discarded.push(body.text[body.function.name].to_owned());
        }
    }
    (counted, roles)
}

fn collect_sites(bodies: &[&Body]) -> (Vec<String>, Vec<StoredSite>) {
    let mut seen = HashSet::new();
    let mut found: Vec<_> = bodies
        .iter()
        .flat_map(|body| body.sites.iter().map(|&(site, name)| (body.text, site, name)))
        .filter(|&(_, _, name)| seen.insert(name))
        .collect();
    found.sort_by_key(|&(text, site, name)| (&text[site.file], site.line, name));

    let (mut strings, mut indices) = (Vec::new(), HashMap::new());
    let mut sites = Vec::with_capacity(found.len());
    for (text, site, name) in found {
        let mut intern = |index: Text| {
            *indices.entry(&text[index]).or_insert_with(|| {
                strings.push(text[index].to_owned());
                strings.len() as u32 - 1
            })
        };
        sites.push(StoredSite {
            name,
            file: intern(site.file),
            line: site.line,
            function: intern(site.function),
            operation: intern(site.kind),
        });
    }
    (strings, sites)
}

fn index_probes(
    bodies: &[Body],
    units: &[Described],
    sites: &[StoredSite],
) -> (Vec<Probe>, Vec<UnitIndex>) {
    let site_ids: HashMap<_, _> =
        sites.iter().map(|site| site.name).zip((0..).map(SiteId)).collect();
    let mut probes = Vec::new();
    let mut indices = BTreeMap::new();
    for (unit, text) in units {
        let range = probes.len()..probes.len() + text.probe_count;
        probes.resize(range.end, Probe::default());
        indices.insert(unit.id, UnitIndex { id: unit.id, probes: range, sites: Vec::new() });
    }
    for body in bodies {
        let Some(unit) = indices.get_mut(&body.unit.id) else {
            continue;
        };
        let probe_of = |block: usize| Some(unit.probes.start + body.function.blocks[block].probe?);
        for probe in (0..body.function.blocks.len()).filter_map(probe_of) {
            probes[probe].function = Some(body.id);
        }
        for (site, name) in &body.sites {
            unit.sites.push((site.access, site_ids[name]));
            if let Some(probe) = probe_of(site.block) {
                probes[probe].sites.push(site_ids[name]);
            }
        }
    }
    indices.values_mut().for_each(|unit| unit.sites.sort_unstable());
    (probes, indices.into_values().collect())
}

/// Each signature that is called indirectly gets a node of its own after the functions, which
/// leads to every address-taken function with that signature.
fn call_graph(bodies: &[&Body], units: &[Described], symbols: &Symbols) -> CallGraph {
    let address_taken: BTreeSet<FunctionId> = units
        .iter()
        .flat_map(|(unit, text)| {
            text.address_taken.iter().filter_map(|&name| symbols.resolve(unit.id, &text[name]))
        })
        .collect();
    let mut hubs = HashMap::new();
    let mut calls = Vec::new();
    for body in bodies {
        let mut hub_of = |signature: Text| {
            let next = FunctionId(symbols.count + hubs.len() as u32);
            *hubs.entry(&body.text[signature]).or_insert(next)
        };
        if address_taken.contains(&body.id) || (body.unit.opened && !body.function.local) {
            calls.push((hub_of(body.function.signature), body.id, 0));
        }
        for (block, cost) in block_costs(&body.function.blocks) {
            let callees = block
                .calls
                .iter()
                .filter_map(|&name| symbols.resolve(body.unit.id, &body.text[name]));
            calls.extend(callees.map(|callee| (body.id, callee, cost)));
            // Choosing among the callees is one more branch.
            calls.extend(
                block.indirect.iter().map(|&signature| (body.id, hub_of(signature), cost + 1)),
            );
        }
    }
    let with_sites = bodies.iter().filter(|body| !body.sites.is_empty()).map(|body| body.id);
    CallGraph::new(symbols.count as usize + hubs.len(), calls, with_sites)
}
