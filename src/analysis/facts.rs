//! The input relations of `datalog/`, read from tab-separated files.

use crate::{
    error::Result,
    files::Table,
    program::{SiteId, index_type},
};
use std::{collections::HashMap, path::Path};

index_type!(Variable);

pub(super) const FILES: [&str; 4] = ["Input.facts", "Flow.facts", "Memory.facts", "Source.facts"];

/// Symbols are numbered in sorted order, so the order of lines in the files changes nothing.
#[derive(Debug, Default)]
pub struct Facts {
    /// Their names. A tool ends each with `@` and the place that it comes from.
    pub variables: Vec<String>,
    pub sites: Vec<String>,
    pub inputs: Vec<Variable>,
    pub flows: Vec<(Variable, Variable)>,
    pub memory: Vec<(Variable, SiteId)>,
    /// The variables that really come from the input. `Source.facts` is optional.
    pub sources: Vec<Variable>,
}

impl Facts {
    pub fn read(folder: &Path) -> Result<Self> {
        let [input, flow, memory, source] = FILES.map(|name| folder.join(name));
        let (input, flow, memory) =
            (Table::read(&input)?, Table::read(&flow)?, Table::read(&memory)?);
        let source = source.exists().then(|| Table::read(&source)).transpose()?;

        let inputs = rows(&input, ["VARIABLE"])?;
        let flows = rows(&flow, ["FROM", "TO"])?;
        let memory = rows(&memory, ["VARIABLE", "SITE"])?;
        let sources = source.as_ref().map_or(Ok(Vec::new()), |table| rows(table, ["VARIABLE"]))?;

        let named = [inputs.as_flattened(), flows.as_flattened(), sources.as_flattened()];
        let variables =
            number(named.into_iter().flatten().chain(memory.iter().map(|[variable, _]| variable)));
        let sites = number(memory.iter().map(|[_, site]| site));
        let variable = |name: &str| Variable(variables[name]);
        Ok(Self {
            variables: in_order(&variables),
            sites: in_order(&sites),
            inputs: inputs.iter().map(|[name]| variable(name)).collect(),
            flows: flows.iter().map(|[from, to]| (variable(from), variable(to))).collect(),
            memory: memory
                .iter()
                .map(|[name, site]| (variable(name), SiteId(sites[site])))
                .collect(),
            sources: sources.iter().map(|[name]| variable(name)).collect(),
        })
    }

    /// Renumbers the sites to follow `names`. Facts about other sites are dropped.
    pub(super) fn order_sites(&mut self, names: Vec<String>) {
        let ids: HashMap<&String, SiteId> = names.iter().zip((0..).map(SiteId)).collect();
        let renumbered = |&(variable, site): &(Variable, SiteId)| {
            Some((variable, *ids.get(&self.sites[site.index()])?))
        };
        self.memory = self.memory.iter().filter_map(renumbered).collect();
        self.sites = names;
    }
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
