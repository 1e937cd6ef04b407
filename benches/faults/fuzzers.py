"""How each fuzzer is started, and what it leaves in its folder."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from .arms import CMPLOG, LIBFUZZER, Arm
from .builds import Builds
from .probe import ASAN_OPTIONS
from .processes import Command
from .toolchain import afl_fuzz_for, toolchain

# For start-up, which -V does not count.
_SPARE_SECONDS = 600


@dataclass(frozen=True)
class Saved:
    """Each input has the second at which it was saved."""

    crashes: dict[Path, float]
    queue: dict[Path, float]
    executions_per_second: float
    afl_version: str


class Fuzzer(Protocol):
    """It runs `folder`/program, and writes into `folder`/out."""

    def settings(self) -> dict[str, str]: ...

    def commands(self) -> list[Command]:
        """One for each core."""

    def patience(self) -> int:
        """After so many seconds, it is stopped."""

    def ran_its_time(self, status: int | None, log: bytes) -> bool:
        """`status` is None if it had to be stopped."""

    def saved(self, started_at: float) -> Saved: ...


def seconds_until(file: Path, started_at: float) -> float:
    return max(0.0, round(file.stat().st_mtime - started_at, 1))


@dataclass(frozen=True)
class _Afl:
    builds: Builds
    arm: Arm
    seconds: int
    folder: Path

    def settings(self) -> dict[str, str]:
        settings = {"AFL_NO_UI": "1", "AFL_SKIP_CPUFREQ": "1", "AFL_NO_AFFINITY": "1"}
        if self.arm.uses_plugin:
            settings["AFL_CUSTOM_MUTATOR_LIBRARY"] = str(toolchain(self.arm.build).plugin)
        if self.arm.fuzzer == CMPLOG:
            settings["MAIN_PROGRAM"] = str(self.folder / "program")
        if self.arm.instances > 1:
            settings["AFL_SYNC_TIME"] = "1"  # minutes; at the default, no trial would ever sync
        return settings

    def commands(self) -> list[Command]:
        subject = self.builds.subject
        options: list[str | Path] = ["-i", subject.seed_folder, "-o", self.folder / "out"]
        options += ["-V", str(self.seconds)]
        if self.arm.fuzzer == CMPLOG:
            cmplog = self.builds.cmplog
            options += ["-c", cmplog.program, "-l", "2"]
            if cmplog.dictionary.stat().st_size:
                options += ["-x", cmplog.dictionary]
        others = [["-S", f"other{number}"] for number in range(1, self.arm.instances)]
        target: Command = ["--", self.folder / "program", *subject.arguments]
        roles = [["-M", "main"], *others] if others else [[]]
        return [[afl_fuzz_for(self.arm), *options, *role, *target] for role in roles]

    def patience(self) -> int:
        return self.seconds + _SPARE_SECONDS

    def ran_its_time(self, status: int | None, log: bytes) -> bool:
        # A fuzzer that was told to stop early also exits with 0.
        return status == 0 and b"Time limit was reached" in log

    def saved(self, started_at: float) -> Saved:
        files = sorted(self.folder.glob("out/*/fuzzer_stats"))
        stats = [dict(re.findall(rb"(?m)^(\w+) *: (.*)", file.read_bytes())) for file in files]
        # AFL++ knows nothing of these.
        in_worker = sum(
            json.loads(file.read_bytes())["counters"].get("worker_executions", 0)
            for file in self.folder.glob("out/*/bayzzer/progress.json")
        )
        return Saved(
            self._timed("crashes"),
            self._timed("queue"),
            (in_worker + sum(int(each[b"execs_done"]) for each in stats)) / self.seconds,
            stats[0][b"afl_version"].decode() if stats else "",
        )

    def _timed(self, name: str) -> dict[Path, float]:
        """An import has no time, but its original is there too.

        The triggers that the plugin adds to AFL++'s own crashes are counted apart.
        """
        return {
            file: round(int(time[1]) / 1000, 1)
            for file in sorted(self.folder.glob(f"out/*/{name}/id:*"))
            if (time := re.search(r",time:(\d+)", file.name)) and not file.name.endswith(",trigger")
        }


@dataclass(frozen=True)
class _LibFuzzer:
    builds: Builds
    seconds: int
    folder: Path

    def settings(self) -> dict[str, str]:
        return {"ASAN_OPTIONS": ASAN_OPTIONS, "TMPDIR": str(self.folder / "scratch")}

    def commands(self) -> list[Command]:
        out = self.folder / "out"
        for name in ("corpus", "crashes"):
            (out / name).mkdir(parents=True)
        shutil.copytree(self.builds.subject.seed_folder, out / "seeds")
        options = [
            *("-fork=1", "-use_value_profile=1", "-timeout=1", "-detect_leaks=0"),
            *(f"-ignore_{kind}=1" for kind in ("crashes", "timeouts", "ooms")),
            f"-artifact_prefix={out}/crashes/",
        ]
        return [[self.folder / "program", *options, out / "corpus", out / "seeds"]]

    def patience(self) -> int:
        # It would look at a limit of its own only between jobs.
        return self.seconds

    def ran_its_time(self, status: int | None, log: bytes) -> bool:
        return status is None

    def saved(self, started_at: float) -> Saved:
        def timed(pattern: str) -> dict[Path, float]:
            return {file: seconds_until(file, started_at) for file in self.folder.glob(pattern)}

        # It tells of its work only when a job ends.
        jobs = re.findall(rb"(?m)^#(\d+): .* time: (\d+)s", (self.folder / "log0").read_bytes())
        executions, seconds = map(int, jobs[-1]) if jobs else (0, 0)
        seeds = dict.fromkeys(self.builds.subject.seeds, 0.0)
        queue = seeds | timed("out/corpus/*")
        return Saved(timed("out/crashes/crash-*"), queue, executions / max(seconds, 1), "")


def fuzzer_for(builds: Builds, arm: Arm, seconds: int, folder: Path) -> Fuzzer:
    if arm.fuzzer == LIBFUZZER:
        return _LibFuzzer(builds, seconds, folder)
    return _Afl(builds, arm, seconds, folder)
