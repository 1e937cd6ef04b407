"""Runs a subject's build commands with the compiler of one variant."""

import os
import shlex
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from .arms import CMPLOG, HONGGFUZZ, LIBAFL, LIBFUZZER, SAND
from .cache import PACKAGE, key_of, once
from .errors import BenchmarkError
from .processes import CORES, run, say
from .sources import fetch
from .subject import Subject
from .toolchain import Toolchain, helper_object, llvm_tool, peer_folder, planting_tools, toolchain

# What bayzzer-cc would add is given to every build, so that they differ only by its pass.
_COMMON_FLAGS = (
    *("-gline-tables-only", "-fno-omit-frame-pointer", "-U_FORTIFY_SOURCE"),
    *("-mllvm", "-enable-tail-merge=false", "-Wno-unused-command-line-argument"),
)
# Honggfuzz's own compiler wrapper is not in its crate. This is what it would intercept.
_COMPARISONS = "strcmp strncmp strcasecmp strncasecmp strstr strcasestr memcmp bcmp memmem strcpy"


@dataclass(frozen=True)
class Build:
    folder: Path

    @property
    def key(self) -> str:
        return self.folder.name.rpartition("-")[2]

    @property
    def program(self) -> Path:
        return self.folder / "program"

    @property
    def source(self) -> Path:
        return self.folder / "source"

    @property
    def compile_commands(self) -> Path:
        """A folder with one fragment of a compilation database for each unit."""
        return self.folder / "commands"

    @property
    def dictionary(self) -> Path:
        """The words that the program compares with. Only the cmplog build has one."""
        return self.folder / "dictionary"

    def source_file(self, path: str) -> str | None:
        """The path within the subject; None for the harness and the system's files."""
        absolute = Path(os.path.normpath(self.source / path))
        inside = absolute.is_relative_to(self.source)
        return str(absolute.relative_to(self.source)) if inside else None


def _real_compilers(variant: str, tools: Toolchain) -> list[str]:
    if variant == "bayzzer":
        return [f"{tools.bayzzer}-cc", f"{tools.bayzzer}-c++"]
    if variant in (LIBFUZZER, LIBAFL, HONGGFUZZ):
        return [llvm_tool("clang"), llvm_tool("clang++")]
    return [f"{tools.afl_cc}", f"{tools.afl_cc}++"]


def _linked(*files: Path | str) -> list[str]:
    return [word for file in files for word in ("-Xlinker", str(file))]


def _flags_of(variant: str) -> list[str]:
    """A peer that forks gets the cheaper fork that Bayzzer's builds have."""
    asan = ["-fsanitize=address"]
    if variant in ("tuned", SAND):
        cheap_fork = helper_object(PACKAGE.parent.parent / "llvm-pass/runtime/forks.c")
        return [*asan, *_linked(cheap_fork, "--wrap=pthread_atfork")]
    if variant == CMPLOG:
        # Without ASan, as AFL++'s authors advise: this build only shows what is compared.
        return _linked(helper_object(PACKAGE / "native/main_program.c"))
    if variant == HONGGFUZZ:
        folder, names = peer_folder(HONGGFUZZ) / "honggfuzz", _COMPARISONS.split()
        return [
            *(*asan, "-fsanitize-coverage=trace-pc-guard,indirect-calls,trace-cmp,trace-div"),
            *(f"-fno-builtin-{name}" for name in names),
            *(f"-Wl,--wrap={name}" for name in names),
            *_linked("-uLIBHFUZZ_module_instrument", "-uLIBHFUZZ_module_memorycmp"),
            *_linked(folder / "libhfuzz/libhfuzz.a", folder / "libhfcommon/libhfcommon.a"),
        ]
    if variant in (LIBFUZZER, LIBAFL):
        return [*asan, "-fsanitize=fuzzer-no-link"]
    return [] if variant == "plain" else asan


def _engine_of(variant: str) -> list[str]:
    """What takes the place of -fsanitize=fuzzer."""
    if variant == LIBAFL:
        archive = peer_folder(LIBAFL) / "libFuzzer.a"
        return [*_linked("--allow-multiple-definition", "-umain", archive), "-lstdc++"]
    return [] if variant == HONGGFUZZ else ["-fsanitize=fuzzer"]


