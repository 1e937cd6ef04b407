"""One trial's run of a fuzzer."""

import contextlib
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .arms import Arm
from .builds import Builds
from .errors import BenchmarkError
from .fuzzers import Saved, fuzzer_for
from .known import is_line
from .processes import last_lines, started
from .reach import line_starts
from .toolchain import toolchain

_MEMORY_DISK = Path("/dev/shm")
_ROOM_PER_CAMPAIGN = 2**30
_WRONG_LINES = 10


@dataclass(frozen=True)
class Campaign:
    builds: Builds
    arm: Arm
    number: int
    seconds: int
    aim: str | None = None
    """The one line that it is given as a finding."""

    def __str__(self) -> str:
        words = [self.builds.label, self.aim, self.arm.name, str(self.number)]
        return " ".join(filter(None, words))

    @property
    def findings(self) -> list[str]:
        if self.aim:
            return [self.aim]
        if self.arm.is_misled:
            return self._wrong_lines()
        return self.builds.known_faults if self.arm.is_told_known_faults else []

    def _wrong_lines(self) -> list[str]:
        """Lines with code and no known fault. Each trial has a draw of its own."""
        starts = line_starts(self.builds.subject, self.builds.neutral).values()
        lines = {line for lines in starts for line in lines if is_line(line)}
        sound = sorted(lines - set(self.builds.known_faults))
        return random.Random(self.number).sample(sound, min(_WRONG_LINES, len(sound)))


def work_folder(campaigns: int) -> tempfile.TemporaryDirectory[str]:
    """In memory, if there is room for so many."""
    room = shutil.disk_usage(_MEMORY_DISK).free if _MEMORY_DISK.is_dir() else 0
    place = _MEMORY_DISK if room > _ROOM_PER_CAMPAIGN * campaigns else None
    return tempfile.TemporaryDirectory(prefix="bayzzer-benchmark-", dir=place)


class Run:
    """A campaign in its folder. Making it does all that must not happen beside a fuzzer."""

    def __init__(self, campaign: Campaign, folder: Path) -> None:
        self.campaign, self.folder, self.out = campaign, folder, folder / "out"
        builds, arm = campaign.builds, campaign.arm
        self.tools = toolchain(arm.build)
        self.started_at = 0.0
        self._fuzzer = fuzzer_for(builds, arm, campaign.seconds, folder)
        self._processes: list[subprocess.Popen[bytes]] = []
        self._running = contextlib.ExitStack()
        self._deadline = 0.0
        # A copy, because findings and an arm's settings may make for another analysis.
        program = builds.programs(arm)[arm.variant]
        (folder / "scratch").mkdir(parents=True)
        for file in program.parent.glob(f"{program.name}*"):
            shutil.copy2(file, folder)
        if lines := campaign.findings:
            source = builds.bayzzer(arm).source
            findings = folder / "findings"
            findings.write_text("".join(f"{source / line}\n" for line in lines))
            self.tools.ask("analyze", folder / "program", "--findings", findings)

    @contextlib.contextmanager
    def fuzzing(self, cores: Sequence[int]) -> Iterator[None]:
        """Each instance is confined to its core, with all its threads and children."""
        with self._running:
            commands = self._fuzzer.commands()
            self.started_at = time.time()
            self._deadline = time.monotonic() + self._fuzzer.patience()
            for number, (command, core) in enumerate(zip(commands, cores, strict=True)):
                with open(self.folder / f"log{number}", "wb") as log:
                    process = started(
                        ["taskset", "--cpu-list", str(core), *command],
                        folder=self.folder / "scratch",
                        settings=self._fuzzer.settings() | self.campaign.arm.environment,
                        stdout=log,
                        stderr=log,
                    )
                    self._processes.append(self._running.enter_context(process))
            yield

    def has_ended(self) -> bool:
        """Stops it once its time is up. A fuzzer that did not get all of that is an error."""
        statuses = [process.poll() for process in self._processes]
        if None in statuses and time.monotonic() < self._deadline:
            return False
        self._running.close()
        self._processes.clear()
        for number, status in enumerate(statuses):
            log = (self.folder / f"log{number}").read_bytes()
            log = re.sub(rb"\x1b[\[(][0-9;?]*[a-zA-Z]|\x0f", b"", log)
            if not self._fuzzer.ran_its_time(status, log):
                raise BenchmarkError(
                    f"the fuzzer did not finish {self.campaign}:\n{last_lines(log)}",
                    "deal with that, then run the same command to resume",
                )
        return True

    def saved(self) -> Saved:
        return self._fuzzer.saved(self.started_at)
