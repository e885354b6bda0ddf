import random
import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.report.analysis import intervals
from harness.report.analysis.intervals import TimingInterval


def compute_widened_interval(samples):
    return intervals.compute_interval(samples).widen()


def compute_rank_mark(first, second):
    return intervals.rank_intervals([compute_widened_interval(first), compute_widened_interval(second)])[0].mark


def is_rank_shared(first, second):
    return compute_rank_mark(first, second) != ""


# From a table of the sign test: the order statistics that enclose the median with a probability of at least 85%.
@pytest.mark.parametrize(("n", "low", "high"), [(5, 1, 5), (7, 2, 6), (10, 3, 8), (20, 7, 14)])
def test_the_interval_of_a_median_matches_the_sign_test(n, low, high):
    samples = sorted(map(float, range(1, n + 1)), key=lambda k: abs(k - n / 2))
    assert intervals.compute_interval(samples) == pytest.approx((low, (n + 1) / 2, high))


@pytest.mark.parametrize("n", [3, 4, 5, 7, 10, 20])
@pytest.mark.parametrize(("seconds", "sigma"), [(30e-6, 0.3), (400e-6, 0.1), (5e-3, 0.2), (2.0, 0.02)])
def test_identical_solvers_share_a_rank_19_times_in_20_despite_noise_outliers_and_process_bias(n, seconds, sigma):
    rng = random.Random(n)

    def draw_samples():
        bias = rng.lognormvariate(0, 0.02)
        return [seconds * bias * rng.lognormvariate(0, sigma) * rng.choice([1] * 9 + [3]) for _ in range(n)]

    assert sum(is_rank_shared(draw_samples(), draw_samples()) for _ in range(500)) >= 475


def test_an_identical_solver_that_warmed_up_in_extra_repeats_still_shares_the_rank():
    assert is_rank_shared([0.0009] * 5, [0.0009] * 5 + [0.00055] * 15)


def test_a_consistent_difference_of_20_percent_is_no_tie():
    assert not is_rank_shared([0.0100, 0.0101, 0.0102], [0.0120, 0.0121, 0.0122])


def test_overlapping_intervals_share_a_rank_but_not_transitively():
    times = [TimingInterval(2.9, 3, 4), TimingInterval(0.5, 1, 2), TimingInterval(1.5, 2, 3), TimingInterval(8, 9, 10)]
    assert [rank.number for rank in intervals.rank_intervals(times)] == [3, 1, 1, 4]


def test_the_fastest_shares_its_rank_with_a_slower_and_wider_interval_that_overlaps_it():
    times = [TimingInterval(0.9, 1, 1.1), TimingInterval(1.9, 2, 2.1), TimingInterval(0.5, 3, 9)]
    assert intervals.rank_intervals(times) == [(1, "?"), (3, ""), (1, "?")]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([1.0, 1.01, 1.02], [1.03, 1.04, 1.05], "="),
        ([1.6e-3, 1.63e-3, 9e-3], [5e-3, 21.5e-3, 25e-3], "?"),
        ([0.7, 1.0, 1.4], [0.7, 1.0, 1.4], "?"),
        ([1.0], [1.0], "?"),
    ],
)
def test_a_tie_needs_enough_samples_with_low_noise(first, second, expected):
    assert compute_rank_mark(first, second) == expected


@given(*[st.lists(st.floats(1e-2, 3e-2), min_size=1, max_size=9)] * 2)
def test_tied_medians_are_within_25_percent_of_each_other(first, second):
    assert compute_rank_mark(first, second) != "=" or 0.8 < statistics.median(first) / statistics.median(second) < 1.25


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(1e-9, 1e4), min_size=1, max_size=30))
def test_an_interval_contains_its_median_and_shares_a_rank_with_itself(samples):
    low, estimate, high = compute_widened_interval(samples)
    assert 0 <= low < estimate < high
    assert is_rank_shared(samples, samples[::-1])
