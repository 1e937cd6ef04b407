"""The installed Bayzzer, its AFL++, and the planting pass built for their clang."""

import functools
import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .arms import Arm
from .cache import PACKAGE, key_of, key_of_files, once
from .errors import BenchmarkError
from .processes import run, say, started

_LLVM = "19"


def ask_bayzzer(*arguments: str | Path) -> Any:
    return json.loads(run(["bayzzer", *arguments, "--json"]))


def llvm_tool(name: str) -> str:
    return f"{name}-{_LLVM}"


@dataclass(frozen=True)
class Toolchain:
    afl_fuzz: Path
    afl_cc: Path
    plugin: Path
    compiler_key: str

    def instrumentation_key(self) -> str:
        """Changes with Bayzzer's pass or run-time, but not with its plugin."""
        folder = self.plugin.parent / "bayzzer"
        return key_of_files([*folder.glob("pass*.so"), *folder.glob("*.o")])

    def plugin_version(self) -> str:
        return f"{run(['bayzzer', '--version']).split()[-1]}+{key_of_files([self.plugin])}"


@functools.cache
def toolchain() -> Toolchain:
    with started(["bayzzer", "doctor", "--json"]) as doctor:
        output, _ = doctor.communicate()
    report = json.loads(output or "{}")
    if not report.get("ok"):
        raise BenchmarkError("Bayzzer is not set up", "do what `bayzzer doctor` says")
    afl_cc = Path(report["afl_cc"])
    clang = re.search(r"clang version (\d+)\S*", run([afl_cc, "--version"]))
    if not clang or clang[1] != _LLVM:
        raise BenchmarkError(
            f"{afl_cc} does not use clang {_LLVM}", "run scripts/install.sh --afl bundled"
        )
    compiler_key = key_of(clang[0], key_of_files([afl_cc]))
    return Toolchain(Path(report["afl_fuzz"]), afl_cc, Path(report["plugin"]), compiler_key)


def afl_fuzz_for(arm: Arm) -> Path:
    return _patched_afl_fuzz() if arm.is_patched else toolchain().afl_fuzz


@functools.cache
def _patched_afl_fuzz() -> Path:
    return Path(run([PACKAGE / "patched-afl.sh"]).rstrip("\n"))


def planting_tools() -> Path:
    """The folder of plant.so and probe.o."""
    plant, probe = PACKAGE / "native/plant.cpp", PACKAGE / "native/probe.c"

    def build(folder: Path) -> None:
        say("Building the planting pass")
        flags = shlex.split(run([llvm_tool("llvm-config"), "--cxxflags"]))
        run([llvm_tool("clang++"), *flags, "-shared", "-fPIC", plant, "-o", folder / "plant.so"])
        run([llvm_tool("clang"), "-O2", "-fPIC", "-c", probe, "-o", folder / "probe.o"])

    return once(f"planting-{key_of(key_of_files([plant, probe]), toolchain().compiler_key)}", build)
