//! The manual's walkthrough works as it is printed.

use crate::support::*;

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn its_commands_find_shrink_and_fix_the_fault() {
    let page = include_str!("../../docs/getting-started.md");
    let [library, harness] = blocks(page, "c")[..] else { panic!("not two sources") };
    let workspace = Workspace::new();
    workspace.write("settings.c", library).write("harness.c", harness);
    let printed = workspace.shell(&format!("set -e\n{}", blocks(page, "sh").concat())).succeeds();
    assert_contains(&printed, &["settings.c:11: stack-buffer-overflow", "No faults."]);
    assert_eq!(workspace.read("regressions/long-name"), blocks(page, "")[2].trim_end());
}
