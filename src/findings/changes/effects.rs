//! The lines that a change bears on, although they are as they were: the uses of what it defines,
//! and what its checks guarded.

use super::git::Hunk;
use crate::source::{Definition, Outline, Token, tokens};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::RangeInclusive,
};

/// Through so many definitions that are made from one another.
const MOST_STEPS: usize = 4;
const MOST_GUARDED_LINES: usize = 32;
/// They are looked for within so many lines of the check.
const FARTHEST_GUARDED: u32 = 1000;

pub(super) struct Source<'a> {
    pub outline: Outline<'a>,
    pub hunks: &'a [Hunk],
    /// Other files may include it.
    pub is_header: bool,
}

/// Where a name means what has changed.
struct Extent<'a> {
    /// None for all sources.
    source: Option<usize>,
    lines: RangeInclusive<u32>,
    /// The name whose own definition has changed.
    cause: &'a str,
    spreads: bool,
}

#[derive(Default)]
pub(super) struct ChangedNames<'a>(HashMap<&'a str, Vec<Extent<'a>>>);

impl<'a> ChangedNames<'a> {
    pub fn in_all(sources: &[Source<'a>]) -> Self {
        let mut changed = Self::default();
        let all = sources.iter().enumerate().flat_map(|(number, source)| {
            source.outline.definitions.iter().map(move |definition| (number, source, definition))
        });
        let mut unchanged: Vec<_> = all.collect();
        for step in 0..=MOST_STEPS {
            let cause_of = |&(number, source, definition): &(usize, &Source, &Definition<'a>)| {
                if step == 0 {
                    return source.has_changed(&definition.lines).then(|| definition.names[0]);
                }
                let mut extents = definition
                    .needs
                    .iter()
                    .flat_map(|name| changed.extents(name, number, *definition.lines.start()));
                extents.find(|extent| extent.spreads).map(|extent| extent.cause)
            };
            let mut found = Vec::new();
            unchanged
                .retain(|each| cause_of(each).map(|cause| found.push((*each, cause))).is_none());
            for ((number, source, definition), cause) in found {
                changed.add(number, source, definition, cause);
            }
        }
        changed
    }

    /// By line: the name whose change it rests on.
    pub fn uses_in(&self, number: usize, source: &Source) -> BTreeMap<u32, &'a str> {
        let in_code = |token: &&Token| source.outline.function_around(token.line).is_some();
        let cause = |token: &Token| {
            Some((token.line, self.extents(token.text, number, token.line).next()?.cause))
        };
        source.outline.tokens.iter().filter(in_code).filter_map(cause).collect()
    }

    fn add(&mut self, number: usize, source: &Source, definition: &Definition<'a>, cause: &'a str) {
        let function = source.outline.function_around(*definition.lines.start());
        let is_shared = function.is_none() && (source.is_header || definition.is_linked);
        for name in &definition.names {
            self.0.entry(name).or_default().push(Extent {
                source: (!is_shared).then_some(number),
                lines: function.cloned().unwrap_or(1..=u32::MAX),
                cause,
                spreads: !definition.is_structure,
            });
        }
    }

    fn extents(&self, name: &str, source: usize, line: u32) -> impl Iterator<Item = &Extent<'a>> {
        self.0.get(name).into_iter().flatten().filter(move |extent| {
            extent.source.is_none_or(|own| own == source) && extent.lines.contains(&line)
        })
    }
}

impl Source<'_> {
    pub fn changes_a_definition(&self) -> bool {
        self.outline.definitions.iter().any(|definition| self.has_changed(&definition.lines))
    }

    /// By more than comments.
    pub fn is_edited(&self) -> bool {
        self.has_changed(&(0..=u32::MAX))
    }

    pub fn edits_a_function(&self) -> bool {
        let is_inside = |line| self.outline.function_around(line).is_some();
        self.hunks.iter().any(|hunk| hunk.flagged_lines().any(is_inside))
    }

    /// After a check that has been deleted or edited: the function's next line, and its later ones
    /// that use what was checked, or what is computed from that.
    pub fn guarded_by(&self, hunk: &Hunk) -> Vec<u32> {
        let removed = tokens(&hunk.removed);
        let mut names = checked_by(&removed);
        let Some(function) =
            self.outline.function_around(hunk.new.start).filter(|_| !names.is_empty())
        else {
            return Vec::new();
        };
        let mut guarded = Vec::new();
        let rest = self.outline.tokens_on(
            hunk.new.end..=hunk.new.end.saturating_add(FARTHEST_GUARDED).min(*function.end()),
        );
        for line in rest.chunk_by(|left, right| left.line == right.line) {
            if guarded.len() == MOST_GUARDED_LINES {
                break;
            }
            let uses = |token: &Token| names.contains(token.text);
            if line.iter().any(uses) || (guarded.is_empty() && line.iter().any(Token::is_name)) {
                guarded.push(line[0].line);
            }
            if let Some(sign) =
                line.iter().position(|token| matches!(token.text, "=" | "+=" | "-="))
                && line[sign..].iter().any(uses)
            {
                names.extend(
                    line[..sign].last().filter(|token| token.is_name()).map(|token| token.text),
                );
            }
        }
        guarded
    }

    /// By more than comments.
    fn has_changed(&self, lines: &RangeInclusive<u32>) -> bool {
        let first = self.hunks.partition_point(|hunk| hunk.new.end <= *lines.start());
        let mut near = self.hunks[first..].iter().take_while(|hunk| hunk.new.start <= *lines.end());
        near.any(|Hunk { new, removed, .. }| {
            let shared = new.start.max(*lines.start())..=(new.end - 1).min(*lines.end());
            !self.outline.tokens_on(shared).is_empty() || !tokens(removed).is_empty()
        })
    }
}

/// The names in the conditions of branches, loops and assertions.
fn checked_by<'a>(code: &[Token<'a>]) -> HashSet<&'a str> {
    let is_check = |word: &str| {
        let word = word.to_ascii_lowercase();
        matches!(&*word, "if" | "while" | "for")
            || ["assert", "check", "ensure", "require", "verify"]
                .iter()
                .any(|part| word.contains(part))
    };
    let (mut names, mut depth) = (HashSet::new(), 0);
    for pair in code.windows(2) {
        match pair[1].text {
            "(" if depth > 0 || is_check(pair[0].text) => depth += 1,
            ")" if depth > 0 => depth -= 1,
            _ => {}
        }
        // Of `header->size`, only the member was checked.
        if depth > 0 && pair[1].is_name() {
            names.insert(pair[1].text);
        } else if matches!(pair[1].text, "->" | ".") && depth > 0 {
            names.remove(pair[0].text);
        }
    }
    names
}
