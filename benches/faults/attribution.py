"""Finds the weakened comparison that is to blame for a crash."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .builds import Builds
from .probe import Probe, Rules, probing
from .processes import CORES, in_parallel


@dataclass(frozen=True)
class Blame:
    comparison: str | None
    """None if the fault is the subject's own."""
    proven: bool = True


def blame(probe: Probe, plan: Rules, data: bytes) -> Blame:
    crashed = probe.crashes(data, plan)
    suspects = probe.differed(plan)
    if not suspects:
        return Blame(None)
    if crashed:
        # The latest first: an earlier one may only have let the input through to it.
        for suspect in suspects:
            if not probe.crashes(data, {n: rule for n, rule in plan.items() if n != suspect}):
                return Blame(suspect)
    if probe.crashes(data, {}):
        return Blame(None)
    # Several faults are in the way, or this build lays out memory too differently to crash.
    return Blame(suspects[0], proven=False)


def blame_all(builds: Builds, inputs: Sequence[Path]) -> dict[Path, Blame]:
    if not builds.plan:
        return dict.fromkeys(inputs, Blame(None))

    def blame_share(share: Sequence[Path]) -> dict[Path, Blame]:
        with probing(builds.subject, builds.probe) as probe:
            return {file: blame(probe, builds.plan, file.read_bytes()) for file in share}

    shares = [inputs[start :: len(CORES)] for start in range(min(len(CORES), len(inputs)))]
    return {file: b for share in in_parallel(blame_share, shares) for file, b in share.items()}
