"""Turns a finished campaign's folder into a trial's result."""

import functools
import os
import re
from pathlib import Path

from .attribution import Blame, blame_all
from .builds import Builds
from .campaign import Campaign
from .errors import BenchmarkError
from .processes import run
from .ranking import reached_lines
from .replay import crash_lines
from .results import Trial, pack_lines
from .toolchain import ask_bayzzer, toolchain


@functools.cache
def _hardware() -> str:
    facts = dict(re.findall(r"(?m)^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    # Virtual machines give processors of several generations one name.
    name, family, model = (facts.get(key, "?") for key in ("model name", "cpu family", "model"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{name} (family {family}, model {model}), {os.cpu_count()} cores, {memory:.0f} GiB"


def _timed_crashes(instance: Path) -> dict[Path, float]:
    """The earliest first."""
    return {
        file: round(int(time[1]) / 1000, 1)
        for file in sorted((instance / "crashes").iterdir())
        if (time := re.search(r",time:(\d+)", file.name))
    }


def _fuzzer_stats(instance: Path) -> dict[str, str]:
    lines = (instance / "fuzzer_stats").read_text(errors="replace").splitlines()
    return {key.strip(): value.strip() for key, _, value in (n.partition(":") for n in lines)}


def _edges(builds: Builds, instance: Path, folder: Path) -> int:
    output = run(
        [
            *(toolchain().afl_fuzz.with_name("afl-showmap"), "-q", "-C", "-t", "1000"),
            *("-i", instance / "queue", "-o", os.devnull),
            *("--", builds.neutral.program),
            *builds.subject.arguments,
        ],
        folder=folder / "scratch",
        allowed=range(4),  # the status also tells whether the last input hung or crashed
    )
    edges = re.search(r"coverage of (\d+) edges", output)
    if not edges:
        raise BenchmarkError(f"afl-showmap counted no edges:\n{output}", "see its output above")
    return int(edges[1])


def _fault_name(blame: Blame, line: str) -> str:
    return f"planted {blame.comparison}" if blame.comparison else f"own {line}"


def triage(campaign: Campaign, folder: Path, bayzzer: str | None) -> Trial:
    builds, out = campaign.builds, folder / "out"
    instance = out / "default"
    crashes = _timed_crashes(instance)
    status = ask_bayzzer("status", out) if campaign.arm.uses_plugin else {}
    triggers = [Path(trigger["input"]) for trigger in status.get("triggered", [])]

    inputs = [*crashes, *triggers]
    replayed = zip(inputs, crash_lines(builds.subject, builds.neutral, inputs), strict=True)
    lines = {file: line for file, line in replayed if line}
    blames = blame_all(builds, list(lines))
    faults = {file: _fault_name(blames[file], line) for file, line in lines.items()}
    reproduced = [file for file in crashes if file in lines]

    def first_times(names: dict[Path, str]) -> dict[str, float]:
        times: dict[str, float] = {}
        for file in reproduced:
            times.setdefault(names[file], crashes[file])
        return times

    stats = _fuzzer_stats(instance)
    return Trial(
        subject=builds.subject.name,
        planting_seed=builds.planting_seed,
        planted=len(builds.plan),
        tuning=builds.subject.tuning,
        arm=campaign.arm.name,
        settings=campaign.arm.settings,
        number=campaign.number,
        seconds=campaign.seconds,
        hardware=_hardware(),
        afl=stats["afl_version"],
        build=builds.key,
        bayzzer=bayzzer,
        faults=first_times(faults),
        crash_lines=first_times(lines),
        crashes=len(crashes),
        not_reproduced=len(crashes) - len(reproduced),
        blame_unproven=sum(not blames[file].proven for file in reproduced),
        plugin_only_faults=sorted(set(faults.values()) - {faults[file] for file in reproduced}),
        edges=_edges(builds, instance, folder),
        executions_per_second=round(int(stats["execs_done"]) / campaign.seconds, 1),
        counters={key: value for key, value in status.items() if isinstance(value, int | float)},
        reached=pack_lines(reached_lines(builds.bayzzer, out) if status else []),
    )
