//! The input relations of `datalog/`, read from tab-separated files.

use super::Trait;
use crate::{
    error::Result,
    files::Table,
    program::{SiteId, index_type},
};
use clap::ValueEnum;
use std::{collections::HashMap, path::Path};

index_type!(Variable);

/// The last three are optional.
pub(super) const FILES: [&str; 6] =
    ["Input.facts", "Flow.facts", "Memory.facts", "Source.facts", "Index.facts", "Trait.facts"];

/// Symbols are numbered in sorted order, so the order of lines in the files changes nothing.
#[derive(Debug, Default)]
pub struct Facts {
    /// Their names. A tool ends each with `@` and the place that it comes from.
    pub variables: Vec<String>,
    pub sites: Vec<String>,
    pub inputs: Vec<Variable>,
    pub flows: Vec<(Variable, Variable)>,
    pub memory: Vec<(Variable, SiteId)>,
    /// The variables that really come from the input.
    pub sources: Vec<Variable>,
    /// Those of `memory` that are indices or lengths.
    pub indices: Vec<(Variable, SiteId)>,
    pub traits: Vec<(SiteId, Trait)>,
}

impl Facts {
    pub fn read(folder: &Path) -> Result<Self> {
        let [input, flow, memory, optional @ ..] = FILES.map(|name| folder.join(name));
        let (input, flow, memory) =
            (Table::read(&input)?, Table::read(&flow)?, Table::read(&memory)?);
        let [source, index, shown] = optional.map(|path| match path.exists() {
            true => Table::read(&path),
            false => Ok(Table::of(&path, String::new())),
        });
        let (source, index, shown) = (source?, index?, shown?);

        let inputs = rows(&input, ["VARIABLE"])?;
        let flows = rows(&flow, ["FROM", "TO"])?;
        let memory = rows(&memory, ["VARIABLE", "SITE"])?;
        let sources = rows(&source, ["VARIABLE"])?;
        let indices = rows(&index, ["VARIABLE", "SITE"])?;

        let named = [inputs.as_flattened(), flows.as_flattened(), sources.as_flattened()];
        let variables =
            number(named.into_iter().flatten().chain(memory.iter().map(|[variable, _]| variable)));
        let sites = number(memory.iter().map(|[_, site]| site));
        let variable = |name: &str| Variable(variables[name]);
        let operand = |[name, site]: &[&str; 2]| {
            Some((Variable(*variables.get(name)?), SiteId(*sites.get(site)?)))
        };
        Ok(Self {
            variables: in_order(&variables),
            sites: in_order(&sites),
            inputs: inputs.iter().map(|[name]| variable(name)).collect(),
            flows: flows.iter().map(|[from, to]| (variable(from), variable(to))).collect(),
            memory: memory.iter().filter_map(operand).collect(),
            sources: sources.iter().map(|[name]| variable(name)).collect(),
            indices: indices.iter().filter_map(operand).collect(),
            traits: read_traits(&shown, &sites)?,
        })
    }

    /// Renumbers the sites to follow `names`. Facts about other sites are dropped.
    pub(super) fn order_sites(&mut self, names: Vec<String>) {
        let ids: HashMap<&String, SiteId> = names.iter().zip((0..).map(SiteId)).collect();
        let new_ids: Vec<_> = self.sites.iter().map(|name| ids.get(name).copied()).collect();
        let renumber = |site: &mut SiteId| new_ids[site.index()].map(|id| *site = id).is_some();
        self.memory.retain_mut(|(_, site)| renumber(site));
        self.indices.retain_mut(|(_, site)| renumber(site));
        self.traits.retain_mut(|(site, _)| renumber(site));
        self.sites = names;
    }
}

fn read_traits(table: &Table, sites: &HashMap<&str, u32>) -> Result<Vec<(SiteId, Trait)>> {
    let known: HashMap<_, _> =
        Trait::value_variants().iter().map(|&each| (each.to_string(), each)).collect();
    let mut traits = Vec::new();
    for row in table.rows(["SITE", "TRAIT"]) {
        let (line, [site, name]) = row?;
        let unknown = || {
            table.error(line, format!("\"{name}\" is no trait"), "see the manual for their names")
        };
        let shown = *known.get(name).ok_or_else(unknown)?;
        traits.extend(sites.get(site).map(|&site| (SiteId(site), shown)));
    }
    Ok(traits)
}

fn rows<'a, const N: usize>(table: &'a Table, columns: [&str; N]) -> Result<Vec<[&'a str; N]>> {
    table.rows(columns).map(|row| Ok(row?.1)).collect()
}

fn number<'a, 'b: 'a>(symbols: impl Iterator<Item = &'a &'b str>) -> HashMap<&'b str, u32> {
    let mut numbers: HashMap<&str, u32> = symbols.map(|&symbol| (symbol, 0)).collect();
    let mut sorted: Vec<_> = numbers.iter_mut().collect();
    sorted.sort_unstable_by_key(|(symbol, _)| **symbol);
    for (position, (_, number)) in (0..).zip(sorted) {
        *number = position;
    }
    numbers
}

fn in_order(numbers: &HashMap<&str, u32>) -> Vec<String> {
    let mut symbols = vec![String::new(); numbers.len()];
    for (&symbol, &number) in numbers {
        symbols[number as usize] = symbol.to_owned();
    }
    symbols
}
