//! The report as one HTML file. The page's script builds only the rows that are on show.

mod gathered;
mod page;

pub use gathered::Gathered;
pub use page::{FindingRow, Page, SiteRow, SiteState, SourceFile};

use super::Verdicts;
use crate::triage::Checkout;
use minijinja::{Environment, context, value::Serde};
use std::collections::HashMap;

const TEMPLATE: &str = include_str!("report.html");
const STYLE: &str = include_str!("report.css");
const SCRIPTS: [&str; 5] = [
    include_str!("widgets.js"),
    include_str!("plot.js"),
    include_str!("source.js"),
    include_str!("faults.js"),
    include_str!("report.js"),
];

impl Page {
    pub fn render(&self) -> String {
        self.render_page(&Verdicts::default())
    }

    pub fn render_with(&self, verdicts: &Verdicts, checkout: &Checkout) -> String {
        self.render_page(&verdicts.clone().within(checkout))
    }

    fn render_page(&self, verdicts: &Verdicts) -> String {
        let mut names = Names::default();
        let sites = self.sites.iter().map(|site| {
            let [file, function, operation] =
                [&site.file, &site.function, &site.operation].map(|name| names.index(name));
            let millionths = (site.probability * 1e6).round() as u32;
            (file, site.line, function, operation, millionths, site.state, site.attempts)
        });
        let sites: Vec<_> = sites.collect();
        let values = context! {
            page => Serde(self),
            verdicts => Serde(verdicts),
            sites => Serde(&sites),
            names => Serde(&names.all),
            style => STYLE,
            script => SCRIPTS.join("\n"),
            // Drawn after the content is fixed, so no content can hold it.
            nonce => format!("{:032x}", fastrand::u128(..)),
            version => env!("CARGO_PKG_VERSION"),
        };
        // The name's ending turns escaping on.
        Environment::new()
            .render_named_str("report.html", TEMPLATE, values)
            .expect("the template is a constant, and accepts any page")
    }
}

/// Sites repeat few names very often, so each is written once.
#[derive(Default)]
struct Names<'a> {
    all: Vec<&'a str>,
    indices: HashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    fn index(&mut self, name: &'a str) -> usize {
        *self.indices.entry(name).or_insert_with(|| {
            self.all.push(name);
            self.all.len() - 1
        })
    }
}
