//! `bayzzer explain`.

use crate::support::*;
use std::fs;

#[test]
fn a_sites_place_is_explained_by_its_flow_findings_evidence_effort_and_seed() {
    let workspace = Workspace::new();
    let [sibling, unreached] = ["sibling", "unreached"].map(|site| line_of("armed.c", site));
    workspace.build("armed.c", "-O1 -DDRIVER -fsanitize=fuzzer").seed([0, 0]).write("armed", "");
    workspace.write("found.sarif", crate::placing::sarif("lint", "armed.c", &[sibling]));
    workspace.command("bayzzer analyze target --findings found.sarif").succeeds();
    workspace.fuzz_until("-t 2000 -- ./target", |status| {
        confirmed(status, 1) && status["rounds"].as_u64() > Some(0)
    });
    let explain = |line| {
        workspace.command(&format!("bayzzer explain out armed.c:{line} --json")).json()["sites"][0]
            .take()
    };

    let site = explain(sibling);
    assert!(
        site["attempts"].as_u64() > Some(0) && site["mutants"].as_u64() >= Some(16),
        "{site:#}"
    );
    assert_eq!(site["path_starts_at_input"], true);
    let path: Vec<_> =
        items(&site["path"]).iter().filter_map(|step| step["source"].as_str()).collect();
    assert_contains(&path.join("\n"), &["faulty(data[0] % 16);", "sink = table[index];"]);
    for (kind, words) in [("finding", "lint overflow"), ("trigger", "was triggered")] {
        let influence =
            items(&site["influences"]).iter().find(|each| each["kind"] == kind).unwrap();
        assert!(influence["change"].as_f64() > Some(0.0));
        assert_contains(influence["description"].as_str().unwrap(), &[words]);
    }
    assert_eq!(site["nearest_seed"]["reaches"], true);
    assert!(fs::read(site["nearest_seed"]["path"].as_str().unwrap()).unwrap().len() >= 2);

    let seed = explain(unreached)["nearest_seed"].take();
    assert!(seed["reaches"] == false && seed["distance"].as_u64() > Some(0), "{seed}");
    let line = format!("bayzzer explain out programs/armed.c:{unreached}:3");
    let short = workspace.command(&line).succeeds();
    assert_contains(
        &short,
        &["This line was never reached.", "branches from its function", "from-input x"],
    );
    assert!(short.lines().count() < 14 && !short.contains("flow     from"), "{short}");
    let long = workspace.command(&format!("{line} --details")).succeeds();
    assert_contains(&long, &["This line was never reached.", "flow     from the input"]);

    for (place, words) in
        [("armed.c:1", "the nearest are"), ("other.c:1", "no code from"), ("armed.c", "FILE:LINE")]
    {
        assert_contains(&workspace.command("bayzzer explain out").arg(place).refuses(), &[words]);
    }
}

#[test]
fn the_ranking_has_one_row_for_each_line_unless_more_are_asked_for() {
    let workspace = Workspace::new();
    workspace.build("lineage.c", "-O1");
    let places = |options: &str| -> Vec<String> {
        let printed = workspace.command(&format!("bayzzer rank target {options}")).succeeds();
        printed
            .lines()
            .skip(1)
            .map(|row| row.split("  ").filter(|part| !part.is_empty()).nth(4).unwrap().to_owned())
            .collect()
    };
    let (lines, mut sites) = (places(""), places("--sites"));
    assert!(sites.len() == workspace.rank("target").len() && sites.len() > lines.len());
    let mut seen = std::collections::HashSet::new();
    sites.retain(|place| seen.insert(place.clone()));
    assert_eq!(lines, sites);
    assert_eq!(places("--top 2"), lines[..2]);
    assert_eq!(workspace.rank("target --top 3").len(), 3);
}
