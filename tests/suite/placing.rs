//! Findings are placed on blocks, kept with the analysis, and raise sites in the ranking.

use crate::support::*;
use serde_json::{Value, json};

fn line(site: &str) -> u64 {
    line_of("flagged.c", site)
}

fn flagged() -> Workspace {
    let workspace = Workspace::new();
    workspace.build("flagged.c", "-O1 -DPERSISTENT");
    workspace
}

fn analyze(workspace: &Workspace, options: &str) -> Value {
    workspace
        .command(&format!("bayzzer analyze target --value-flow builtin --json {options}"))
        .json()
}

/// One tool's SARIF for these sites of `flagged.c`, from another checkout.
pub fn sarif(tool: &str, file: &str, lines: &[u64]) -> String {
    let result = |line: &u64| {
        let place = json!({"artifactLocation": {"uri": file}, "region": {"startLine": line}});
        json!({"ruleId": "overflow", "message": {"text": "?"}, "locations": [{"physicalLocation": place}]})
    };
    let run = json!({"tool": {"driver": {"name": tool}}, "results": lines.iter().map(result).collect::<Vec<_>>()});
    json!({"version": "2.1.0", "runs": [run]}).to_string()
}

fn finding(summary: &Value, line: u64) -> &Value {
    items(&summary["findings"]).iter().find(|finding| finding["line"] == line).unwrap()
}

fn probability(rows: &[Value], site: &str) -> f64 {
    let on_line = rows
        .iter()
        .filter(|row| row["line"] == line(site) && row["file"].as_str().unwrap().ends_with(".c"));
    on_line.map(|row| row["probability"].as_f64().unwrap()).reduce(f64::min).unwrap()
}

#[test]
fn every_finding_is_accounted_for() {
    let workspace = flagged();
    let expected = [
        ("first", "matched"),
        ("second", "matched"),
        ("inlined", "matched"),
        ("bare", "matched"),
        ("declaration", "moved"),
        ("uncalled", "unreachable"),
        ("global", "unmatched"),
    ];
    let list = expected.map(|(site, _)| format!("/elsewhere/programs/flagged.c:{}\n", line(site)));
    workspace.write("list", list.concat() + "missing.c:1\n");
    for level in ["-O0", "-O2"] {
        let summary = analyze(workspace.build("flagged.c", level), "--findings list");
        for (site, outcome) in expected {
            assert_eq!(finding(&summary, line(site))["outcome"], outcome, "{site} at {level}");
        }
        assert_eq!(finding(&summary, 1)["outcome"], "unmatched");
        assert_eq!(finding(&summary, line("declaration"))["placed_line"], line("stranger"));
        assert_eq!(summary["flagged_blocks"], 4, "two lines of one block are one target");
    }
}

#[test]
fn files_of_one_name_are_never_guessed_between() {
    let workspace = Workspace::new();
    for name in ["one", "two"] {
        workspace.write(
            &format!("{name}/util.c"),
            format!("char {name}(char *at) {{ return at[1]; }}\n"),
        );
    }
    workspace.write(
        "main.c",
        "char one(char *), two(char *);\nint main(int n, char **v) { return one(*v) + two(*v); }\n",
    );
    workspace.shell("bayzzer-cc one/util.c two/util.c main.c -o target").succeeds();
    workspace.write("list", "util.c:1\n/ci/src/two/util.c:1\n/ci/main.c:2\n/ci/tests/main.c:2\n");
    let summary = analyze(&workspace, "--findings list");
    let outcomes: Vec<_> = items(&summary["findings"])
        .iter()
        .map(|finding| (finding["file"].as_str().unwrap(), finding["outcome"].as_str().unwrap()))
        .collect();
    assert_eq!(
        outcomes,
        [
            ("/ci/main.c", "ambiguous"),
            ("/ci/src/two/util.c", "matched"),
            ("/ci/tests/main.c", "ambiguous"),
            ("util.c", "ambiguous")
        ]
    );
    assert!(summary["findings"][1]["placed_file"].as_str().unwrap().ends_with("/two/util.c"));

    workspace.write("useless", "util.c:1\nother.c:3\n");
    assert_contains(
        &workspace.command("bayzzer analyze target --findings useless").refuses(),
        &["0 matched, 0 moved, 1 ambiguous, 0 unreachable, 1 unmatched"],
    );
    assert_eq!(analyze(&workspace, "")["findings"], summary["findings"], "nothing is lost");
}

#[test]
fn paths_match_whatever_their_accents_prefixes_and_number() {
    let workspace = Workspace::new();
    workspace.write("café.c", "int main(int n, char **v) {\n  return v[n][0];\n}\n");
    workspace.shell("bayzzer-cc café.c -o target").succeeds();
    workspace.write(
        "log",
        "worker three cafe\u{301}.c:2:1: warning: odd [a-b]\nother.c(7): warning C4996: old\n",
    );
    assert_eq!(analyze(&workspace, "--findings log")["findings"][0]["outcome"], "matched");
    let noted = stderr_of(
        &mut workspace.command("bayzzer analyze target --findings log --value-flow builtin"),
    );
    assert_contains(&noted, &["1 warning(s) are in no known form", "line 2"]);

    let namesakes: String = (0..20_000).map(|number| format!("d{number}/café.c:2\n")).collect();
    workspace.write("list", format!("{namesakes}{}:2", workspace.path("café.c").display()));
    let summary = analyze(&workspace, "--findings list");
    assert_eq!(
        items(&summary["findings"]).iter().filter(|each| each["outcome"] == "matched").count(),
        1
    );
}

