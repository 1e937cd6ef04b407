"""The standings, races and comparisons, from made-up trials."""

import json
import math
import random
import shutil
from pathlib import Path

import pytest

from faults.comparison import compare
from faults.measures import group_trials
from faults.parts import mixes, worth
from faults.races import drawn, slow_lines
from faults.report import write_report
from faults.results import read_trials
from faults.stats import geometric_mean
from faults.tables import code, table

from .trials import write, write_aimed, write_one


def summary_of(results):
    return json.loads(write_report(results, as_json=True))


def test_the_interval_holds_the_truth_19_times_in_20():
    chance = random.Random(1)
    samples = ([chance.gauss(math.log(1.3), 0.4) for _ in range(7)] for _ in range(1000))
    intervals = [geometric_mean(logs).interval for logs in samples]
    assert 930 < sum(least < 1.3 < most for least, most in intervals) < 970


def test_a_draw_of_lines_does_not_depend_on_their_order_or_on_the_others():
    lines = [f"a.c:{number}" for number in range(100)]
    three = drawn(lines, 3)
    assert len(three) == 3
    assert three != lines[:3]
    assert drawn(lines[::-1], 3) == drawn([*lines[:50], *set(three) - set(lines[:50])], 3) == three
    assert sorted(drawn(lines, None)) == sorted(lines)


def test_a_race_allows_for_time_outs(tmp_path):
    for number in range(1, 6):
        write_one(tmp_path, "any", "afl", number, {"a.c:1": 50.0, "a.c:3": 2.0})
        write_one(tmp_path, "any", "cmplog", number, {"a.c:1": 27.0 + number})
    write_one(tmp_path, "any", "bayes", 1, {"a.c:1": 1.0, "a.c:2": 1.0, "a.c:4": 1.0})
    assert slow_lines(group_trials(read_trials(tmp_path))["any"], 20) == ["a.c:1", "a.c:2", "a.c:4"]
    write_aimed(tmp_path, "a.c:1", [1, 2, 3, 4, None])
    write_aimed(tmp_path, "a.c:2", [10] * 5)
    write_aimed(tmp_path, "a.c:3", [None] * 5)
    # The peers had no chance to be as late as this.
    write_aimed(tmp_path, "a.c:4", [100] * 5, seconds=300)

    summary = summary_of(tmp_path)
    assert [(race["peer"], race["speed_up"], race["is_bound"]) for race in summary["races"]] == [
        ("cmplog", 10, False),
        ("afl", 6, True),
        ("afl", 2 / 60, True),
        ("afl", None, False),
    ]
    assert [round(race["p"], 3) for race in summary["races"]] == [0.151, 0.008, 0.008, 1]
    outcome = summary["aimed"]["bayes"]
    assert (outcome["median_speed_up"], outcome["slower"], outcome["succeeded"]) == (3.5, 1, 14)
    row = "| 10.0 s | 5 of 5 | afl | > 60 s | 0 of 5 | > 6.00 | 0.008 |"
    assert row in (tmp_path / "report.md").read_text()


def test_a_name_stays_in_its_cell():
    assert table(["Line"], [[code("a|`b.c:1")]]).splitlines()[-1] == r"| `` a\|`b.c:1 `` |"


def standings(results, group="reporting"):
    rows = summary_of(results)["groups"][group]
    return {(row["arm"], row["against"], row["length"]): row for row in rows}


def sooner(standing, measure="faults"):
    return pytest.approx(standing["sooner"][measure]["ratio"], rel=0.15)


def test_the_headline_is_against_each_subjects_best_peer_for_each_length(tmp_path):
    for subject, speeds in {"won": (1, 2, 0.5), "lost": (1, 0.5, 4)}.items():
        for arm, speed in zip(("afl", "cmplog", "libafl"), speeds, strict=True):
            write(tmp_path, subject, arm, speed / 10, seconds=600)
    write(tmp_path, "won", "bayes", 3.2)
    write(tmp_path, "lost", "bayes", 0.1)
    for arm in ("afl", "bayes"):
        write_one(tmp_path, "barren", arm, 1, {})
        write(tmp_path, "tuned", arm, 1)

    found = standings(tmp_path)
    assert {length for _, against, length in found if against == "best peer"} == {10, 60, 600}
    headline = found["bayes", "best peer", 600]
    assert sooner(headline) == math.sqrt(16 / 4)
    least, most = headline["sooner"]["faults"]["interval"]
    assert least < 1 / 3 < 10 < most
    gaps = headline["subjects"]["faults"]
    assert {name: (gap["rival"], gap["is_behind"]) for name, gap in gaps.items()} == {
        "won": ("cmplog", False),
        "lost": ("libafl", True),
    }
    assert sooner(found["bayes", "afl", 600]) == math.sqrt(32)
    assert sooner(standings(tmp_path, "tuning")["bayes", "afl", 60]) == 1
    assert "| 2 | lost |" in (tmp_path / "report.md").read_text()


