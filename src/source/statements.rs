//! Statements, as far as words and brackets tell.

use super::{Outline, Token};
use std::{collections::HashMap, ops::RangeInclusive};
use xxhash_rust::xxh64::xxh64;

/// By line: a name for its code that lasts while other lines come and go. Lines of one function
/// that read alike are told apart by their order and their number.
pub(crate) fn statement_ids(text: &str) -> HashMap<u32, u64> {
    let outline = Outline::of(text);
    let mut alike = HashMap::<_, Vec<u32>>::new();
    for line in outline.tokens.chunk_by(|left, right| left.line == right.line) {
        let function = outline.function_around(line[0].line).map(|body| *body.start());
        let words = String::from_iter(line.iter().map(|token| token.text));
        alike.entry((function, words)).or_default().push(line[0].line);
    }
    let ids = alike.iter().flat_map(|((_, words), lines)| {
        let id = move |order| xxh64(format!("{order}/{} {words}", lines.len()).as_bytes(), 0);
        lines.iter().enumerate().map(move |(order, &line)| (line, id(order)))
    });
    ids.collect()
}

/// The lines that a compiler may leave out as a whole: each side of an `#if` that holds
/// statements, each `if` with its body, and each function.
pub(crate) fn conditional_spans(outline: &Outline) -> Vec<RangeInclusive<u32>> {
    let tokens = &outline.tokens;
    let (mut spans, mut open) = (outline.functions.clone(), Vec::new());
    for pair in tokens.windows(2).filter(|pair| pair[0].starts_directive()) {
        let line = pair[0].line;
        if pair[1].text.starts_with("el") || pair[1].text == "endif" {
            spans.extend(open.pop().map(|start| start + 1..=line - 1));
        }
        if pair[1].text.starts_with("el") || pair[1].text.starts_with("if") {
            open.push(line);
        }
    }
    spans.retain(|span| !span.is_empty() && outline.function_around(*span.start()).is_some());
    let ends = closers(tokens);
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.text == "if") {
        let body = (at + 1..at + 3).find_map(|next| ends.get(&next)).map(|end| end + 1);
        let Some(mut end) = body.filter(|_| token.is_code()) else { continue };
        while let Some(next) = tokens.get(end).filter(|next| next.text != ";") {
            end = ends.get(&end).copied().unwrap_or(end);
            if matches!(next.text, "{" | "}") {
                break;
            }
            end += 1;
        }
        spans.extend(tokens.get(end).map(|last| token.line..=last.line));
    }
    spans
}

/// For each bracket that opens, the place of the one that closes it.
fn closers(tokens: &[Token]) -> HashMap<usize, usize> {
    let (mut ends, mut open) = (HashMap::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.is_code()) {
        match token.text {
            "(" | "{" => open.push(at),
            ")" | "}" => ends.extend(open.pop().map(|start| (start, at))),
            _ => {}
        }
    }
    ends
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_that_may_be_left_out_has_its_lines() {
        let text = "void f(int x) {\n#if A\n  x++;\n#else\n  x--;\n#endif\n  if (g(x))\n    h(x, 1);\n  \
            if (x) {\n    x = 0;\n  }\n}\n#ifdef B\nint y;\n#endif\n";
        assert_eq!(conditional_spans(&Outline::of(text)), [1..=12, 3..=3, 5..=5, 7..=8, 9..=11]);
    }

    #[test]
    fn a_statement_keeps_its_name_when_it_moves_and_shares_it_with_no_twin() {
        let before = statement_ids("void f() {\n*p++ = 0;\n*p++ = 0;\n}");
        let after = statement_ids("\nvoid f() {\n  *p++=0; // note\ng();\n*p++ = 0;\n}");
        assert_eq!([before[&2], before[&3]], [after[&3], after[&5]]);
        assert_ne!(before[&2], before[&3]);
    }
}
