"""Starts every child process, so that an interruption can end exactly those."""

import contextlib
import functools
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, TypeVar

from .errors import BenchmarkError

Command = Sequence[str | Path]
Stream = int | IO[bytes]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CORES = sorted(os.sched_getaffinity(0))
_SETTING_PREFIXES = ("AFL_", "__AFL_", "BAYZZER_", "PLANT_", "ASAN_", "LSAN_", "MSAN_", "UBSAN_")
_GRACE_SECONDS = 5
_running: set[subprocess.Popen[bytes]] = set()


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is not None:
        return
    with contextlib.suppress(ProcessLookupError):
        # Politely at first: only afl-fuzz can end its fork server, which has a session of its own.
        os.killpg(process.pid, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        # libFuzzer's job outlives it, and would go on writing into the folder.
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline:
            os.killpg(process.pid, signal.SIGKILL)
            process.poll()
            time.sleep(0.01)


@contextlib.contextmanager
def started(
    command: Command,
    *,
    folder: Path | None = None,
    settings: Mapping[str, str] | None = None,
    stdin: Stream = subprocess.DEVNULL,
    stdout: Stream = subprocess.PIPE,
    stderr: Stream = subprocess.PIPE,
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that inherits no fuzzer's or sanitizer's settings, and ends with the block."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_SETTING_PREFIXES)}
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | dict(settings or {}),
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    except OSError as error:
        raise BenchmarkError(
            f"cannot run {command[0]}: {error.strerror}", "run scripts/install.sh, and check PATH"
        ) from error
    _running.add(process)
    with process:
        try:
            yield process
        finally:
            _end(process)
            _running.discard(process)


def last_lines(output: bytes) -> str:
    return "\n".join(output.decode(errors="replace").splitlines()[-25:])


def run(
    command: Command,
    *,
    folder: Path | None = None,
    settings: Mapping[str, str] | None = None,
    given: bytes = b"",
    allowed: Sequence[int] = (0,),
    what: str | None = None,
    fix: str = "see its output above",
) -> str:
    """The output of a command that must succeed."""
    with started(command, folder=folder, settings=settings, stdin=subprocess.PIPE) as process:
        output, errors = process.communicate(given)
    if process.returncode not in allowed:
        what = what or shlex.join(map(str, command))
        raise BenchmarkError(f"{what} failed:\n{last_lines(output + errors)}", fix)
    return output.decode(errors="replace")


@functools.cache
def fixed_addresses() -> list[str]:
    """A command prefix that turns ASLR off. Containers may forbid that; then it is empty."""
    prefix = ["setarch", "--addr-no-randomize"]
    try:
        run([*prefix, "true"])
    except BenchmarkError:
        say("ASLR cannot be turned off here, so planting and replays may vary")
        return []
    return prefix


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    with ThreadPoolExecutor(len(CORES)) as pool:
        try:
            return list(pool.map(work, items))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            for process in list(_running):
                _end(process)
            raise
