//! Joins the units' descriptions into one [`Program`], as the linker joined their code.

use super::{
    Binary, Program, Provenance, SiteName, StoredSite, blocks,
    body::{Body, Described},
    calls::{Calls, Symbols, call_graph},
    description::{self, Text},
};
use crate::{
    error::{Error, Result},
    files::base_name,
};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap, HashSet};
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

pub fn link(binary: &Binary) -> Result<Linked> {
    let mut units: Vec<Described> = Vec::new();
    for unit in binary.units.values() {
        let text = serde_json::from_slice(&unit.record.description()?).map_err(|failure| {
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
    let calls = Calls::resolve(&counted, &units, symbols);
    let blocks::Numbered { flow, lines, probes, units: unit_indices } =
        blocks::number(&possibly_linked(&bodies, &counted), &units, &sites, &calls);

    let calls = call_graph(&counted, &calls);
    let provenance = Provenance::of(binary, &units);
    let program =
        Program { strings, sites, probes, units: unit_indices, calls, flow, lines, provenance };
    Ok(Linked { program, roles })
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
            // Not every site has a label, but every function with sites has one.
            let is_linked =
                function.sites.iter().any(|site| unit.linked_accesses.contains(&site.access));
            let linked = function.sites.iter().filter(|_| is_linked);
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
            symbols.add_alias(unit.id, &text[alias.name], &text[alias.target]);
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
            shape: site.shape,
            file: intern(site.file),
            line: site.line,
            function: intern(site.function),
            operation: intern(site.kind),
        });
    }
    (strings, sites)
}

/// Only its sites can show that the linker dropped a copy.
fn possibly_linked<'a>(bodies: &'a [Body], counted: &[&'a Body]) -> Vec<&'a Body<'a>> {
    let counted: HashSet<_> = counted.iter().map(|body| (body.unit.id, body.id)).collect();
    let may_run = |body: &&Body| {
        !body.sites.is_empty()
            || body.function.sites.is_empty()
            || counted.contains(&(body.unit.id, body.id))
    };
    bodies.iter().filter(may_run).collect()
}
