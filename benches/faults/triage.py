"""Turns a finished campaign's folder into a trial's result."""

import functools
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .attribution import Blame, blame_all
from .campaign import Run
from .errors import BenchmarkError
from .known import is_line
from .processes import run
from .ranking import executions_by_line
from .reach import first_reached
from .replay import name_crashes
from .results import Trial, pack_figures, pack_lines, place_of
from .toolchain import toolchain


@functools.cache
def hardware() -> str:
    facts = dict(re.findall(r"(?m)^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    # Virtual machines give processors of several generations one name.
    name, family, model = (facts.get(key, "?") for key in ("model name", "cpu family", "model"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{name} (family {family}, model {model}), {os.cpu_count()} cores, {memory:.0f} GiB"


def _edges(finished: Run, queue: Iterable[Path]) -> int:
    builds, inputs = finished.campaign.builds, finished.folder / "all-queues"
    inputs.mkdir()
    for number, file in enumerate(queue):
        shutil.copyfile(file, inputs / str(number))
    output = run(
        [
            *(toolchain().afl_fuzz.with_name("afl-showmap"), "-q", "-C", "-t", "1000"),
            *("-i", inputs, "-o", os.devnull),
            *("--", builds.neutral.program),
            *builds.subject.arguments,
        ],
        folder=finished.folder / "scratch",
        allowed=range(4),  # the status also tells whether the last input hung or crashed
    )
    shutil.rmtree(inputs)
    edges = re.search(r"coverage of (\d+) edges", output)
    if not edges:
        raise BenchmarkError(f"afl-showmap counted no edges:\n{output}", "see its output above")
    return int(edges[1])


def _fault_name(blame: Blame, line: str) -> str:
    return f"planted {blame.comparison}" if blame.comparison else f"own {line}"


def _afl_share(status: dict[str, Any]) -> float | None:
    seconds = {name: each["seconds"] for name, each in status.get("by_spender", {}).items()}
    return (
        round(seconds.get("afl", 0) / sum(seconds.values()), 3) if any(seconds.values()) else None
    )


def triage(finished: Run) -> Trial:
    campaign, tools, saved = finished.campaign, finished.tools, finished.saved()
    builds, arm = campaign.builds, campaign.arm
    status = tools.ask("status", finished.out) if arm.uses_plugin else {}
    triggers = [Path(trigger["input"]) for trigger in status.get("triggered", [])]

    crashes = name_crashes(builds.subject, builds.neutral, [*saved.crashes, *triggers])
    blames = blame_all(builds, list(crashes))
    faults = {file: _fault_name(blames[file], crash.line) for file, crash in crashes.items()}
    reproduced = sorted(saved.crashes.keys() & crashes.keys(), key=saved.crashes.__getitem__)

    def first_times(names: dict[Path, str]) -> dict[str, float]:
        times: dict[str, float] = {}
        for file in reproduced:
            times.setdefault(names[file], saved.crashes[file])
        return times

    lines = first_times({file: crash.line for file, crash in crashes.items()})
    reached = first_reached(builds.subject, builds.neutral, saved.queue)
    for line in filter(is_line, lines):
        reached[line] = min(lines[line], reached.get(line, lines[line]))
    executions = executions_by_line(tools, builds.bayzzer(arm), finished.out) if status else {}
    return Trial(
        subject=builds.subject.name,
        planting_seed=builds.planting_seed,
        planted=len(builds.plan),
        tuning=builds.subject.tuning,
        arm=arm.name,
        settings=arm.settings,
        instances=arm.instances,
        number=campaign.number,
        seconds=campaign.seconds,
        hardware=hardware(),
        afl=saved.afl_version,
        build=builds.key,
        bayzzer=tools.plugin_version() if status else None,
        commit=tools.commit(),
        value_flow=status.get("value_flow"),
        faults=first_times(faults),
        crash_lines=lines,
        crash_functions=first_times({file: crash.function for file, crash in crashes.items()}),
        crashes=len(saved.crashes),
        not_reproduced=len(saved.crashes) - len(reproduced),
        blame_unproven=sum(not blames[file].proven for file in reproduced),
        plugin_only_faults=sorted(set(faults.values()) - {faults[file] for file in reproduced}),
        edges=_edges(finished, saved.queue),
        executions_per_second=round(saved.executions_per_second, 1),
        afl_share=_afl_share(status),
        counters={key: value for key, value in status.items() if isinstance(value, int | float)},
        known_faults=builds.known_faults,
        reached=pack_lines(map(place_of, executions)),
        first_reached=pack_figures(reached, digits=2),
        executions=pack_figures(executions, digits=1),
    )