def _write_compilers(build: Build, real: list[str], flags: list[str], engine: list[str]) -> Path:
    """Scripts with plain names, since build systems split $CC at spaces."""
    folder = build.folder / "bin"
    folder.mkdir()
    for name, compiler in zip(("subject-cc", "subject-c++"), real, strict=True):
        script = folder / name
        script.write_text(
            "#!/bin/sh\nfor word; do\n  shift\n"
            f'  if [ "$word" = -fsanitize=fuzzer ]; then set -- "$@" {shlex.join(engine)}\n'
            '  else set -- "$@" "$word"; fi\ndone\n'
            f'exec {shlex.quote(compiler)} "$@" {shlex.join(flags)}\n'
        )
        script.chmod(0o755)
    return folder


def _compile(
    subject: Subject, variant: str, plan: Path | None, tools: Toolchain, build: Build
) -> None:
    say(f"Building {subject.name}: {variant}")
    start = time.monotonic()
    shutil.copytree(fetch(subject), build.source)
    settings = {
        "CC": "subject-cc",
        "CXX": "subject-c++",
        "JOBS": str(len(CORES)),
        "SUBJECT": str(subject.folder),
        "AFL_QUIET": "1",
        "AFL_PATH": str(tools.afl_cc.parent),
        "ASAN_OPTIONS": "detect_leaks=0",  # builds run the tools that they have just built
        "LC_ALL": "C",
        "PLANT_SOURCE": str(build.source),
    }
    flags = [*_COMMON_FLAGS, "-O0" if variant == "probe" else "-O2", *_flags_of(variant)]
    if variant == CMPLOG:
        settings["AFL_LLVM_CMPLOG"] = settings["AFL_LLVM_DICT2FILE_NO_MAIN"] = "1"
        settings["AFL_LLVM_DICT2FILE"] = str(build.dictionary)
        build.dictionary.touch()
    if variant == SAND:
        settings["AFL_LLVM_ONLY_FSRV"] = "1"
    if subject.planted:
        flags.append(f"-fpass-plugin={planting_tools() / 'plant.so'}")
    if plan:
        settings["PLANT_PLAN"] = str(plan)
    if variant == "probe":
        flags += ["-Xlinker", str(planting_tools() / "probe.o")]
    if variant == "bayzzer":
        flags += ["-gen-cdb-fragment-path", str(build.compile_commands)]
    compilers = _write_compilers(build, _real_compilers(variant, tools), flags, _engine_of(variant))
    settings["PATH"] = f"{compilers}:{os.environ['PATH']}"
    toml = subject.folder / "subject.toml"
    run(
        ["bash", "-euo", "pipefail", "-c", subject.build],
        folder=build.source,
        settings=settings,
        what=f"the {variant} build of {subject.name}",
        fix=f"correct `build` in {toml}",
    )
    if not (build.source / subject.program).is_file():
        raise BenchmarkError(
            f"the build of {subject.name} made no {subject.program}",
            f"start `command` in {toml} with the program's path from the source's top",
        )
    shutil.move(build.source / subject.program, build.program)
    if variant == CMPLOG:
        # Each unit appends its own, in whatever order they were compiled.
        words = sorted(set(build.dictionary.read_bytes().splitlines(keepends=True)))
        build.dictionary.write_bytes(b"".join(words))
    say(f"Built in {time.monotonic() - start:.0f} s")


def compile_subject(
    subject: Subject, variant: str, key: str, plan: Path | None = None, bayzzer: str = ""
) -> Build:
    """`variant` is probe, bayzzer or one of a peer's; `key` covers subject and plan."""
    tools = toolchain(bayzzer)
    planting = planting_tools().name if subject.planted else None
    key = key_of(key, _COMMON_FLAGS, tools.compiler_key, planting)
    if variant not in ("probe", "neutral", "bayzzer"):
        key = key_of(key, _flags_of(variant), _engine_of(variant))
    name = f"{subject.name}/{variant}-{key}"
    return Build(once(name, lambda folder: _compile(subject, variant, plan, tools, Build(folder))))
