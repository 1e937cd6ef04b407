"""Made-up trials, for the tests of the report."""

from faults.arms import STANDARD_ARMS, Arm
from faults.results import (
    AimedTrial,
    Trial,
    aimed_trial_file,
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
        "crashes": len(times),
        "not_reproduced": 0,
        "blame_unproven": 0,
        "edges": 1,
        "executions_per_second": 1,
    }
    trial = Trial(subject=subject, arm=arm, number=number, **usual | fields)
    write_trial(trial_file(results, subject, arm, number), trial)


def write_aimed(results, line, times, seconds=60):
    for number, triggered in enumerate(times, 1):
        trial = AimedTrial(
            *("any", None, line, "bayes", {}, number, seconds, "", "", "0", None, "builtin"),
            *(triggered, 1000),
        )
        write_trial(aimed_trial_file(results, "any", line, "bayes", number), trial)


def faults_at(speed, seconds, chance=None):
    """Of faults whose mean times lie a factor of 1.3 apart, from a tenth of a second on."""
    times = {
        f"a.c:{line}": 0.1 * 1.3**line / speed * (chance.expovariate(1) if chance else 1)
        for line in range(60)
    }
    return {line: second for line, second in times.items() if second <= seconds}


def write(results, subject, arm, speed, *, trials=1, seconds=60, chance=None, **fields):
    for number in range(1, trials + 1):
        times = faults_at(speed, seconds, chance)
        write_one(results, subject, arm, number, times, seconds=seconds, **fields)