def test_edges_count_from_those_of_the_seeds(tmp_path):
    for arm, speed in {"afl": 1, "bayes": 5}.items():
        times = [2**step / 4 for step in range(9)]
        samples = [[0, 9000], *([at, 9000 + 100 * math.log(at * speed * 4)] for at in times)]
        write_one(tmp_path, "any", arm, 1, {}, edge_times=samples)
    assert sooner(standings(tmp_path)["bayes", "afl", 60], "edges") == 5


def test_two_instances_are_compared_only_with_two(tmp_path):
    for arm, speed in {"afl": 1, "bayes": 4, "afl-x2": 2, "bayes-x2": 4}.items():
        write(tmp_path, "any", arm, speed / 4)
    found = standings(tmp_path)
    assert sooner(found["bayes", "best peer", 60]) == 4
    assert sooner(found["bayes-x2", "best peer", 60]) == 2
    assert ("bayes-x2", "afl", 60) not in found


def test_a_cause_counts_once_and_not_at_all_if_the_corpus_was_grown_past_it(tmp_path):
    kin = {"a.c:1": ["in f"], "a.c:2": ["in f"], "a.c:8": ["in g"], "a.c:9": ["in g"]}
    times = {"own a.c:2": 3.0, "own a.c:1": 7.0, "own a.c:9": 1.0}
    write_one(tmp_path, "any", "bayes", 1, times, kin=kin, easy_faults=["own a.c:8"], grown=60)
    assert summary_of(tmp_path)["faults"] == {
        "any-grown60": {"a.c:1": {"bayes": {"trials": 1, "median_seconds": 3}}}
    }


def test_a_comparison_sees_a_slower_arm_and_no_gap_between_equals(tmp_path):
    chance = random.Random(1)
    for subject in "abcdef":
        for arm, speed in {"bayes": 1.5, "again": 1.5, "slow": 1}.items():
            write(tmp_path, subject, arm, speed, trials=16, seconds=10, chance=chance)
    trials = group_trials(read_trials(tmp_path))
    least, most = compare(trials, "bayes", "again").ratios["faults"].interval
    assert 1 / 1.3 < least < 1 < most < 1.3
    least, most = compare(trials, "bayes", "slow").ratios["faults"].interval
    assert least < 1 / 1.5 < most < 1


def test_mixes_tell_a_part_that_pays_from_one_that_costs_and_from_idle_ones(tmp_path):
    factors = {"pays": 2, "idle": 1, "costs": 0.5, "spare": 1, "other": 1}
    for arm in mixes(list(factors)):
        off = arm.settings.get("BAYZZER_WITHOUT", "").split(",")
        speed = math.prod(factor for part, factor in factors.items() if part not in off)
        write(tmp_path, "any", arm.name, speed, settings=arm.settings)
    trials = group_trials(read_trials(tmp_path))
    found = {part: worth(trials, part).ratios["faults"].ratio for part in factors}
    assert found == pytest.approx(factors, rel=0.1)


def test_the_first_releases_trials_are_reported(tmp_path):
    results = shutil.copytree(Path(__file__).with_name("released"), tmp_path / "results")
    [subject] = summary_of(results)["subjects"].values()
    assert {arm: found["faults"] for arm, found in subject.items()} == {"afl": 2, "bayes": 2}


def test_the_second_releases_trials_are_reported(tmp_path):
    results = shutil.copytree(Path(__file__).with_name("released-2"), tmp_path / "results")
    summary = summary_of(results)
    for arm, found in summary["subjects"]["yara"].items():
        trial = json.loads((results / f"yara/{arm}-1.json").read_text())
        assert (trial["format"], found["faults"]) == (2, len(trial["crash_functions"]))
    assert [race["line"] for race in summary["races"]] == ["re.c:1879"]