#[test]
fn the_score_is_the_share_of_tools_that_ran_and_flagged_the_function() {
    let workspace = flagged();
    workspace.write("found/a.sarif", sarif("a", "flagged.c", &[line("first"), line("stranger")]));
    workspace.write("found/b.sarif", sarif("b", "flagged.c", &[line("relative")]));
    workspace.write("found/c.sarif", sarif("c", "flagged.c", &[]));
    workspace.write("found/d.sarif", sarif("d", "flagged.c", &[]));
    let summary = analyze(&workspace, "--findings found");
    let scores = ["first", "relative", "stranger"]
        .map(|site| finding(&summary, line(site))["score"].clone());
    assert_eq!(scores, [0.5, 0.5, 0.25]);
}

#[test]
fn findings_outlast_a_rebuild_until_they_are_replaced() {
    let workspace = flagged();
    workspace.write("one", format!("flagged.c:{}", line("first")));
    workspace.write("two", format!("flagged.c:{}", line("stranger")));
    analyze(&workspace, "--findings one");
    workspace.build("flagged.c", "-O2");
    assert_eq!(workspace.rank("target")[0]["line"], line("first"));
    assert_eq!(items(&analyze(&workspace, "--findings two")["findings"]).len(), 1);
    assert_eq!(workspace.rank("target")[0]["line"], line("stranger"));
    assert_eq!(analyze(&workspace, "--no-findings")["findings"], json!([]));
}

#[test]
fn changed_lines_are_flagged() {
    let workspace = Workspace::new();
    tool("build-tools");
    let script = "cp \"$PROGRAMS\"/{flagged.c,main.h} .; git init -q; git add .
        git -c user.name=test -c user.email=test@example.invalid commit -qm first
        sed -i 's/data\\[1\\]/data[3]/' flagged.c; bayzzer-cc -O1 flagged.c -o target";
    workspace.shell(script).succeeds();
    let summary = analyze(&workspace, "--since HEAD");
    assert_eq!(items(&summary["findings"]).len(), 1);
    assert_eq!(finding(&summary, line("stranger"))["outcome"], "matched");
}

#[test]
fn consensus_raises_a_site_and_its_relatives_and_failure_lowers_them() {
    let workspace = flagged();
    analyze(&workspace, "");
    let (prior, paper) = (workspace.rank("target"), workspace.rank("target --model paper"));
    let with = |voters: usize| {
        for (number, tool) in ["a", "b", "c"].into_iter().enumerate() {
            let lines = if number < voters { vec![line("first")] } else { vec![] };
            workspace.write(&format!("found/{tool}.sarif"), sarif(tool, "flagged.c", &lines));
        }
        analyze(&workspace, "--findings found");
        workspace.rank("target")
    };
    let (one, all) = (with(1), with(3));
    for site in ["first", "relative"] {
        let [prior, one, all] = [&prior, &one, &all].map(|rows| probability(rows, site));
        assert!(prior < one && one < all, "{site}: {prior} {one} {all}");
    }
    assert_eq!(all[0]["line"], line("first"));
    assert!(probability(&all, "stranger") >= probability(&prior, "stranger"));
    assert_eq!(workspace.rank("target --model paper"), paper);

    workspace.write("evidence", format!("{}\tfalse", all[0]["site"].as_str().unwrap()));
    let failed = workspace.rank("target --evidence evidence");
    assert!(probability(&failed, "relative") < probability(&all, "relative"));
}

#[test]
fn a_flagged_block_without_a_site_gets_turns_under_the_default_policy() {
    let workspace = flagged();
    workspace.write("list", format!("flagged.c:{}", line("bare"))).seed("12345678");
    analyze(&workspace, "--findings list");
    workspace.fuzz_until("-- ./target", |status| status["rounds"].as_u64() >= Some(1));
    let flag = bayzzer::campaign::CampaignView::open(&workspace.path("out")).unwrap().flags[0];
    assert!(flag.reached && flag.attempts > 0, "{flag:?}");
}

#[test]
fn flags_in_files_of_one_name_keep_their_evidence_apart() {
    let workspace = Workspace::new();
    for side in ["a", "b"] {
        let source =
            format!("char {side}[4]; int from_{side}(int at) {{ return {side}[at & 3]; }}\n");
        workspace.write(&format!("{side}/util.c"), source);
    }
    let main = "#include <stdlib.h>\nint from_a(int), from_b(int);\nint main(int count) { return getenv(\"B\") ? from_b(count) : from_a(count); }";
    workspace.write("main.c", main).write("list", "a/util.c:1\nb/util.c:1\n").seed("x");
    workspace.shell("bayzzer-cc -w main.c a/util.c b/util.c -o target; bayzzer analyze target --findings list").succeeds();
    let status = workspace
        .fuzz_until("-t 2000 -- ./target", |status| status["flagged"][0]["reached"] == true);
    assert_eq!(status["flagged"][1]["reached"], false);
}
