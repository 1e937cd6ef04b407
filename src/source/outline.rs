//! What a file of C or C++ defines, and where its functions are. It goes by words and brackets
//! alone, so that it needs no compiler options and reads a grammar or a template too.

use once_cell::sync::Lazy;
use regex::Regex;
use std::ops::RangeInclusive;

static TOKEN: Lazy<Regex> = Lazy::new(|| {
    Regex::new(concat!(
        r#"//.*|/\*(?s:.*?)\*/|"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|"#,
        r"\\\r?\n|\n|[0-9A-Za-z_]+|[-+<>=!]=|->|::|[^ \t\r]"
    ))
    .expect("the pattern is valid")
});

#[rustfmt::skip]
const KEYWORDS: [&str; 34] = [
    "NULL", "bool", "break", "case", "char", "class", "const", "continue", "default", "delete", "do",
    "double", "else", "enum", "float", "for", "goto", "if", "int", "long", "private", "protected",
    "public", "return", "short", "signed", "size_t", "sizeof", "static", "struct", "union",
    "unsigned", "void", "while",
];

#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
    /// The number of the preprocessor's directive that it is part of.
    directive: Option<u32>,
    is_in_first_column: bool,
}

impl Token<'_> {
    /// Whether it is outside all directives.
    pub fn is_code(&self) -> bool {
        self.directive.is_none()
    }

    pub(super) fn starts_directive(&self) -> bool {
        self.text == "#" && self.directive == Some(self.line)
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|first: char| first == '_' || first.is_ascii_alphabetic())
            && !KEYWORDS.contains(&self.text)
    }
}

/// Without comments.
pub(crate) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut all, mut line, mut directive, mut is_line_new) = (Vec::new(), 1, None, true);
    for found in TOKEN.find_iter(text) {
        let token = found.as_str();
        if token == "\n" {
            (directive, is_line_new) = (None, true);
        } else if !["//", "/*", "\\"].iter().any(|start| token.starts_with(start)) {
            if std::mem::take(&mut is_line_new) && token == "#" {
                directive = Some(line);
            }
            let is_in_first_column = text[..found.start()].ends_with('\n');
            all.push(Token { text: token, line, directive, is_in_first_column });
        }
        line += token.matches('\n').count() as u32;
    }
    all
}

/// Of a macro, a type, a member, a global or a local array.
pub(crate) struct Definition<'a> {
    pub lines: RangeInclusive<u32>,
    pub names: Vec<&'a str>,
    /// The names that it is made from.
    pub needs: Vec<&'a str>,
    /// Whether other units can use it, although it is in no header.
    pub is_linked: bool,
    /// A structure's name says nothing of what merely points to it.
    pub is_structure: bool,
}

#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub tokens: Vec<Token<'a>>,
    pub definitions: Vec<Definition<'a>>,
    /// Their bodies, in order.
    pub(super) functions: Vec<RangeInclusive<u32>>,
}

enum Scope<'a> {
    Namespace,
    /// With what came before its brace.
    Structure(Vec<Token<'a>>),
    /// With the line of its brace.
    Function(u32),
    Block,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let (tokens, mut outline) = (tokens(text), Self::default());
        for directive in tokens.chunk_by(|left, right| left.directive == right.directive) {
            if let [hash, Token { text: "define", .. }, name, ..] = directive
                && hash.directive.is_some()
            {
                outline.define(vec![name.text], directive, false);
            }
        }
        outline.read_code(tokens.iter().copied().filter(|token| token.directive.is_none()));
        Self { tokens, ..outline }
    }

    pub fn function_around(&self, line: u32) -> Option<&RangeInclusive<u32>> {
        let first = self.functions.partition_point(|body| *body.end() < line);
        self.functions.get(first).filter(|body| body.contains(&line))
    }

    pub fn tokens_on(&self, lines: RangeInclusive<u32>) -> &[Token<'a>] {
        let rest = &self.tokens[self.tokens.partition_point(|token| token.line < *lines.start())..];
        &rest[..rest.partition_point(|token| token.line <= *lines.end())]
    }

    pub fn has_statement_on(&self, lines: RangeInclusive<u32>) -> bool {
        self.tokens_on(lines).iter().any(|token| token.is_code() && token.text == ";")
    }

    fn read_code(&mut self, code: impl Iterator<Item = Token<'a>>) {
        let (mut scopes, mut statement) = (Vec::new(), Vec::new());
        // The braces of an initialiser or an enumeration belong to their statement.
        let mut inner_braces = 0;
        for token in code {
            let is_in_function = matches!(scopes.last(), Some(Scope::Function(_) | Scope::Block));
            match token.text {
                "{" if inner_braces > 0 || opens_list(&statement) => {
                    inner_braces += 1;
                    statement.push(token);
                }
                "}" if inner_braces > 0 => {
                    inner_braces -= 1;
                    statement.push(token);
                }
                "{" => {
                    scopes.push(scope_after(std::mem::take(&mut statement), token, is_in_function))
                }
                "}" => {
                    // Both sides of an #if may have opened a block.
                    while token.is_in_first_column && matches!(scopes.last(), Some(Scope::Block)) {
                        scopes.pop();
                    }
                    statement.clear();
                    match scopes.pop() {
                        Some(Scope::Function(start)) => self.functions.push(start..=token.line),
                        Some(Scope::Structure(head)) => statement = [head, vec![token]].concat(),
                        _ => {}
                    }
                }
                ";" => {
                    statement.push(token);
                    let names = declared_by(&statement, is_in_function);
                    let is_own = |token: &Token| matches!(token.text, "static" | "typedef");
                    let is_linked = scopes.iter().all(|scope| matches!(scope, Scope::Namespace));
                    self.define(names, &statement, is_linked && !statement.iter().any(is_own));
                    (statement, inner_braces) = (Vec::new(), 0);
                }
                _ => statement.push(token),
            }
        }
    }

    fn define(&mut self, names: Vec<&'a str>, tokens: &[Token<'a>], is_linked: bool) {
        let (Some(first), Some(last), false) = (tokens.first(), tokens.last(), names.is_empty())
        else {
            return;
        };
        let is_structure = first.directive.is_none() && has(tokens, "}") && !has(tokens, "{");
        let needs = tokens.iter().filter(|token| token.is_name() && !names.contains(&token.text));
        let (lines, needs) = (first.line..=last.line, needs.map(|token| token.text).collect());
        self.definitions.push(Definition { lines, names, needs, is_linked, is_structure });
    }
}

