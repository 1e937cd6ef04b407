"""One trial's run of a fuzzer."""

import contextlib
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .arms import Arm
from .builds import Builds
from .errors import BenchmarkError
from .fuzzers import Job, Saved, fuzzer_for
from .processes import last_lines, started
from .ranking import sites_of
from .results import subject_label
from .toolchain import toolchain

_MEMORY_DISK = Path("/dev/shm")
_ROOM_PER_CAMPAIGN = 2**30
_WRONG_LINES = 10
_THIEF = str(Path(__file__).with_name("thief.py"))
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Corpus:
    """One that has been grown for so many seconds."""

    folder: Path
    """It has the whole `queue`, and as `seeds` a part of that with the same edges."""
    seconds: int
    easy_faults: list[str]
    kin: dict[str, list[str]]


@dataclass(frozen=True)
class Campaign:
    builds: Builds
    arm: Arm
    number: int
    seconds: int
    corpus: Corpus | None = None
    aim: str | None = None
    """The one line that it is given as a finding."""

    def __str__(self) -> str:
        words = [self.label, self.aim, self.arm.name, str(self.number)]
        return " ".join(filter(None, words))

    @property
    def label(self) -> str:
        grown = self.corpus.seconds if self.corpus else None
        return subject_label(self.builds.subject.name, self.builds.planting_seed, grown)

    @property
    def seeds(self) -> Path:
        return self.corpus.folder / "seeds" if self.corpus else self.builds.subject.seed_folder

    @property
    def findings(self) -> list[str]:
        if self.aim:
            return [self.aim]
        if self.arm.is_misled:
            return self._wrong_lines()
        return self.builds.known_faults if self.arm.is_told_known_faults else []

    def _wrong_lines(self) -> list[str]:
        """Lines with a site and no known fault. Each trial has a draw of its own."""
        build = self.builds.bayzzer(self.arm)
        lines = {line for line, _ in sites_of(toolchain(self.arm.build), build, build.program)}
        sound = sorted(lines - set(self.builds.known_faults))
        return random.Random(self.number).sample(sound, min(_WRONG_LINES, len(sound)))


def work_folder(campaigns: int) -> tempfile.TemporaryDirectory[str]:
    """In memory, if there is room for so many."""
    room = shutil.disk_usage(_MEMORY_DISK).free if _MEMORY_DISK.is_dir() else 0
    place = _MEMORY_DISK if room > _ROOM_PER_CAMPAIGN * campaigns else None
    return tempfile.TemporaryDirectory(prefix="bayzzer-benchmark-", dir=place)


class Run:
    """A campaign in its folder."""

    def __init__(self, campaign: Campaign, folder: Path) -> None:
        self.campaign, self.folder, self.out = campaign, folder, folder / "out"
        builds, arm = campaign.builds, campaign.arm
        self.tools = toolchain(arm.build)
        self.started_at = 0.0
        self._fuzzer = fuzzer_for(Job(builds, arm, campaign.seconds, campaign.seeds, folder))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._running = contextlib.ExitStack()
        self._deadline = 0.0
        # A copy, because findings and an arm's settings may make for another analysis.
        program = builds.programs(arm)[arm.variants[0]]
        (folder / "scratch").mkdir(parents=True)
        for file in program.parent.glob(f"{program.name}*"):
            shutil.copy2(file, folder)
        if lines := campaign.findings:
            source = builds.bayzzer(arm).source
            findings = folder / "findings"
            findings.write_text("".join(f"{source / line}\n" for line in lines))
            self.tools.ask("analyze", folder / "program", "--findings", findings)

    def fuzz(
        self, cores: Sequence[int], stopping: threading.Event, is_done: Callable[[], bool] = bool
    ) -> None:
        with self._fuzzing(cores):
            while not self._has_ended() and not is_done():
                if stopping.wait(_POLL_SECONDS):
                    raise KeyboardInterrupt

    @contextlib.contextmanager
    def _fuzzing(self, cores: Sequence[int]) -> Iterator[None]:
        """Each instance is confined to its core, with all its threads and children."""
        with self._running:
            commands = self._fuzzer.commands()
            self.started_at = time.time()
            self._deadline = time.monotonic() + self._fuzzer.patience()
            for number, (command, core) in enumerate(zip(commands, cores, strict=True)):
                with open(self.folder / f"log{number}", "wb") as log:
                    on_core = ["taskset", "--cpu-list", str(core)]
                    if self.campaign.arm.slowdown > 1:
                        thief = [sys.executable, _THIEF, str(self.campaign.arm.slowdown)]
                        self._running.enter_context(started([*on_core, *thief]))
                    process = started(
                        [*on_core, *command],
                        folder=self.folder / "scratch",
                        settings=self._fuzzer.settings() | self.campaign.arm.environment,
                        stdout=log,
                        stderr=log,
                    )
                    self._processes.append(self._running.enter_context(process))
            yield

    def _has_ended(self) -> bool:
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
