//! Evidence files: on each line a site, a tab, and `true` or `false`.

use super::Evidence;
use crate::{error::Result, files::Table};
use std::{collections::HashMap, path::Path};

/// Sets the entries of `evidence` that the file names. `sites` holds the name of each entry.
pub fn read_evidence(path: &Path, sites: &[&str], evidence: &mut [Evidence]) -> Result<()> {
    let indices: HashMap<&str, usize> = sites.iter().copied().zip(0..).collect();
    let table = Table::read(path)?;
    let mut first_lines = HashMap::new();
    for row in table.rows(["SITE", "true|false"]) {
        let (line, [site, word]) = row?;
        let value = word.to_ascii_lowercase().parse::<bool>().map_err(|_| {
            table.error(
                line,
                format!("\"{word}\" is neither true nor false"),
                "write true or false after the tab",
            )
        })?;
        let &index = indices.get(site).ok_or_else(|| {
            table.error(
                line,
                format!("there is no site \"{site}\""),
                "use a name from the site column of `bayzzer rank`",
            )
        })?;
        let &mut (first_line, first_value) = first_lines.entry(index).or_insert((line, value));
        if first_value != value {
            let cause = format!("{site} is {value} here, but {first_value} on line {first_line}");
            return Err(table.error(line, cause, "remove one of the two lines"));
        }
        evidence[index] = Some(value);
    }
    Ok(())
}