fn has(tokens: &[Token], text: &str) -> bool {
    tokens.iter().any(|token| token.text == text)
}

fn opens_list(statement: &[Token]) -> bool {
    match statement.last().map(|token| token.text) {
        Some("=") => true,
        _ => has(statement, "enum") && !has(statement, "("),
    }
}

fn scope_after<'a>(head: Vec<Token<'a>>, brace: Token, is_in_function: bool) -> Scope<'a> {
    let is_call = |pair: &[Token]| {
        pair[1].text == "("
            && !matches!(pair[0].text, "__attribute__" | "alignas" | "(" | "aligned")
    };
    if is_in_function {
        Scope::Block
    } else if head.windows(2).any(is_call) {
        Scope::Function(brace.line)
    } else if ["struct", "class", "union"].iter().any(|word| has(&head, word)) {
        Scope::Structure(head)
    } else if has(&head, "namespace") || has(&head, "extern") {
        Scope::Namespace
    } else {
        Scope::Function(brace.line)
    }
}

/// In a function only arrays count, since their lines have no code to be flagged.
fn declared_by<'a>(statement: &[Token<'a>], is_in_function: bool) -> Vec<&'a str> {
    let is_enumeration = has(statement, "enum") && !has(statement, "(");
    let (mut names, mut depth, mut is_in_value) = (Vec::new(), 0, false);
    for (at, pair) in statement.windows(2).enumerate() {
        let before = |back: usize| at.checked_sub(back).map_or("", |at| statement[at].text);
        match pair[0].text {
            "{" | "}" if is_enumeration => is_in_value = false,
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = i32::max(depth - 1, 0),
            "=" if depth == 0 => is_in_value = true,
            "," if depth == 0 => is_in_value = false,
            _ => {}
        }
        let is_declarator = if is_in_function {
            let follows_type =
                at > 0 && !matches!(before(1), "." | "->" | ")" | ":" | "return" | "else" | "do");
            depth == 0 && pair[1].text == "[" && follows_type && statement[0].text != "*"
        } else {
            (depth == 0 && matches!(pair[1].text, "[" | "=" | "," | ";" | ":" | "{" | "}"))
                || (depth == 1 && [before(2), before(1)] == ["(", "*"] && pair[1].text == ")")
        };
        if pair[0].is_name() && is_declarator && !is_in_value {
            names.push(pair[0].text);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_found_with_their_lines() {
        let outline = Outline::of(
            r#"#define LIMIT (8 \
  * UNIT) // of "{"
typedef struct header {
  char name[LIMIT], *text;
  int (*call)(int unnamed);
} header_t;
enum kind { FIRST = LIMIT, SECOND };
static const int table[] = { [FIRST] = 1,
  2 };
int declared(int parameter);
extern "C" {
struct header *make(int count) {
  char local[16];
  if (count) { local[count] = '{'; }
  return list[count];
}
}
int last;"#,
        );
        let described = |each: &Definition| format!("{:?} {}", each.lines, each.names.join(" "));
        assert_eq!(
            Vec::from_iter(outline.definitions.iter().map(described)),
            [
                "1..=2 LIMIT",
                "4..=4 name text",
                "5..=5 call",
                "3..=6 header header_t",
                "7..=7 kind FIRST SECOND",
                "8..=9 table",
                "13..=13 local",
                "18..=18 last"
            ]
        );
        assert_eq!(outline.function_around(14), Some(&(12..=16)));
    }
}
