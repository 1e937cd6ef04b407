"""Each kind of trial for seconds, with the real fuzzers, on the subject in gates/."""

import json
import os
import shutil
import uuid
from pathlib import Path

import pytest

from faults.__main__ import main
from faults.builds import Builds
from faults.cache import cache_root
from faults.edges import edges_in_time
from faults.known import read_known
from faults.processes import CORES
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
        has_trials = command != "learn"
        if has_trials:
            common += ["--trials", "1", "--seconds", str(seconds), "--json"]
        common += ["--peer-seconds", str(seconds)] * (command == "run")
        status = main([command, *common, *arguments])
        printed = capsys.readouterr()
        if status != 0:
            return printed.err
        return json.loads(printed.out) if has_trials else printed.out

    return call


def trials_in(folder):
    return {trial.arm: trial for trial in read_trials(folder / "results")}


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
    assert "gates.c:1 is unmatched" in bench("aim", "--line", "gates.c:1")
    assert "cannot be aimed" in bench("aim", "--line", line("easy"), "--arm", "afl")
    bench("run", "--arm", "afl", seconds=2)
    # The test would not end, if the trial did not.
    bench("aim", "--line", line("easy"), seconds=100_000)
    summary = bench("aim", "--line", line("never"), "--line", line("always"), seconds=2)

    trials = {trial.line: trial for trial in read_aimed_trials(tmp_path / "results")}
    easy, never, always = (trials[line(comment)] for comment in ("easy", "never", "always"))
    assert easy.triggered is not None
    assert (never.triggered, never.executions) == (None, 0)
    assert always.triggered is None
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
    assert 0 < trials_in(tmp_path)["bayes-x2"].worker_share < 1


def test_two_builds_are_compared(bench, tmp_path):
    assert "neither an installation's prefix" in bench("compare", "bayes", "x:BUILD=no-such-thing")
    other = shutil.copytree(toolchain().plugin.parent.parent, tmp_path / "other", symlinks=True)
    (other / "lib/bayzzer/commit").write_text("abc1234\n")
    comparison = bench("compare", "bayes", f"other:BUILD={other}", "--trials", "2", seconds=2)
    assert comparison["pairs"] == 2
    least, most = comparison["ratios"]["executions_per_second"]["interval"]
    assert 0 < least < most
    assert trials_in(tmp_path)["other"].commit == "abc1234"


# LibAFL takes minutes to build, and a newer Rust than ours: TEST_PEERS=libafl adds it.
PEERS = ("afl", "ossfuzz", "cmplog", "sand", "libfuzzer", "honggfuzz")
PEERS += tuple(os.environ.get("TEST_PEERS", "").split())


def arms(*names):
    return [word for name in names for word in ("--arm", name)]


def test_every_peer_and_the_oracle_run(bench, subject, tmp_path):
    assert "holds no finished trial" in bench("run", "--arm", "oracle")
    known = subject / "known-faults.txt"
    known.write_text(f"{line('always')}\n{line('never')}\n")
    summary = bench("run", *arms(*PEERS, "oracle"), "--keep", seconds=6)

    trials, kept = trials_in(tmp_path), cache_root() / "campaigns/results/gates"
    assert trials.keys() == {*PEERS, "oracle"}
    for arm, trial in trials.items():
        assert trial.executions_per_second > 0, arm
        assert trial.edges > trial.edge_times[0][1], arm
        assert trial.crash_lines, arm
        # All its lines are in one function.
        assert summary["subjects"]["gates"][arm]["faults"] == 1
    assert line("behind a word") in trials["cmplog"].crash_lines
    assert line("behind a word") not in trials["afl"].crash_lines
    for arm, options in {"cmplog": {"-c", "-x"}, "sand": {"-w"}}.items():
        assert options <= set((kept / f"{arm}-1/out/default/fuzzer_stats").read_text().split())
    oracle = trials["oracle"]
    assert (oracle.commit, oracle.value_flow) == (toolchain().commit(), "svf")
    flags = toolchain().ask("status", kept / "oracle-1/out")["flagged"]
    assert {f"gates.c:{flag['line']}" for flag in flags} == {line("always"), line("never")}

    bench("learn")
    assert {line("never"), line("behind a word")} <= set(read_known(known))


def test_an_edge_counts_once_however_often_it_is_taken(subject, tmp_path):
    (subject / "source/gates.c").write_text(
        "int LLVMFuzzerTestOneInput(const char *data, unsigned long size) {\n"
        "  for (volatile unsigned long at = 0; at < size; at++) {}\n  return 0;\n}\n"
    )
    queue = {}
    for second, length in enumerate([3, 9, 40, 200]):
        (tmp_path / str(length)).write_text("x" * length)
        queue[tmp_path / str(length)] = second
    samples = edges_in_time(Builds(read_subject(str(subject)), 0), queue, 4)
    assert 0 < samples[0][1] == samples[-1][1]


def test_a_peers_trial_is_longer_and_serves_other_results(subject, tmp_path):
    # No earlier run of this test may have left one.
    (subject / "seeds/own").write_text(str(uuid.uuid4().int))
    command = ["run", "--subject", str(subject), "--trials", "1", "--seconds", "1"]
    for name in ("first", "second"):
        assert main([*command, *arms("afl", "bayes"), "--results", str(tmp_path / name)]) == 0
    first, second = (read_trials(tmp_path / name) for name in ("first", "second"))
    assert [trial.seconds for trial in first] == [10, 1]
    assert [one == other for one, other in zip(first, second, strict=True)] == [True, False]


def test_a_grown_corpus_has_its_edges_from_the_start_and_its_faults_set_aside(bench, tmp_path):
    summary = bench("run", "--arm", "bayes", "--grown", "3", seconds=2)
    trial = trials_in(tmp_path)["bayes"]
    assert f"own {line('easy')}" in trial.easy_faults
    assert trial.edges == trial.edge_times[0][1]
    assert trial.crash_lines
    assert summary["subjects"]["gates-grown3"]["bayes"]["faults"] == 0
