"""The fuzzers that are compared."""

import re
import shlex
from dataclasses import dataclass, field

from .errors import BenchmarkError

BASELINE = "afl"
DEFAULT = "bayes"
WITHOUT = "BAYZZER_WITHOUT"
PATCHED = {"FUZZER": "patched"}


@dataclass(frozen=True)
class Arm:
    name: str
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def uses_plugin(self) -> bool:
        return self.name != BASELINE

    @property
    def is_patched(self) -> bool:
        return PATCHED.items() <= self.settings.items()

    @property
    def variant(self) -> str:
        if not self.uses_plugin:
            return "neutral"
        return "findings" if self.settings.get("BAYZZER_POLICY") == "sastfuzz" else "bayzzer"


_POLICIES = ("newest", "random", "fishfuzz", "sastfuzz", "bayes")
STANDARD_ARMS = {
    arm.name: arm
    for arm in (
        Arm(BASELINE),
        *(Arm(policy, {"BAYZZER_POLICY": policy}) for policy in _POLICIES),
        Arm("bayes-keep", {"BAYZZER_POLICY": "bayes", "BAYZZER_NEGATIVE_FEEDBACK": "keep"}),
    )
}


def parse_arm(text: str) -> Arm:
    if text in STANDARD_ARMS:
        return STANDARD_ARMS[text]
    form = f"use one of {', '.join(STANDARD_ARMS)}, or 'NAME:VAR=VALUE VAR=VALUE'"
    name, colon, rest = text.partition(":")
    if not colon or not re.fullmatch(r"\w[\w.+-]*", name):
        raise BenchmarkError(f"there is no arm {text!r}", form)
    if name in STANDARD_ARMS:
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
    return Arm(name, settings)
