"""The installed Bayzzer, its AFL++, and the benchmark's native helpers, built for their clang."""

import functools
import json
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .arms import Arm
from .cache import PACKAGE, key_of, key_of_files, once
from .errors import BenchmarkError
from .processes import run, say, started

_LLVM = "19"


def llvm_tool(name: str) -> str:
    return f"{name}-{_LLVM}"


@dataclass(frozen=True)
class Toolchain:
    bayzzer: Path
    afl_fuzz: Path
    afl_cc: Path
    plugin: Path
    compiler_key: str

    def ask(self, *arguments: str | Path) -> Any:
        return json.loads(run([self.bayzzer, *arguments, "--json"]))

    def instrumentation_key(self) -> str:
        """Changes with Bayzzer's pass or run-time, but not with its plugin."""
        folder = self.plugin.parent / "bayzzer"
        return key_of_files([*folder.glob("pass*.so"), *folder.glob("*.o")])

    def plugin_version(self) -> str:
        return f"{run([self.bayzzer, '--version']).split()[-1]}+{key_of_files([self.plugin])}"

    def commit(self) -> str | None:
        """None if it was not installed from a git checkout."""
        file = self.plugin.parent / "bayzzer/commit"
        return (file.read_text().strip() or None) if file.exists() else None


def _command_of(build: str) -> Path:
    if not build:
        return Path(shutil.which("bayzzer") or "bayzzer")
    if Path(build, "bin/bayzzer").is_file():
        return Path(build, "bin/bayzzer").absolute()
    say(f"Using the revision {build}, which takes minutes to install, once")
    prefix = run([PACKAGE / "install-revision.sh", build], what=f"installing {build}")
    return Path(prefix.rstrip("\n"), "bin/bayzzer")


def toolchain(build: str = "") -> Toolchain:
    """See `Arm.build`."""
    return _toolchain(build)


@functools.cache
def _toolchain(build: str) -> Toolchain:
    bayzzer = _command_of(build)
    with started([bayzzer, "doctor", "--json"]) as doctor:
        output, _ = doctor.communicate()
    report = json.loads(output or "{}")
    if not report.get("ok"):
        raise BenchmarkError("Bayzzer is not set up", f"do what `{bayzzer} doctor` says")
    afl_fuzz, afl_cc, plugin = (Path(report[key]) for key in ("afl_fuzz", "afl_cc", "plugin"))
    clang = re.search(r"clang version (\d+)\S*", run([afl_cc, "--version"]))
    if not clang or clang[1] != _LLVM:
        raise BenchmarkError(
            f"{afl_cc} does not use clang {_LLVM}", "run scripts/install.sh --afl bundled"
        )
    return Toolchain(bayzzer, afl_fuzz, afl_cc, plugin, key_of(clang[0], key_of_files([afl_cc])))


def afl_fuzz_for(arm: Arm) -> Path:
    return _patched_afl_fuzz() if arm.is_patched else toolchain(arm.build).afl_fuzz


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


def helper_object(source: Path) -> Path:
    def build(folder: Path) -> None:
        run([llvm_tool("clang"), "-O2", "-fPIC", "-c", source, "-o", folder / "helper.o"])

    return once(f"helper-{key_of_files([source])}", build) / "helper.o"


@functools.cache
def peer_folder(name: str) -> Path:
    """Of honggfuzz or LibAFL."""
    return Path(run([PACKAGE / "peers.sh", name], what=f"building {name}").rstrip("\n"))
