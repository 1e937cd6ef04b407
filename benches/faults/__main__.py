"""The commands of benches/faults.sh."""

import dataclasses
import json
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from .aiming import run_aimed
from .arms import DEFAULT, STANDARD_ARMS, Arm, parse_arm
from .builds import Builds
from .cache import cache_root, key_of
from .comparison import compare, render_comparison
from .errors import BenchmarkError
from .frozen import frozen_log
from .known import add_known
from .measures import ByArm, group_trials, peers_among
from .options import parser
from .parts import mixes, render_parts, worth
from .processes import CORES, say
from .races import drawn, slow_lines
from .rates import render_rates, score
from .report import write_report
from .results import read_trials, subject_label
from .runner import Experiment, grown_corpora, on_cores, run_experiment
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
    arms = list(map(parse_arm, options.arm or []))
    return arms or [arm for arm in STANDARD_ARMS.values() if arm.instances <= cores]


def _results(options: Namespace) -> Path:
    return Path(options.results or cache_root() / "results").resolve()


def _finished(options: Namespace) -> dict[str, ByArm]:
    return group_trials(read_trials(_results(options)))


def _experiment(options: Namespace, arms: Sequence[Arm], longer: int = 1) -> Experiment:
    """Unless the options say, a peer's trials are so many times `longer`."""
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
    ours = options.trials, options.seconds
    peers = options.peer_trials or options.trials, options.peer_seconds or longer * options.seconds
    return Experiment(subjects, arms, *ours, *peers, options.grown, jobs, results, options.keep)


def _label(builds: Builds, options: Namespace) -> str:
    return subject_label(builds.subject.name, builds.planting_seed, options.grown)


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
    run_experiment(
        _experiment(options, _arms(options, options.jobs), longer=10), options.stop_after
    )
    _report(options)


def _aim(options: Namespace) -> None:
    experiment = _experiment(options, [parse_arm(text) for text in options.arm or [DEFAULT]])
    if options.line and len(experiment.subjects) > 1:
        raise BenchmarkError("--line is a line of one subject", "name that with --subject")
    finished, lines = _finished(options), {}
    for builds in experiment.subjects:
        peers = peers_among(arms := finished.get(_label(builds, options), {}))
        slow = slow_lines(arms, options.slower_than) if peers else []
        lines[builds] = list(dict.fromkeys(options.line or drawn(slow, options.most_lines)))
    if not any(lines.values()):
        raise BenchmarkError(
            f"{experiment.results} shows no fault that takes a peer over {options.slower_than:g} s",
            "`run` the peers into that folder first, or give --line",
        )
    run_aimed(experiment, lines, options.stop_after)
    _report(options)


def _side_by_side(options: Namespace, arms: Sequence[Arm]) -> dict[str, ByArm]:
    if not options.results:
        # So that a rebuilt plugin is measured anew, and an interrupted comparison resumes.
        tools = [toolchain(arm.build) for arm in arms]
        builds = [(each.plugin_version(), each.instrumentation_key()) for each in tools]
        options.results = cache_root() / "comparisons" / key_of(arms, builds, options.seconds)
    experiment = _experiment(options, arms)
    run_experiment(experiment, options.stop_after)
    say(f"The trials are in {experiment.results}")
    labels = [_label(builds, options) for builds in experiment.subjects]
    return {label: trials for label, trials in _finished(options).items() if label in labels}


def _compare(options: Namespace) -> None:
    base, *changes = arms = list(map(parse_arm, [options.base, *options.change]))
    chosen = _side_by_side(options, arms)
    comparisons = [compare(chosen, base.name, change.name) for change in changes]
    for each in comparisons:
        print(
            json.dumps(dataclasses.asdict(each), indent=2)
            if options.json
            else render_comparison(each)
        )


def _parts(options: Namespace) -> None:
    _refuse_repeats(options.part)
    chosen = _side_by_side(options, mixes(options.part))
    worths = [worth(chosen, part) for part in options.part]
    as_json = json.dumps(list(map(dataclasses.asdict, worths)), indent=2)
    print(as_json if options.json else render_parts(worths))


def _rates(options: Namespace) -> None:
    subjects, arms = _subjects(options), list(map(parse_arm, options.arm or [DEFAULT]))
    if not all(arm.uses_plugin for arm in arms):
        raise BenchmarkError("a peer has no ranking", "name arms of the plugin")
    corpora = grown_corpora(subjects, options.grown, min(options.jobs, len(CORES)))
    logs = {}

    def count(builds: Builds, *_: object) -> None:
        logs[builds] = frozen_log(builds, corpora[builds], options.seconds)

    on_cores(subjects, count, min(options.jobs, len(CORES)))
    rates = score({s: logs[s] for s in subjects}, arms, options.ranking or [], options.edits or [])
    print(json.dumps(dataclasses.asdict(rates), indent=2) if options.json else render_rates(rates))


def _learn(options: Namespace) -> None:
    trials = read_trials(_results(options))
    for builds in _subjects(options):
        own = [t for t in trials if subject_label(t.subject, t.planting_seed) == builds.label]
        if lines := [line for trial in own for line in trial.crash_lines]:
            file = builds.subject.known_faults_file(builds.planting_seed)
            print(f"{builds.label}: {add_known(file, lines)} new in {file}")


_COMMANDS = {
    "build": _build,
    "run": _run,
    "aim": _aim,
    "compare": _compare,
    "parts": _parts,
    "learn": _learn,
    "rates": _rates,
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
