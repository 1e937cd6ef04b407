"""Each kind of trial for seconds, with the real fuzzers, on the subject in gates/."""

import json
import re
import shutil
from pathlib import Path

import pytest

from faults.__main__ import main
from faults.builds import Builds
from faults.cache import cache_root
from faults.known import read_known
from faults.processes import CORES
from faults.reach import first_reached
from faults.results import read_aimed_trials, read_trials
from faults.subject import read_subject
from faults.toolchain import toolchain

GATES = Path(__file__).with_name("gates")


def line(comment):
    lines = (GATES / "source/gates.c").read_text().splitlines()
    return next(f"gates.c:{n}" for n, text in enumerate(lines, 1) if text.endswith(comment))


@pytest.fixture
def subject(tmp_path):
    return shutil.copytree(GATES, tmp_path / "gates")


@pytest.fixture
def bench(subject, tmp_path, capsys):
    def call(command, *arguments, seconds=4):
        common = ["--subject", str(subject), "--results", str(tmp_path / "results")]
        has_trials = command not in {"learn", "model"}
        if has_trials:
            common += ["--trials", "1", "--seconds", str(seconds), "--json"]
        status = main([command, *common, *arguments])
        printed = capsys.readouterr()
        if status != 0:
            return printed.err
        return json.loads(printed.out) if has_trials else printed.out

    return call


def trials_in(folder):
    return {trial.arm: trial for trial in read_trials(folder / "results")}


@pytest.mark.parametrize("persistent", ["true", "false"])
def test_lines_are_reached_when_their_first_input_was_saved(subject, tmp_path, persistent):
    toml = subject / "subject.toml"
    command = '["gates"]' if persistent == "true" else '["gates", "@@"]'
    toml.write_text(toml.read_text().replace("true", persistent).replace('["gates"]', command))
    builds = Builds(read_subject(str(subject)), 0)
    saved = {}
    for second, text in enumerate(["short", "A" * 16, "C" * 16, "B" * 16, "B" * 17]):
        (tmp_path / text).write_text(text)
        saved[tmp_path / text] = second
    reached = first_reached(builds.subject, builds.neutral, dict(reversed(saved.items())))
    comments = ["always", "easy", "behind a byte", "never"]
    assert [reached.get(line(comment)) for comment in comments] == [1, 2, 3, None]


def test_peers_and_the_oracle_run_and_misses_are_explained(bench, subject, tmp_path):
    assert "holds no finished trial" in bench("run", "--arm", "oracle")
    known = subject / "known-faults.txt"
    known.write_text(f"{line('always')}\n{line('never')}\n")
    arms = [word for arm in ("afl", "cmplog", "libfuzzer", "oracle") for word in ("--arm", arm)]
    summary = bench("run", *arms, "--keep", seconds=6)

    trials = trials_in(tmp_path)
    assert line("behind a word") in trials["cmplog"].crash_lines
    # Whether the dictionary or cmplog finds the word first is chance.
    log = cache_root() / "campaigns/results/gates/cmplog-1/out/default/fuzzer_stats"
    assert {"-c", "-x"} <= set(log.read_text().split())
    assert line("behind a word") not in trials["afl"].crash_lines
    assert trials["libfuzzer"].crash_functions.keys() == {"gates.c:LLVMFuzzerTestOneInput"}
    assert all(trial.edges and trial.executions_per_second for trial in trials.values())
    assert summary["subjects"]["gates"]["best_peer"] in {"cmplog", "libfuzzer"}
    oracle = trials["oracle"]
    assert (oracle.commit, oracle.value_flow) == (toolchain().commit(), "svf")
    kept = cache_root() / "campaigns/results/gates/oracle-1/out"
    flagged = {f"gates.c:{flag['line']}" for flag in toolchain().ask("status", kept)["flagged"]}
    assert flagged == {line("always"), line("never")}

    misses = {(m["arm"], m["line"]): m for m in summary["subjects"]["gates"]["misses"]}
    for arm in trials:
        assert not misses[arm, line("never")]["reached"]
        assert misses[arm, line("always")]["seconds"] == 0
    assert misses["oracle", line("always")]["executions"] > 100

    bench("learn")
    assert {line("never"), line("behind a word")} <= set(read_known(known))
    assert re.search(r"\| gates( \| [01]\.\d\d){5} \|", bench("model"))


def test_a_misled_arm_is_given_lines_with_no_known_fault(bench, subject):
    known = {line(comment) for comment in ("always", "easy", "behind a byte", "behind a word")}
    (subject / "known-faults.txt").write_text("\n".join(known))
    bench("run", "--arm", "misled:FINDINGS=wrong", "--keep", seconds=2)
    kept = cache_root() / "campaigns/results/gates/misled-1/out"
    flagged = {f"gates.c:{flag['line']}" for flag in toolchain().ask("status", kept)["flagged"]}
    assert flagged
    assert not flagged & known


def test_an_aimed_trial_ends_at_its_trigger(bench, tmp_path):
    assert "`run` the peers" in bench("aim")
    assert "has no code at gates.c:1" in bench("aim", "--line", "gates.c:1")
    assert "cannot be aimed" in bench("aim", "--line", line("easy"), "--arm", "afl")
    bench("run", "--arm", "afl", seconds=2)
    # The test would not end, if the trial did not.
    bench("aim", "--line", line("easy"), seconds=100_000)
    summary = bench("aim", "--line", line("never"), "--line", line("always"), seconds=2)

    trials = {trial.line: trial for trial in read_aimed_trials(tmp_path / "results")}
    easy, never, always = (trials[line(comment)] for comment in ("easy", "never", "always"))
    assert easy.reached <= easy.triggered
    assert (never.reached, never.triggered, never.executions) == (None, None, 0)
    assert (always.reached, always.triggered) == (0, None)
    assert always.executions > 100
    assert (summary["aimed"]["bayes"]["succeeded"], summary["aimed"]["bayes"]["trials"]) == (1, 3)
    assert {race["peer"] for race in summary["races"]} == {"afl"}


def test_two_instances_run_against_two(bench, tmp_path):
    assert len(CORES) >= 2
    assert "needs 2 cores" in bench("run", "--arm", "afl-x2", "--jobs", "1")
    bench("run", "--arm", "afl-x2", "--arm", "bayes-x2", "--keep", seconds=3)
    for arm, trial in trials_in(tmp_path).items():
        out = cache_root() / f"campaigns/results/gates/{arm}-1/out"
        assert {file.parent.name for file in out.glob("*/fuzzer_stats")} == {"main", "other1"}
        assert len(list(out.glob("*/bayzzer"))) == (2 if trial.bayzzer else 0)
        assert trial.instances == 2
    assert 0 < trials_in(tmp_path)["bayes-x2"].afl_share < 1


def test_two_builds_are_compared(bench, tmp_path):
    assert "neither an installation's prefix" in bench("compare", "bayes", "x:BUILD=no-such-thing")
    other = shutil.copytree(toolchain().plugin.parent.parent, tmp_path / "other", symlinks=True)
    (other / "lib/bayzzer/commit").write_text("abc1234\n")
    comparison = bench("compare", "bayes", f"other:BUILD={other}", "--trials", "2", seconds=2)
    assert comparison["pairs"] == 2
    least, most = comparison["ratios"]["executions_per_second"]["interval"]
    assert 0 < least < most
    assert trials_in(tmp_path)["other"].commit == "abc1234"
