"""The command line of benches/faults.sh."""

import argparse
import math
from pathlib import Path

from .arms import DEFAULT, STANDARD_ARMS
from .processes import CORES
from .subject import SETS, bundled_names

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
        "--jobs", type=_positive, default=len(CORES), help="cores to fuzz on (default: all)"
    )
    command.add_argument(
        "--stop-after",
        type=float,
        default=math.inf,
        metavar="MINUTES",
        help="start no batch that would end later",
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
    compare = add("compare", help="run two builds or settings side by side")
    learn = add("learn", help="add finished trials' crash lines to the subjects' known faults")
    model = add("model", help="measure what each part of the model adds to the ranking")
    report = add("report", help="report the finished trials")

    for command in (build, run):
        _add_subjects(command, "all")
        _add_arms(command, "all")
        command.add_argument(
            "--ablation", action="store_true", help="take the arms that measure each part"
        )
        command.add_argument(
            "--site-ablation",
            action="store_true",
            help="likewise, for the parts that work on single sites and branches",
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
    compare.add_argument("change", help="likewise; BUILD=REVISION or BUILD=PREFIX is another build")
    _add_subjects(compare, "tuning")
    _add_subjects(learn, "all")
    _add_subjects(model, "real")
    for command in (run, aim):
        _add_trials(command, trials=5, seconds=300)
    _add_trials(compare, trials=2, seconds=75)
    for command in (run, aim, learn, model, report):
        _add_results(command)
    _add_results(compare, "comparisons/KEY, which changes with the builds")
    for command in (run, aim, compare, report):
        command.add_argument("--json", action="store_true", help="print the report as JSON")
    return top
