"""Chooses the comparisons to weaken, from the seeds alone: no fuzzer has a say."""

import random
from pathlib import Path

from .cache import key_of, key_of_files, once
from .compiling import Build
from .errors import BenchmarkError
from .mutants import mutant_of
from .probe import ALWAYS, EQUAL, NEVER, probing, write_rules
from .processes import in_parallel, say
from .subject import Subject

# Raise it when the same seeds would give another plan.
_METHOD_VERSION = 1
_MUTANTS_PER_SEED = 300
_WEAKENED_SHARE = 0.8


def weaker_rules(rule: int, orders_met: int) -> list[int]:
    """The rules that agree with `rule` on all that it met, and are not more wary of the rest."""
    moved = rule ^ EQUAL
    if orders_met & rule == orders_met:
        return [ALWAYS] if rule & EQUAL else [ALWAYS, moved]
    if orders_met & rule == 0:
        return [NEVER, moved] if rule & EQUAL else [NEVER]
    return [] if orders_met & EQUAL else [moved]


def draw(name: str, choices: list[int], planting_seed: int) -> int | None:
    """Keyed by the comparison, so that one more candidate changes no other's fate."""
    chance = random.Random(f"{planting_seed} {name}")
    return chance.choice(choices) if choices and chance.random() < _WEAKENED_SHARE else None


def _plan(subject: Subject, probe_build: Build, planting_seed: int) -> dict[str, int]:
    def observe(seed: Path) -> tuple[dict[str, int], dict[str, int]]:
        data = seed.read_bytes()
        chance = random.Random(b"%d %b" % (planting_seed, data))
        with probing(subject, probe_build) as probe:
            if probe.crashes(data, {}):
                raise BenchmarkError(f"{seed} crashes {subject.name}", "remove that seed")
            rules_run = {name: probe.original_rules[name] for name in probe.orders_met()}
            for _ in range(_MUTANTS_PER_SEED):
                probe.crashes(mutant_of(data, chance), {})
            return rules_run, probe.orders_met()

    run_by_seeds: dict[str, int] = {}
    orders_met: dict[str, int] = {}
    for rules_run, orders in in_parallel(observe, subject.seeds):
        run_by_seeds |= rules_run
        for name, met in orders.items():
            orders_met[name] = orders_met.get(name, 0) | met
    drawn = {
        name: draw(name, weaker_rules(rule, orders_met[name]), planting_seed)
        for name, rule in run_by_seeds.items()
    }
    plan = {name: rule for name, rule in drawn.items() if rule is not None}
    if not plan:
        raise BenchmarkError(
            f"no comparison of {subject.name} can be weakened; its seeds run {len(drawn)}",
            "add seeds that run more of its source, or set planted = false",
        )
    return plan


def plan_file(subject: Subject, probe_build: Build, planting_seed: int) -> Path:
    def write(folder: Path) -> None:
        say(f"Planting faults in {subject.name}")
        write_rules(folder / "plan", _plan(subject, probe_build, planting_seed))

    key = key_of(_METHOD_VERSION, probe_build.key, subject.arguments, key_of_files(subject.seeds))
    return once(f"{subject.name}/plan-{planting_seed}-{key}", write) / "plan"
