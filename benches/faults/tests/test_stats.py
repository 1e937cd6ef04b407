import pytest

from faults import stats


def test_a12_counts_ties_as_half():
    assert stats.a12([4, 5], [1, 2, 3]) == 1
    assert stats.a12([1, 2, 3], [4, 5]) == 0
    assert stats.a12([1, 2, 3], [2, 2]) == 0.5
    assert stats.a12([0.8, 0.35], [0.1, 0.4]) == 0.75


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


def test_time_to_a_median_count():
    trials = [[1, 2, 3], [5, 9], [7]]
    assert stats.time_to_count([trials], 1) == 5
    assert stats.time_to_count([trials], 2) == 9
    assert stats.time_to_count([trials], 3) is None
    assert stats.time_to_count([trials, [[4, 6]]], 3) == 6


def test_pooled_interval():
    assert stats.pooled_ratio_interval([[4, 4], [8, 8]], [[1, 1], [5, 5]]) == (2, 2)
    assert stats.pooled_ratio_interval([[10, 20, 30]], [[10, 10, 10]]) == (1, 3)
    assert stats.pooled_ratio_interval([[1, 2]], [[0, 1]]) is None
