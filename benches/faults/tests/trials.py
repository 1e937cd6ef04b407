"""Made-up trials, for the tests of the report."""

from faults.arms import STANDARD_ARMS, Arm
from faults.results import (
    AimedTrial,
    Trial,
    aimed_trial_file,
    pack_lines,
    trial_file,
    write_trial,
)


def write_one(results, subject, arm, number, times, **fields):
    kind = STANDARD_ARMS.get(arm, Arm(arm))
    usual = {
        "planting_seed": None,
        "planted": 0,
        "tuning": subject == "tuned",
        "instances": kind.instances,
        "settings": {},
        "seconds": 60,
        "hardware": "",
        "afl": "",
        "build": "",
        "bayzzer": f"build {len(times) * (subject == 'tuned')}" if kind.uses_plugin else None,
        "counters": {},
        "faults": times,
        "crash_lines": times,
        "crash_functions": {"a.c:only": 1.0} if times else {},
        "crashes": len(times),
        "not_reproduced": 0,
        "blame_unproven": 0,
        "plugin_only_faults": [],
        "edges": 1,
        "executions_per_second": 1,
        "reached": pack_lines([("a.c", 1), ("a.c", 9), ("a.c", 10)]),
    }
    trial = Trial(subject=subject, arm=arm, number=number, **usual | fields)
    write_trial(trial_file(results, subject, arm, number), trial)


def write(results, subject, arm, counts, settings=None, **fields):
    for number, count in enumerate(counts, 1):
        times = {f"a.c:{line}": 10.0 * line for line in range(1, count + 1)}
        write_one(results, subject, arm, number, times, settings=settings or {}, **fields)


def write_aimed(results, line, times, seconds=60):
    for number, triggered in enumerate(times, 1):
        trial = AimedTrial(
            *("any", None, line, "bayes", {}, number, seconds, "", "", "0", None, "builtin"),
            *(0.5, triggered, 1000),
        )
        write_trial(aimed_trial_file(results, "any", line, "bayes", number), trial)
