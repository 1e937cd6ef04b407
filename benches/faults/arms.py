"""The fuzzers that are compared."""

import re
import shlex
from dataclasses import dataclass, field

from .errors import BenchmarkError

BASELINE = "afl"
OSS_FUZZ, CMPLOG, SAND = "ossfuzz", "cmplog", "sand"
LIBFUZZER, LIBAFL, HONGGFUZZ = "libfuzzer", "libafl", "honggfuzz"
DEFAULT, RANDOM = "bayes", "random"
# The builds that each peer needs. It fuzzes the first.
_VARIANTS = {
    BASELINE: ["neutral"],
    OSS_FUZZ: ["tuned"],
    CMPLOG: ["tuned", CMPLOG],
    SAND: ["plain", SAND],
    **{peer: [peer] for peer in (LIBFUZZER, LIBAFL, HONGGFUZZ)},
}
PATCHED = {"FUZZER": "patched"}
# These settings are the benchmark's own, and no fuzzer reads them.
_BUILD, _FINDINGS, _INSTANCES, _SLOWDOWN = "BUILD", "FINDINGS", "INSTANCES", "SLOWDOWN"
_PLUGIN = "plugin"


@dataclass(frozen=True)
class Arm:
    name: str
    settings: dict[str, str] = field(default_factory=dict)
    fuzzer: str = _PLUGIN

    @property
    def uses_plugin(self) -> bool:
        return self.fuzzer == _PLUGIN

    @property
    def is_patched(self) -> bool:
        return PATCHED.items() <= self.settings.items()

    @property
    def build(self) -> str:
        """An installation's prefix or a git revision; empty for the Bayzzer on PATH."""
        return self.settings.get(_BUILD, "")

    @property
    def is_told_known_faults(self) -> bool:
        return self.settings.get(_FINDINGS) == "known"

    @property
    def is_misled(self) -> bool:
        return self.settings.get(_FINDINGS) == "wrong"

    @property
    def instances(self) -> int:
        return int(self.settings.get(_INSTANCES, "1"))

    @property
    def slowdown(self) -> float:
        return float(self.settings.get(_SLOWDOWN, "1"))

    @property
    def environment(self) -> dict[str, str]:
        own = {_BUILD, _FINDINGS, _INSTANCES, _SLOWDOWN}
        return {name: value for name, value in self.settings.items() if name not in own}

    @property
    def variants(self) -> list[str]:
        if not self.uses_plugin:
            return _VARIANTS[self.fuzzer]
        is_sastfuzz = self.settings.get("BAYZZER_POLICY") == "sastfuzz"
        return ["findings" if is_sastfuzz and _FINDINGS not in self.settings else "bayzzer"]


_POLICIES = ("newest", "random", "fishfuzz", "sastfuzz", "bayes")
_TWO = {_INSTANCES: "2"}
STANDARD_ARMS = {
    arm.name: arm
    for arm in (
        *(Arm(peer, fuzzer=peer) for peer in _VARIANTS),
        *(Arm(policy, {"BAYZZER_POLICY": policy}) for policy in _POLICIES),
        Arm("bayes-keep", {"BAYZZER_POLICY": "bayes", "BAYZZER_NEGATIVE_FEEDBACK": "keep"}),
        Arm("oracle", {_FINDINGS: "known", "BAYZZER_FINDINGS": "first"}),
        Arm("afl-x2", _TWO, BASELINE),
        Arm("bayes-x2", {"BAYZZER_POLICY": "bayes"} | _TWO),
    )
}
# Users' scripts may have arms of their own under the later standard names.
_RESERVED = (BASELINE, *_POLICIES, "bayes-keep")


def parse_arm(text: str) -> Arm:
    if text in STANDARD_ARMS:
        return STANDARD_ARMS[text]
    form = f"use one of {', '.join(STANDARD_ARMS)}, or 'NAME:VAR=VALUE VAR=VALUE'"
    name, colon, rest = text.partition(":")
    if not colon or not re.fullmatch(r"\w[\w.+-]*", name):
        raise BenchmarkError(f"there is no arm {text!r}", form)
    if name in _RESERVED:
        raise BenchmarkError(f"{name} is a standard arm", "give yours another name")
    try:
        words = shlex.split(rest)
    except ValueError as error:
        raise BenchmarkError(f"the arm {name} has an open quote", form) from error
    settings = {}
    for word in words:
        variable, equals, value = word.partition("=")
        if not equals or not variable.isidentifier():
            raise BenchmarkError(f"{word!r} in the arm {name} sets no variable", form)
        settings[variable] = value
    if not re.fullmatch("[1-9][0-9]{0,3}", settings.get(_INSTANCES, "1")):
        raise BenchmarkError(f"{_INSTANCES} in the arm {name} is no count", "give one, such as 2")
    if not re.fullmatch(r"[12](\.[0-9]+)?", settings.get(_SLOWDOWN, "1")):
        raise BenchmarkError(
            f"{_SLOWDOWN} in the arm {name} is no small factor", "give one like 1.5"
        )
    if settings.get(_FINDINGS, "known") not in ("known", "wrong"):
        raise BenchmarkError(
            f"the arm {name} has unknown {_FINDINGS}", f"use {_FINDINGS}=known or {_FINDINGS}=wrong"
        )
    return Arm(name, settings)
