"""How each fuzzer is started, and what it leaves in its folder."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from .arms import BASELINE, CMPLOG, HONGGFUZZ, LIBAFL, LIBFUZZER, SAND, Arm
from .builds import Builds
from .cache import files_below
from .probe import ASAN_OPTIONS
from .processes import Command
from .toolchain import afl_fuzz_for, peer_folder, toolchain

# For start-up, which -V does not count.
_SPARE_SECONDS = 600
# Only seeds have the time 0.
_SOONEST = 0.01
_QUARANTINE = "quarantine_size_mb=10"
# How OSS-Fuzz runs AFL++.
_TUNED = {
    "ASAN_OPTIONS": f"{ASAN_OPTIONS}:abort_on_error=1:{_QUARANTINE}:"
    + ":".join(f"handle_{name}=0" for name in ("segv", "sigbus", "abort", "sigfpe", "sigill")),
    **dict.fromkeys(("AFL_FAST_CAL", "AFL_CMPLOG_ONLY_NEW", "AFL_IGNORE_TIMEOUTS"), "1"),
}


@dataclass(frozen=True)
class Job:
    builds: Builds
    arm: Arm
    seconds: int
    seeds: Path
    folder: Path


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
    return max(_SOONEST, round(file.stat().st_mtime - started_at, 2))


class _Afl(Job):
    def settings(self) -> dict[str, str]:
        settings = {"AFL_NO_UI": "1", "AFL_SKIP_CPUFREQ": "1", "AFL_NO_AFFINITY": "1"}
        # One of a grown corpus may be too slow for another fuzzer, or crash its build.
        settings["AFL_IGNORE_SEED_PROBLEMS"] = "1"
        if self.arm.uses_plugin:
            settings["AFL_CUSTOM_MUTATOR_LIBRARY"] = str(toolchain(self.arm.build).plugin)
        elif self.arm.fuzzer != BASELINE:
            settings |= _TUNED
        if self.arm.fuzzer == CMPLOG:
            settings["MAIN_PROGRAM"] = str(self.folder / "program")
        if self.arm.instances > 1:
            settings["AFL_SYNC_TIME"] = "1"  # minutes; at the default, no trial would ever sync
        return settings

    def commands(self) -> list[Command]:
        subject = self.builds.subject
        options: list[str | Path] = ["-i", self.seeds, "-o", self.folder / "out"]
        options += ["-V", str(self.seconds)]
        if self.arm.fuzzer == CMPLOG:
            cmplog = self.builds.for_peer(CMPLOG)
            options += ["-c", cmplog.program, "-l", "2"]
            if cmplog.dictionary.stat().st_size:
                options += ["-x", cmplog.dictionary]
        if self.arm.fuzzer == SAND:
            options += ["-w", self.builds.for_peer(SAND).program]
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
        # AFL++'s count lacks the worker's runs, and has those that it was spared.
        by_plugin = sum(
            json.loads(file.read_bytes())["counters"]["executions"]
            for file in self.folder.glob("out/*/bayzzer/progress.json")
        )
        return Saved(
            self._timed("crashes"),
            self._timed("queue"),
            (by_plugin or sum(int(each[b"execs_done"]) for each in stats)) / self.seconds,
            stats[0][b"afl_version"].decode() if stats else "",
        )

    def _timed(self, name: str) -> dict[Path, float]:
        """An import has no time, but its original is there too."""
        return {
            file: 0 if ",orig:" in file.name else max(_SOONEST, round(int(time[1]) / 1000, 2))
            for file in sorted(self.folder.glob(f"out/*/{name}/id:*"))
            if (time := re.search(r",time:(\d+)", file.name))
        }


class _InProcess(Job):
    """libFuzzer, and LibAFL's replacement for it."""

    def settings(self) -> dict[str, str]:
        # The others see a crash only as a signal.
        own = f"{ASAN_OPTIONS}:{_QUARANTINE}"
        options = own if self.arm.fuzzer == LIBFUZZER else _TUNED["ASAN_OPTIONS"]
        return {"ASAN_OPTIONS": options, "TMPDIR": str(self.folder / "scratch")}

    def commands(self) -> list[Command]:
        out = self._with_folders()
        options = [
            *("-fork=1", "-use_value_profile=1", "-timeout=1", "-detect_leaks=0"),
            *(f"-ignore_{kind}=1" for kind in ("crashes", "timeouts", "ooms")),
            f"-artifact_prefix={out}/crashes/",
        ]
        # LibAFL gives up if a run dies in a way that it cannot catch, as a runner would not.
        again = ["sh", "-c", 'while :; do "$@"; done', "sh"] * (self.arm.fuzzer == LIBAFL)
        return [[*again, self.folder / "program", *options, out / "corpus", out / "seeds"]]

    def patience(self) -> int:
        # It would look at a limit of its own only between jobs.
        return self.seconds

    def ran_its_time(self, status: int | None, log: bytes) -> bool:
        return status is None and (self.arm.fuzzer != LIBAFL or self._speed(log) > 0)

    def saved(self, started_at: float) -> Saved:
        def timed(name: str) -> dict[Path, float]:
            files = files_below(self.folder / "out" / name)
            return {file: seconds_until(file, started_at) for file in files}

        # A crash must be one, and each hang would take seconds to replay.
        crashes = {
            f: at for f, at in timed("crashes").items() if f.name.startswith(("crash", "SIG"))
        }
        queue = dict.fromkeys(files_below(self.seeds), 0.0) | timed("corpus")
        return Saved(crashes, queue, self._speed((self.folder / "log0").read_bytes()), "")

    def _with_folders(self) -> Path:
        out = self.folder / "out"
        for name in ("corpus", "crashes"):
            (out / name).mkdir(parents=True)
        shutil.copytree(self.seeds, out / "seeds")
        return out

    def _speed(self, log: bytes) -> float:
        if self.arm.fuzzer == LIBAFL:
            counts = re.findall(rb"executions: (\d+)", log)
            return max(map(int, counts), default=0) / self.seconds
        # It tells of its work only when a job ends.
        jobs = re.findall(rb"(?m)^#(\d+): .* time: (\d+)s", log)
        executions, seconds = map(int, jobs[-1]) if jobs else (0, 0)
        return executions / max(seconds, 1)


class _Honggfuzz(_InProcess):
    def commands(self) -> list[Command]:
        out, subject = self._with_folders(), self.builds.subject
        arguments = [word.replace("@@", "___FILE___") for word in subject.arguments]
        mode = ["-P"] if subject.persistent else ["-s"] * (arguments == list(subject.arguments))
        options: Command = [
            *("-n", "1", "-t", "1", "-v", "--run_time", str(self.seconds), *mode),
            *("-i", out / "seeds", "-o", out / "corpus", "--crashdir", out / "crashes", "-W", out),
        ]
        fuzzer = peer_folder(HONGGFUZZ) / "honggfuzz/honggfuzz"
        return [[fuzzer, *options, "--", self.folder / "program", *arguments]]

    def patience(self) -> int:
        return self.seconds + _SPARE_SECONDS

    def ran_its_time(self, status: int | None, log: bytes) -> bool:
        return status == 0 and b"Summary iterations" in log

    def _speed(self, log: bytes) -> float:
        return int(re.findall(rb"Summary iterations:(\d+)", log)[-1]) / self.seconds


def fuzzer_for(job: Job) -> Fuzzer:
    if job.arm.fuzzer == HONGGFUZZ:
        return _Honggfuzz(**vars(job))
    return _InProcess(**vars(job)) if job.arm.fuzzer in (LIBFUZZER, LIBAFL) else _Afl(**vars(job))
