"""The old and new timings of results that two runs both certified, and their geometric means."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

from harness.report.analysis.grouping import partition_by
from harness.report.analysis.intervals import TimingInterval, compute_interval
from harness.report.analysis.scores import compute_shifted_geometric_mean
from harness.storage.schema import Timing


class TimingPair(NamedTuple):
    problem: str
    target: float
    old: Timing
    new: Timing
    is_same_solver: bool  # the same source, options and libraries

    @property
    def is_under_load(self) -> bool:
        return self.old.under_load or self.new.under_load


class IntervalPair(NamedTuple):
    timings: TimingPair
    old: TimingInterval
    new: TimingInterval


def compute_intervals(pair: TimingPair, new_time_divisor: float = 1.0) -> IntervalPair:
    new_interval = TimingInterval(*(seconds / new_time_divisor for seconds in compute_interval(pair.new.samples)))
    return IntervalPair(pair, compute_interval(pair.old.samples), new_interval)


def average_intervals(pairs: Iterable[IntervalPair]) -> tuple[TimingInterval, TimingInterval]:
    """Return the old and new geometric mean. A problem's targets often share samples, so they count as one timing."""
    old_means, new_means = [], []
    for problem_pairs in partition_by(pairs, lambda pair: pair.timings.problem).values():
        old_means.append(_average_componentwise(pair.old for pair in problem_pairs))
        new_means.append(_average_componentwise(pair.new for pair in problem_pairs))
    return compute_shifted_geometric_mean(old_means, shift=0.0), compute_shifted_geometric_mean(new_means, shift=0.0)


def average_medians(pairs: Iterable[TimingPair]) -> tuple[float, float]:
    """Return the old and new geometric mean of the times as they were measured."""
    old, new = average_intervals(map(compute_intervals, pairs))
    return old.estimate, new.estimate


def _average_componentwise(intervals: Iterable[TimingInterval]) -> TimingInterval:
    return TimingInterval(*map(statistics.geometric_mean, zip(*intervals, strict=True)))
