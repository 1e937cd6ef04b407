"""The command line of benches/faults.sh."""

import argparse
import math
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from .ablation import ablation_arms
from .arms import STANDARD_ARMS, Arm, parse_arm
from .builds import Builds
from .cache import cache_root
from .errors import BenchmarkError
from .processes import CORES
from .report import write_report
from .runner import Experiment, run_experiment
from .subject import bundled_names, read_subject


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    choice = argparse.ArgumentParser(add_help=False)
    choice.add_argument(
        "--subject",
        action="append",
        help=f"{', '.join(bundled_names())} or a folder; may be repeated (default: all)",
    )
    choice.add_argument(
        "--arm",
        action="append",
        help=f"{', '.join(STANDARD_ARMS)} or 'NAME:VAR=VALUE ...'; may be repeated (default: all)",
    )
    choice.add_argument(
        "--ablation", action="store_true", help="take the arms that measure each part of Bayzzer"
    )
    choice.add_argument(
        "--planting-seed", type=int, default=2, metavar="N", help="chooses the faults (default: 2)"
    )
    output = argparse.ArgumentParser(add_help=False)
    output.add_argument(
        "--results",
        type=Path,
        default=cache_root() / "results",
        metavar="FOLDER",
        help="holds the trials and the report (default: target/benchmark/results)",
    )
    output.add_argument("--json", action="store_true", help="print the report as JSON")

    parser = argparse.ArgumentParser(
        prog="benches/faults.sh", description="Counts the faults found with and without Bayzzer."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build", parents=[choice], help="fetch, plant, build and analyse")
    run = commands.add_parser("run", parents=[choice, output], help="build, fuzz and report")
    commands.add_parser("report", parents=[output], help="report the finished trials")
    run.add_argument("--trials", type=_positive, default=5, help="for each arm (default: 5)")
    run.add_argument("--seconds", type=_positive, default=300, help="for each trial (default: 300)")
    run.add_argument(
        "--jobs", type=_positive, default=len(CORES), help="fuzzers at once (default: the cores)"
    )
    run.add_argument(
        "--stop-after",
        type=float,
        default=math.inf,
        metavar="MINUTES",
        help="start no batch that would end later",
    )
    run.add_argument(
        "--keep", action="store_true", help="keep the campaigns in target/benchmark/campaigns"
    )
    return parser


def _chosen(options: argparse.Namespace) -> tuple[list[Builds], list[Arm]]:
    subjects = [read_subject(name) for name in options.subject or bundled_names()]
    arms = ablation_arms() if options.ablation else []
    arms += map(parse_arm, options.arm or ([] if arms else STANDARD_ARMS))
    for names in ([subject.name for subject in subjects], [arm.name for arm in arms]):
        for name in names:
            if names.count(name) > 1:
                raise BenchmarkError(f"{name} is named twice", "leave one out, or rename it")
    return [Builds(subject, options.planting_seed) for subject in subjects], arms


def _build(options: argparse.Namespace) -> None:
    subjects, arms = _chosen(options)
    for builds in subjects:
        programs = {arm.variant: builds.program(arm.variant) for arm in arms}
        print(f"{builds.subject.name}: {len(builds.plan)} weakened comparisons")
        for name, path in (programs | {"seeds": builds.subject.seed_folder}).items():
            print(f"  {name:8} {path}", flush=True)


def _run(options: argparse.Namespace) -> None:
    if options.jobs > len(CORES):
        raise BenchmarkError(
            f"{options.jobs} fuzzers would share {len(CORES)} cores", "lower --jobs"
        )
    subjects, arms = _chosen(options)
    experiment = Experiment(
        subjects, arms, options.trials, options.seconds, options.jobs, options.results, options.keep
    )
    run_experiment(experiment, options.stop_after)


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse_args(arguments)
    try:
        if options.command == "build":
            _build(options)
            return 0
        options.results = options.results.resolve()
        if options.command == "run":
            _run(options)
        print(write_report(options.results, options.json), end="")
    except BenchmarkError as error:
        print(f"bayzzer: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"bayzzer: {error}\n  fix: check that path, and the free space", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bayzzer: interrupted; the same command resumes", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))
