//! What the pass does with AFL++'s counters of edges.

use crate::support::*;

#[test]
fn they_are_neither_checked_nor_ranked() {
    let source = "int main(int count, char **words) {
        int sum = 0;
        for (int round = 0; round < 9; ++round)
            for (int left = rand() % 3; left; left = rand() % 3)
                sum += left > count ? 3 : rand();
        switch (rand() % 6) { case 0: sum += 5; break; case 1: sum += 7; break; case 2: sum += 11; }
        return sum == **words;
    }";
    for toolchain in [Toolchain::bundled(), Toolchain::other_clang(), Toolchain::debian()] {
        let workspace = Workspace::with(toolchain);
        let rows = workspace.compile("-O2", source).rank("target");
        let code = workspace.command("bayzzer-cc -O2 -S -emit-llvm target.c -o -").succeeds();
        // Both are the reads in `**words`.
        assert_eq!((rows.len(), code.matches("call void @__asan_report_").count()), (2, 2));
    }
}

#[test]
fn in_a_loop_they_still_skip_zero_when_they_wrap() {
    let source = "int main(int count, char **words) {
        for (int left = atoi(words[1]); left; --left) rand();
    }";
    for toolchain in [Toolchain::bundled(), Toolchain::other_clang(), Toolchain::debian()] {
        let workspace = Workspace::with(toolchain);
        workspace.compile("-O0", source);
        let counts = |rounds: u32| {
            let script = format!("afl-showmap -q -r -o map -- ./target {rounds}; cut -d: -f2 map");
            let lines = workspace.shell(&script).succeeds();
            Vec::from_iter(lines.lines().map(|count| count.parse::<u32>().unwrap()))
        };
        let edges = counts(1).len();
        for (rounds, highest) in [(7, 7), (255, 255), (256, 1), (262, 7), (511, 1), (600, 90)] {
            let found = counts(rounds);
            assert_eq!((found.len(), found.iter().max()), (edges, Some(&highest)), "{rounds}");
        }
    }
}
