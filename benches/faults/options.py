"""The command line of benches/faults.sh."""

import argparse
import math
from pathlib import Path

from .arms import DEFAULT, STANDARD_ARMS
from .processes import CORES
from .subject import SETS, bundled_names

_GROWING_SECONDS = 60
_ARM_FORMS = f"{', '.join(STANDARD_ARMS)} or 'NAME:VAR=VALUE ...'"


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _add_subjects(command: argparse.ArgumentParser, default: str) -> None:
    command.add_argument(
        "--subject",
        action="append",
        help=f"{', '.join(bundled_names())}, a folder, or one of the sets {', '.join(SETS)}; "
        f"may be repeated (default: {default})",
    )
    command.add_argument(
        "--planting-seed", type=int, default=2, metavar="N", help="chooses the faults (default: 2)"
    )
    command.set_defaults(default_set=default)


def _add_arms(command: argparse.ArgumentParser, default: str) -> None:
    command.add_argument(
        "--arm", action="append", help=f"{_ARM_FORMS}; may be repeated (default: {default})"
    )


def _add_results(command: argparse.ArgumentParser, default: str = "results") -> None:
    command.add_argument(
        "--results",
        type=Path,
        metavar="FOLDER",
        help=f"holds the trials and the report (default: target/benchmark/{default})",
    )


def _add_trials(command: argparse.ArgumentParser, trials: int, seconds: int) -> None:
    command.add_argument(
        "--trials", type=_positive, default=trials, help=f"for each arm (default: {trials})"
    )
    command.add_argument(
        "--seconds", type=_positive, default=seconds, help=f"for each trial (default: {seconds})"
    )
    command.add_argument(
        "--grown",
        type=_positive,
        nargs="?",
        const=_GROWING_SECONDS,
        metavar="SECONDS",
        help=f"start from a corpus that was grown so long (alone: {_GROWING_SECONDS})",
    )
    command.set_defaults(peer_trials=None, peer_seconds=None)
    command.add_argument(
        "--stop-after",
        type=float,
        default=math.inf,
        metavar="MINUTES",
        help="start no trial that would end later",
    )
    command.add_argument(
        "--keep", action="store_true", help="keep the campaigns in target/benchmark/campaigns"
    )


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="benches/faults.sh", description="Counts the faults found with and without Bayzzer."
    )
    add = top.add_subparsers(dest="command", required=True).add_parser
    build = add("build", help="fetch, plant, build and analyse")
    run = add("run", help="build, fuzz and report")
    aim = add("aim", help="time the way to single lines, and report")
    compare = add("compare", help="run builds or settings side by side, in many short trials")
    parts = add("parts", help="measure many parts of the plugin in one set of trials")
    learn = add("learn", help="add finished trials' crash lines to the subjects' known faults")
    rates = add("rates", help="score rankings and edits by the rate of rare faults")
    report = add("report", help="report the finished trials")

    for command in (build, run):
        _add_subjects(command, "all")
        _add_arms(command, "all")
    run.add_argument("--peer-trials", type=_positive, help="(default: as --trials)")
    run.add_argument("--peer-seconds", type=_positive, help="(default: ten times --seconds)")
    _add_subjects(rates, "tuning")
    _add_arms(rates, DEFAULT)
    for name, default, meaning in (
        ("--grown", _GROWING_SECONDS, "for which each corpus is grown"),
        ("--seconds", 60, "for which its crashes are counted"),
    ):
        rates.add_argument(
            name, type=_positive, default=default, help=f"{meaning} (default: {default})"
        )
    rates.add_argument(
        "--ranking",
        action="append",
        type=Path,
        metavar="FOLDER",
        help="has each SUBJECT.json, as `bayzzer rank --json` writes it; may be repeated",
    )
    rates.add_argument(
        "--edits",
        action="append",
        metavar="EDIT=WEIGHT,...",
        help="the others weigh 1; may be repeated",
    )
    _add_subjects(aim, "real")
    _add_arms(aim, DEFAULT)
    aim.add_argument(
        "--line",
        action="append",
        metavar="FILE:LINE",
        help="of the one subject; may be repeated (default: the known faults that are slow)",
    )
    aim.add_argument(
        "--slower-than",
        type=float,
        default=20,
        metavar="SECONDS",
        help="a fault is slow if it took the best peer longer (default: 20)",
    )
    aim.add_argument(
        "--most-lines",
        type=_positive,
        metavar="N",
        help="draw so many of each subject's slow faults (default: all)",
    )
    compare.add_argument("base", help=_ARM_FORMS)
    compare.add_argument(
        "change", nargs="+", help="likewise; BUILD=REVISION or BUILD=PREFIX is another build"
    )
    parts.add_argument("part", nargs="+", help="as BAYZZER_WITHOUT names it")
    _add_subjects(learn, "all")
    _add_trials(run, trials=3, seconds=60)
    _add_trials(aim, trials=3, seconds=300)
    _add_trials(compare, trials=10, seconds=10)
    _add_trials(parts, trials=2, seconds=10)
    for command in (run, aim, learn, report):
        _add_results(command)
    for command in (compare, parts):
        _add_subjects(command, "tuning")
        _add_results(command, "comparisons/KEY, which changes with the builds")
    for command in (run, aim, compare, parts, rates):
        command.add_argument(
            "--jobs", type=_positive, default=len(CORES), help="cores to fuzz on (default: all)"
        )
    for command in (run, aim, compare, parts, rates, report):
        command.add_argument("--json", action="store_true", help="print the report as JSON")
    return top
