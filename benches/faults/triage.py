"""Turns a finished campaign's folder into a trial's result."""

import functools
import os
import re
from pathlib import Path

from .attribution import Blame, blame_all
from .campaign import Run
from .causes import OWN
from .edges import edges_in_time
from .replay import kin_of, name_crashes
from .results import Trial


@functools.cache
def hardware() -> str:
    facts = dict(re.findall(r"(?m)^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    # Virtual machines give processors of several generations one name.
    name, family, model = (facts.get(key, "?") for key in ("model name", "cpu family", "model"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{name} (family {family}, model {model}), {os.cpu_count()} cores, {memory:.0f} GiB"


def _fault_name(blame: Blame, line: str) -> str:
    return f"planted {blame.comparison}" if blame.comparison else OWN + line


def triage(finished: Run) -> Trial:
    campaign, tools, saved = finished.campaign, finished.tools, finished.saved()
    builds, arm = campaign.builds, campaign.arm
    status = tools.ask("status", finished.out) if arm.uses_plugin else {}

    crashes = name_crashes(builds.subject, builds.neutral, list(saved.crashes))
    blames = blame_all(builds, list(crashes))
    faults = {file: _fault_name(blames[file], crash.line) for file, crash in crashes.items()}
    reproduced = sorted(crashes, key=saved.crashes.__getitem__)

    def first_times(names: dict[Path, str]) -> dict[str, float]:
        times: dict[str, float] = {}
        for file in reproduced:
            times.setdefault(names[file], saved.crashes[file])
        return times

    edge_times, corpus = edges_in_time(builds, saved.queue, campaign.seconds), campaign.corpus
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
        crash_lines=first_times({file: crash.line for file, crash in crashes.items()}),
        kin=(corpus.kin if corpus else {}) | kin_of(builds.subject, builds.neutral, crashes),
        crashes=len(saved.crashes),
        not_reproduced=len(saved.crashes) - len(reproduced),
        blame_unproven=sum(not blames[file].proven for file in reproduced),
        edges=int(edge_times[-1][1]),
        edge_times=edge_times,
        executions_per_second=round(saved.executions_per_second, 1),
        counters={key: value for key, value in status.items() if isinstance(value, int | float)},
        known_faults=builds.known_faults,
        grown=corpus.seconds if corpus else None,
        easy_faults=corpus.easy_faults if corpus else [],
    )
