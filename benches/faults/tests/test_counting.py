"""From comparisons to plans, from stacks to lines, and from trials to the report."""

import json
import math
import random

import pytest

from faults.ablation import ablation_arms, effects
from faults.planting import weaker_rules
from faults.probe import ALWAYS, EQUAL, GREATER, LESS, NEVER
from faults.replay import Frame, name_crash
from faults.report import write_report
from faults.results import read_trials, write_priors

from .trials import write


@pytest.mark.parametrize(
    ("rule", "met", "weaker"),
    [
        (LESS, LESS, [ALWAYS, LESS | EQUAL]),
        (LESS, LESS | GREATER, [LESS | EQUAL]),
        (LESS, LESS | EQUAL, []),
        (GREATER | EQUAL, LESS, [NEVER, GREATER]),
        (GREATER, LESS | EQUAL, [NEVER]),
    ],
)
def test_weakening_changes_nothing_that_was_met(rule, met, weaker):
    assert weaker_rules(rule, met) == weaker


def test_one_recursion_is_one_crash_line():
    cycle = [Frame("parse.c", 10, "parse"), Frame("expr.c", 20, "term")] * 50
    stacks = [cycle, cycle[1:], [Frame("alloc.c", 5, "grow"), *cycle]]
    names = {name_crash("stack-overflow", stack) for stack in stacks}
    assert names == {("stack exhaustion in expr.c",) * 2}


def test_the_report_shows_wins_and_losses(tmp_path):
    for subject, afl, bayes in [
        ("win", [1, 1, 1], [2, 3, 4]),
        ("loss", [4, 4, 4], [1, 1, 1]),
        ("tuned", [1, 1], [4, 5]),
    ]:
        write(tmp_path, subject, "afl", afl)
        write(tmp_path, subject, "bayes", bayes)
    write(tmp_path, "win", "newest", [2, 2, 2])
    prior = {"a.c:1": 0.9, "a.c:2": 0.2, "a.c:9": 0.5, "a.c:10": 0.1, "unreached.c:1": 1.0}
    write_priors(tmp_path, "win", {"default": prior})

    summary = json.loads(write_report(tmp_path, as_json=True))
    assert summary["pools"]["reporting"]["subjects"] == ["loss", "win"]
    assert summary["pools"]["reporting"]["arms"]["bayes"]["faults"]["ratio"] == 4 / 5
    assert summary["pools"]["reporting"]["arms"]["bayes"]["faults"]["interval"] == [0.6, 1]
    assert summary["warnings"] == ["bayes on tuned mixes builds of Bayzzer."]
    assert summary["subjects"]["win"]["ranking"]["area_under_curve"] == {"default": 0.75}
    report = (tmp_path / "report.md").read_text()
    assert "| bayes | 3 (2-4) | 3.00 | 0.100 | 1.00 | 10 s |" in report
    assert "| bayes | 1 (1-1) | 0.25 | 0.100 | 0.00 | never |" in report
    assert "| newest | 1.50 | 0.400 | 0.83 |" in report
    assert "| `a.c:3` | 0 | 0 | 2, 30 s |" in (tmp_path / "faults.md").read_text()


def test_an_ablation_finds_each_parts_factor(tmp_path):
    factors = {"tactics": 0.5, "charges": 0.8, "focus": 1.1, "patched": 0.9}
    noise = random.Random(1)
    for arm in ablation_arms():
        words = ",".join(arm.settings.values()).split(",")
        factor = math.prod(factors.get(word, 1) for word in words)
        for subject, usual in [("few", 60), ("many", 120)]:
            count = round(usual * factor * noise.gauss(1, 0.02))
            write(tmp_path, subject, arm.name, [count], arm.settings)

    found = json.loads(write_report(tmp_path, as_json=True))["effects"]["faults"]
    assert {"without yields", "without tactics", "FUZZER=patched"} < found.keys()
    for change, effect in found.items():
        expected = factors.get(change.replace("=", " ").split()[1], 1)
        assert effect["factor"] == pytest.approx(expected, abs=0.03)
        assert effect["least"] < effect["factor"] < effect["most"] < 1.1 * effect["least"]
    assert "| `without tactics` | 0.5" in (tmp_path / "report.md").read_text()


def test_parts_that_were_only_off_together_get_no_factor(tmp_path):
    write(tmp_path, "any", "bayes", [5, 6, 7], {"BAYZZER_POLICY": "bayes"})
    write(tmp_path, "any", "both", [2, 3, 4], {"BAYZZER_WITHOUT": "focus,charges"})
    assert effects(read_trials(tmp_path), lambda trial: trial.faults) == {}
