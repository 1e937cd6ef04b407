import math
import random

import pytest

from faults import curves, stats

from .trials import faults_at


def test_p_is_exact_for_five_trials():
    # Two of the 252 ways to split ten trials are as extreme.
    assert stats.mann_whitney_p([6, 7, 8, 9, 10], [1, 2, 3, 4, 5]) == pytest.approx(2 / 252)
    assert stats.mann_whitney_p([1] * 5, [2] * 5) == pytest.approx(2 / 252)
    assert stats.mann_whitney_p([5, 7, 8, 9, 10], [1, 2, 3, 4, 6]) == pytest.approx(4 / 252)
    assert stats.mann_whitney_p([3] * 5, [3] * 5) == 1
    assert stats.mann_whitney_p([3], [1, 2]) is None


def test_misses_count_as_later_than_any_find():
    assert stats.censored_median([30, 10, 20], trials=5) == 30
    assert stats.censored_median([30, 10, 20], trials=3) == 20
    assert stats.censored_median([10, 20], trials=5) is None


def curve(speed, seconds, trials=1, chance=None):
    return curves.of_events(
        [faults_at(speed, seconds, chance).values() for _ in range(trials)], seconds
    )


@pytest.mark.parametrize("speed", [1 / 3, 1, 1.5, 8])
def test_a_fuzzer_that_is_only_faster_is_that_many_times_sooner(speed):
    ours, theirs = curve(speed, 100), curve(1, 1000)
    for length in (100, 600):
        assert math.exp(curves.log_sooner(ours, theirs, length)) == pytest.approx(speed, rel=0.1)


def test_finding_nothing_is_never_a_lead():
    nothing, late = curves.of_events([[]], 10), curves.of_events([[90]], 100)
    assert curves.log_sooner(nothing, late, 100) <= 0
    assert curves.log_sooner(nothing, curve(1, 100), 100) < -3
    assert curves.log_sooner(late, nothing, 10) is None


def test_the_interval_of_a_lead_mostly_holds_the_truth():
    chance, held = random.Random(1), 0
    for _ in range(20):
        pairs = [(curve(1.5, 10, 16, chance), curve(1, 10, 16, chance)) for _ in range(2)]
        assert curves.log_lead(*pairs[0]) == -curves.log_lead(*pairs[0][::-1])
        least, most = curves.pooled(pairs, curves.log_lead, any_subject=False).interval
        held += least < 1.5 < most < 2 * least
    assert held >= 17
