"""With real clang, afl-fuzz and Bayzzer, on the subject in tiny/."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from faults.__main__ import main
from faults.arms import parse_arm
from faults.attribution import Blame, blame_all
from faults.builds import Builds
from faults.replay import name_crashes
from faults.subject import read_subject
from faults.toolchain import afl_fuzz_for

TINY = Path(__file__).with_name("tiny")
PLANTING_SEED = 1  # one that draws both of the subject's candidates


def place_of(comment):
    lines = (TINY / "source/record.c").read_text().splitlines()
    return next(f"record.c:{n}" for n, line in enumerate(lines, 1) if line.endswith(comment))


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = shutil.copytree(TINY, tmp_path_factory.mktemp("subjects") / "très tiny")
    return Builds(read_subject(str(folder)), PLANTING_SEED)


def weakened(builds, comment):
    return next(name for name in builds.plan if name.startswith(f"{place_of(comment)}:"))


def test_only_unmet_boundaries_outside_the_harness_are_weakened(builds):
    assert set(builds.plan) == {weakened(builds, "guards the write"), weakened(builds, "harmless")}


def test_a_crash_is_blamed_on_the_right_comparison(builds, tmp_path):
    planted, own, _ = inputs = [tmp_path / name for name in ("SET", "OWN fault", "get")]
    for file in inputs:
        file.write_text(file.name)
    assert name_crashes(builds.subject, builds.neutral, inputs) == {
        planted: (place_of("slots[slot] = 1;"), "record.c:read_record"),
        own: (place_of("own fault"), "record.c:read_record"),
    }
    assert blame_all(builds, [planted, own]) == {
        planted: Blame(weakened(builds, "guards the write")),
        own: Blame(None),
    }


def test_only_an_arm_that_asks_gets_the_patched_fuzzer():
    fuzzers = [afl_fuzz_for(parse_arm(arm)) for arm in ("bayes", "mine:FUZZER=patched")]
    assert [b"afl_custom_queue_pick" in file.read_bytes() for file in fuzzers] == [False, True]


def wait_for(condition, runner):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert runner.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def fuzzers_of(runner):
    listing = ["ps", "-o", "pid=,comm=", "--ppid", str(runner.pid)]
    rows = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    return [row.split()[0] for row in rows if row.endswith("afl-fuzz")]


def test_an_interrupted_run_resumes_and_reports(builds, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BAYZZER_POLICY", "inherited, and so to be ignored")
    monkeypatch.setenv("ASAN_OPTIONS", "halt_on_error=0")
    arguments = [
        *("run", "--subject", str(builds.subject.folder), "--planting-seed", str(PLANTING_SEED)),
        *("--arm", "afl", "--arm", "bayes", "--trials", "1", "--jobs", "1", "--keep"),
        *("--results", str(tmp_path), "--json", "--seconds", "3", "--peer-seconds", "3"),
    ]
    label = f"très tiny-seed{PLANTING_SEED}"
    first, second = (tmp_path / label / f"{arm}-1.json" for arm in ("afl", "bayes"))
    with subprocess.Popen([sys.executable, "-m", "faults", *arguments]) as runner:
        try:
            wait_for(first.exists, runner)
            [fuzzer] = wait_for(lambda: fuzzers_of(runner), runner)
        finally:
            runner.send_signal(signal.SIGINT)
    assert runner.returncode == 130
    assert not Path("/proc", fuzzer).exists()
    assert not second.exists()

    finished_at = first.stat().st_mtime_ns
    assert main(arguments) == 0
    assert first.stat().st_mtime_ns == finished_at
    summary = json.loads(capsys.readouterr().out)
    assert [arm["edges"] > 0 for arm in summary["subjects"][label].values()] == [True, True]
    known = {f"planted {weakened(builds, 'guards the write')}", place_of("own fault")}
    assert summary["faults"][label]
    assert set(summary["faults"][label]) <= known
    assert '"/' not in second.read_text()

    assert main([*arguments, "--seconds", "4"]) == 1
    assert "another --results" in capsys.readouterr().err
