//! One spelling for each tool and each path.

use std::path::Path;

/// The extensions of C and C++ files that are compiled.
pub const UNITS: [&str; 5] = ["c", "cc", "cpp", "cxx", "c++"];
/// The extensions of those that are included.
pub const HEADERS: [&str; 9] = ["h", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp", "tcc"];

/// How tools' names start, in lower case and without punctuation. The first match wins.
const TOOLS: [(&str, &str); 12] = [
    ("clangtidy", "clang-tidy"),
    ("clang", "clang"),
    ("scanbuild", "clang"),
    ("codeql", "codeql"),
    ("cppcheck", "cppcheck"),
    ("flawfinder", "flawfinder"),
    ("gcc", "gcc"),
    ("gnuc", "gcc"),
    ("infer", "infer"),
    ("fbinfer", "infer"),
    ("facebookinfer", "infer"),
    ("semgrep", "semgrep"),
];

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|end| own.eq_ignore_ascii_case(end)))
}

pub fn tool(name: &str) -> String {
    let name = super::text::shortened(name).to_lowercase();
    let letters: String = name.chars().filter(|character| character.is_alphanumeric()).collect();
    let known = TOOLS.iter().find(|(start, _)| letters.starts_with(start));
    known.map_or(name, |&(_, canonical)| canonical.to_owned())
}

/// With forward slashes, and without the `.` and `..` that can be resolved.
pub fn path(written: &str) -> String {
    let written = written.trim();
    let mut parts = Vec::new();
    for part in written.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if written.starts_with(['/', '\\']) { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}
