"""One run of afl-fuzz."""

import contextlib
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .arms import Arm
from .builds import Builds
from .errors import BenchmarkError
from .processes import last_lines, started
from .results import subject_label
from .toolchain import afl_fuzz_for, toolchain

# For start-up, which -V does not count.
_SPARE_SECONDS = 600


@dataclass(frozen=True)
class Campaign:
    builds: Builds
    arm: Arm
    number: int
    seconds: int

    @property
    def label(self) -> str:
        return subject_label(self.builds.subject.name, self.builds.planting_seed)

    def __str__(self) -> str:
        return f"{self.label} {self.arm.name} {self.number}"

    @contextlib.contextmanager
    def fuzzing(self, folder: Path, core: int) -> Iterator[subprocess.Popen[bytes]]:
        # A copy, because an arm's settings may make the plugin write another analysis.
        program = self.builds.program(self.arm.variant)
        (folder / "scratch").mkdir(parents=True)
        for file in program.parent.glob(f"{program.name}*"):
            shutil.copy2(file, folder)
        settings = {"AFL_NO_UI": "1", "AFL_SKIP_CPUFREQ": "1"}
        if self.arm.uses_plugin:
            settings["AFL_CUSTOM_MUTATOR_LIBRARY"] = str(toolchain().plugin)
        subject = self.builds.subject
        command: list[str | Path] = [
            *(afl_fuzz_for(self.arm), "-i", subject.seed_folder, "-o", folder / "out"),
            *("-V", str(self.seconds), "-b", str(core)),
            *("--", folder / program.name),
            *subject.arguments,
        ]
        with (
            open(folder / "log", "wb") as log,
            started(
                command,
                folder=folder / "scratch",
                settings=settings | self.arm.settings,
                stdout=log,
                stderr=log,
            ) as fuzzer,
        ):
            yield fuzzer

    def wait(self, fuzzer: subprocess.Popen[bytes], folder: Path) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            fuzzer.wait(self.seconds + _SPARE_SECONDS)
        log = re.sub(rb"\x1b[\[(][0-9;?]*[a-zA-Z]|\x0f", b"", (folder / "log").read_bytes())
        # A fuzzer that was told to stop early also exits with 0.
        if fuzzer.returncode != 0 or b"Time limit was reached" not in log:
            raise BenchmarkError(
                f"afl-fuzz did not finish {self}:\n{last_lines(log)}",
                "deal with that, then run the same command to resume",
            )
