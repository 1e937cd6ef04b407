"""Rates on a frozen corpus, with the real worker, on the subject in rare/."""

import json
from pathlib import Path

import pytest

from faults.__main__ import main
from faults.arms import Arm
from faults.builds import Builds
from faults.subject import read_subject
from faults.toolchain import toolchain

RARE = Path(__file__).with_name("rare")


@pytest.fixture
def rates(capsys):
    def call(*arguments):
        common = ["--subject", str(RARE), "--grown", "3", "--seconds", "4", "--json"]
        status = main(["rates", *common, *arguments])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return call


def test_rankings_and_edits_are_scored_on_one_log(rates, tmp_path):
    program = Builds(read_subject(str(RARE)), 0).bayzzer(Arm("")).program
    lines = (RARE / "source/rare.c").read_text().splitlines()
    for name in ("right", "wrong"):
        rows = toolchain().ask("rank", program)
        for row in rows:
            row["probability"] = float(lines[row["line"] - 1].endswith(name))
        (tmp_path / name).mkdir()
        (tmp_path / name / "rare.json").write_bytes(json.dumps(rows).encode("utf-8-sig"))
    right, wrong = str(tmp_path / "right"), str(tmp_path / "wrong")

    found = rates("--ranking", right, "--ranking", wrong, "--edits", "cut=1000")
    assert found["rare_faults"] == {"rare": 1}
    gains = found["subjects"]["rare"]
    assert gains["Equal time"] == pytest.approx(1)
    assert gains[right] == pytest.approx(gains["A perfect ranking"])
    assert gains[wrong] < 1 < 2 < gains[right]
    # Its one fault is no evidence for itself.
    assert gains["bayes, with repeated crashes"] == pytest.approx(gains["bayes"])
    assert gains["Edits: cut=1000"] < 1
    assert rates()["subjects"]["rare"].items() < gains.items()

    assert "gives no edits weights" in rates("--edits", "chop=2")
    (tmp_path / "right/rare.json").write_text("{")
    assert "is no ranking" in rates("--ranking", right)
