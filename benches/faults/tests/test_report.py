"""The standings, races, misses and comparisons, from made-up trials."""

import json
import math
import random
import shutil
from pathlib import Path

import pytest

from faults.arms import STANDARD_ARMS
from faults.campaign import Campaign
from faults.comparison import compare
from faults.measures import group_trials
from faults.races import drawn, slow_lines
from faults.report import write_report
from faults.results import pack_figures, read_trials, unpack_figures
from faults.runner import batches
from faults.stats import geometric_mean
from faults.tables import code, table

from .trials import write, write_aimed, write_one


def summary_of(results):
    return json.loads(write_report(results, as_json=True))


def standings(summary, group):
    rows = summary["groups"][group]["standings"]
    return {(row["arm"], row["against"]): row["ratios"] for row in rows}


def test_the_headline_is_against_each_subjects_best_peer(tmp_path):
    for subject, counts in {"small": (1, 4, 2, 13), "large": (40, 10, 121, 40)}.items():
        for arm, count in zip(("afl", "cmplog", "libfuzzer", "bayes"), counts, strict=True):
            write(tmp_path, subject, arm, [count])
    write(tmp_path, "barren", "afl", [0])
    write(tmp_path, "barren", "bayes", [0])
    write(tmp_path, "planted", "afl", [1], planted=9)
    write(tmp_path, "planted", "bayes", [4], planted=9, plugin_only_faults=["x", "y", "z"])

    summary = summary_of(tmp_path)
    assert list(summary["groups"]) == ["real, reporting half", "planted, reporting"]
    assert [summary["subjects"][n]["best_peer"] for n in ("small", "large")] == [
        "cmplog",
        "libfuzzer",
    ]
    real = standings(summary, "real, reporting half")
    # Three times on one subject and a third on the other, however large their counts.
    assert real["bayes", "best peer"]["crash_lines"]["ratio"] == pytest.approx(1)
    assert real["bayes", "best peer"]["crash_lines"]["samples"] == 2
    assert real["bayes", "afl"]["crash_lines"]["ratio"] == pytest.approx(3)
    assert real["bayes", "afl"]["crash_functions"]["ratio"] == 1
    report = (tmp_path / "report.md").read_text()
    assert "| bayes | best peer | 1 | 3.00 | 3.00 | 1.00 | 5.00 |" in report
    assert "| planted | afl | 1, 1 | 4, 1 +3 |" in report


def test_two_instances_are_compared_only_with_two(tmp_path):
    for arm, count in {"afl": 1, "bayes": 4, "afl-x2": 13, "bayes-x2": 4}.items():
        write(tmp_path, "any", arm, [count])
    found = standings(summary_of(tmp_path), "real, reporting half")
    assert {key: ratios["crash_lines"]["ratio"] for key, ratios in found.items()} == pytest.approx(
        {("bayes", "best peer"): 3, ("bayes", "afl"): 3, ("bayes-x2", "best peer"): 1 / 3}
    )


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
    row = "| 0.5 s | 10.0 s | 5 of 5 | afl | > 60 s | > 60 s | 0 of 5 | > 6.00 | 0.008 |"
    assert row in (tmp_path / "report.md").read_text()


def test_every_miss_is_explained(tmp_path):
    seen = pack_figures({"a.c:1": 0, "a.c:2": 12.3}, digits=2)
    write_one(tmp_path, "any", "afl", 1, {"a.c:1": 5.0}, first_reached=seen)
    write_one(
        *(tmp_path, "any", "bayes", 1, {}),
        first_reached=seen,
        executions=pack_figures({"a.c:1": 41234}, digits=1),
        known_faults=["a.c:2", "a.c:3"],
        plugin_only_faults=["own a.c:2"],
    )
    write_report(tmp_path, as_json=False)
    assert (tmp_path / "misses.md").read_text().splitlines()[-3:] == [
        "| `a.c:1` |  | reached at 0 s, 40,000 executions |",
        "| `a.c:2` | reached at 12 s | only the plugin kept it |",
        "| `a.c:3` | not reached | not reached |",
    ]
    assert "| bayes | 3 | 1 | 1 | 1 |" in (tmp_path / "report.md").read_text()


def test_packed_figures_come_back():
    chance = random.Random(1)
    lines = (f"{chance.choice(['a.c', 'x:y/é.h'])}:{chance.randint(1, 999)}" for _ in range(300))
    figures = {line: chance.expovariate(1e-5) for line in lines}
    assert unpack_figures(pack_figures(figures, digits=2)) == pytest.approx(figures, rel=0.05)


def test_pairs_cancel_what_both_trials_share(tmp_path):
    write(tmp_path, "any", "bayes", [1, 13, 40, 0, 7])
    write(tmp_path, "any", "mine", [4, 40, 121, 0])
    comparison = compare(group_trials(read_trials(tmp_path)), "bayes", "mine")
    assert comparison.pairs == 4
    assert comparison.ratios["crash_lines"].interval == pytest.approx((3, 3))


def test_batches_fill_the_cores():
    names = ["afl", "afl-x2", "bayes", "random", "bayes-x2"]
    campaigns = [Campaign(None, STANDARD_ARMS[name], 1, 1) for name in names]
    found = [[campaign.arm.name for campaign in batch] for batch in batches(campaigns, 2)]
    assert found == [["afl", "bayes"], ["afl-x2"], ["random"], ["bayes-x2"]]


def test_a_name_stays_in_its_cell():
    assert table(["Line"], [[code("a|`b.c:1")]]).splitlines()[-1] == r"| `` a\|`b.c:1 `` |"


def test_the_first_releases_trials_are_reported(tmp_path):
    results = shutil.copytree(Path(__file__).with_name("released"), tmp_path / "results")
    [subject] = summary_of(results)["subjects"].values()
    assert {arm: found["means"]["faults"] for arm, found in subject["arms"].items()} == {
        "afl": 2,
        "bayes": 2,
    }
    assert subject["misses"] == []


def test_the_functions_of_one_macro_line_count_once(tmp_path):
    functions = {f"a.c:op{number}": 1.0 for number in range(9)}
    write(tmp_path, "any", "bayes", [2], crash_functions=functions)
    assert summary_of(tmp_path)["subjects"]["any"]["arms"]["bayes"]["means"]["crash_functions"] == 2
