//! The modules keep the order that `src/lib.rs` gives them.

use crate::support::*;
use regex::Regex;
use std::fs;

#[test]
fn no_module_imports_from_a_later_one() {
    let source = root().join("src");
    let table = fs::read_to_string(source.join("lib.rs")).unwrap();
    let cells = table.lines().filter_map(|line| line.strip_prefix("//! |")?.split('|').next());
    let order = Vec::from_iter(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    let import = Regex::new(r"crate::(?:\w+|\{[^;]*)").unwrap();
    let inner_path = Regex::new(r"::\{[^{}]*\}|::\w+").unwrap();
    for (place, module) in order.iter().enumerate() {
        for file in
            bayzzer::files::below(&source.join(module)).chain([source.join(format!("{module}.rs"))])
        {
            let text = fs::read_to_string(&file).unwrap_or_default();
            for found in import.find_iter(&text) {
                let mut outer = found.as_str()["crate::".len()..].to_owned();
                while inner_path.is_match(&outer) {
                    outer = inner_path.replace_all(&outer, "").into_owned();
                }
                let mut names = outer.split(['{', '}', ',', ' ', '\n']);
                let later = names.find(|name| order[place + 1..].contains(name));
                assert_eq!(later, None, "in {}", file.display());
            }
        }
    }
    assert!(order.len() > 20, "{order:?}");
}
