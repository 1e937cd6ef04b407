"""The commands of benches/faults.sh."""

import dataclasses
import json
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from .ablation import ablation_arms, site_ablation_arms
from .aiming import run_aimed
from .arms import DEFAULT, STANDARD_ARMS, Arm, parse_arm
from .builds import Builds
from .cache import cache_root, key_of
from .comparison import compare, render_comparison
from .errors import BenchmarkError
from .known import add_known
from .measures import ByArm, all_trials, group_trials, peers_among
from .model import render_model
from .options import parser
from .processes import CORES
from .races import drawn, slow_lines
from .report import write_report
from .results import Trial, read_trials
from .runner import Experiment, run_experiment
from .subject import read_subjects
from .toolchain import toolchain


def _refuse_repeats(names: Sequence[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise BenchmarkError(f"{name} is named twice", "leave one out, or rename it")


def _subjects(options: Namespace) -> list[Builds]:
    names = options.subject or [options.default_set]
    subjects = [subject for name in names for subject in read_subjects(name)]
    _refuse_repeats([subject.name for subject in subjects])
    return [Builds(subject, options.planting_seed) for subject in subjects]


def _arms(options: Namespace, cores: int) -> list[Arm]:
    arms = ablation_arms() if options.ablation else []
    arms += site_ablation_arms() if options.site_ablation else []
    arms += map(parse_arm, options.arm or [])
    return arms or [arm for arm in STANDARD_ARMS.values() if arm.instances <= cores]


def _results(options: Namespace) -> Path:
    return Path(options.results or cache_root() / "results").resolve()


def _finished(options: Namespace) -> dict[str, ByArm]:
    return group_trials(read_trials(_results(options)))


def _experiment(options: Namespace, arms: Sequence[Arm]) -> Experiment:
    jobs = options.jobs
    if jobs > len(CORES):
        raise BenchmarkError(f"{jobs} fuzzers would share {len(CORES)} cores", "lower --jobs")
    for arm in arms:
        if arm.instances > jobs:
            raise BenchmarkError(
                f"{arm.name} needs {arm.instances} cores", "raise --jobs, or leave that arm out"
            )
    _refuse_repeats([arm.name for arm in arms])
    subjects, results = _subjects(options), _results(options)
    return Experiment(subjects, arms, options.trials, options.seconds, jobs, results, options.keep)


def _build(options: Namespace) -> None:
    arms = _arms(options, len(CORES))
    for builds in _subjects(options):
        programs: dict[str, Path] = {}
        for arm in arms:
            programs |= {} if builds.obstacle(arm) else builds.programs(arm)
        print(f"{builds.subject.name}: {len(builds.plan)} weakened comparisons")
        for name, path in (programs | {"seeds": builds.subject.seed_folder}).items():
            print(f"  {name:8} {path}", flush=True)


def _report(options: Namespace) -> None:
    print(write_report(_results(options), options.json), end="")


def _run(options: Namespace) -> None:
    run_experiment(_experiment(options, _arms(options, options.jobs)), options.stop_after)
    _report(options)


def _aim(options: Namespace) -> None:
    experiment = _experiment(options, [parse_arm(text) for text in options.arm or [DEFAULT]])
    if options.line and len(experiment.subjects) > 1:
        raise BenchmarkError("--line is a line of one subject", "name that with --subject")
    finished, lines = _finished(options), {}
    for builds in experiment.subjects:
        peers = peers_among(arms := finished.get(builds.label, {}))
        slow = slow_lines(arms, options.slower_than) if peers else []
        lines[builds] = list(dict.fromkeys(options.line or drawn(slow, options.most_lines)))
    if not any(lines.values()):
        raise BenchmarkError(
            f"{experiment.results} shows no fault that takes a peer over {options.slower_than:g} s",
            "`run` the peers into that folder first, or give --line",
        )
    run_aimed(experiment, lines, options.stop_after)
    _report(options)


def _compare(options: Namespace) -> None:
    base, change = arms = [parse_arm(options.base), parse_arm(options.change)]
    if not options.results:
        # So that a rebuilt plugin is measured anew, and an interrupted comparison resumes.
        tools = [toolchain(arm.build) for arm in arms]
        builds = [(each.plugin_version(), each.instrumentation_key()) for each in tools]
        options.results = cache_root() / "comparisons" / key_of(arms, builds, options.seconds)
    experiment = _experiment(options, arms)
    # Both trials of a pair belong in one batch.
    pair = base.instances + change.instances
    jobs = experiment.jobs // pair * pair or experiment.jobs
    run_experiment(dataclasses.replace(experiment, jobs=jobs), options.stop_after)
    write_report(experiment.results, as_json=False)
    labels = [builds.label for builds in experiment.subjects]
    chosen = {label: trials for label, trials in _finished(options).items() if label in labels}
    comparison = compare(chosen, base.name, change.name)
    if options.json:
        print(json.dumps(dataclasses.asdict(comparison), indent=2))
    else:
        print(f"{render_comparison(comparison)}\nThe trials are in {experiment.results}")


def _tried_subjects(options: Namespace) -> list[tuple[Builds, list[Trial]]]:
    finished = _finished(options)
    subjects = [builds for builds in _subjects(options) if builds.label in finished]
    if not subjects:
        raise BenchmarkError(
            f"{_results(options)} holds no trial of those subjects", "correct --results"
        )
    return [(builds, all_trials(finished[builds.label])) for builds in subjects]


def _model(options: Namespace) -> None:
    print(render_model(_tried_subjects(options)))


def _learn(options: Namespace) -> None:
    for builds, trials in _tried_subjects(options):
        lines = [line for trial in trials for line in trial.crash_lines]
        kept = [fault for trial in trials for fault in trial.plugin_only_faults]
        lines += [fault.removeprefix("own ") for fault in kept if fault.startswith("own ")]
        file = builds.subject.known_faults_file(builds.planting_seed)
        print(f"{builds.label}: {add_known(file, lines)} new in {file}")


_COMMANDS = {
    "build": _build,
    "run": _run,
    "aim": _aim,
    "compare": _compare,
    "learn": _learn,
    "model": _model,
    "report": _report,
}


def main(arguments: Sequence[str]) -> int:
    options = parser().parse_args(arguments)
    try:
        _COMMANDS[options.command](options)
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
