"""Confidence intervals of timings, which decide whether two timings differ, tie, or are too noisy to rank."""

import math
import statistics
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from harness.storage.schema import Timing

# Repeats in one process cannot show what differs between processes, such as the core and the memory layout.
# `widen` therefore extends each end of an interval by both of these.
RELATIVE_NOISE = 0.05
NOISE_SECONDS = 10e-6
# Overlapping intervals are a tie only if together they span at most this factor. Wider ones are too noisy to rank.
MAX_TIE_SPAN = 1.35
TIE, TOO_NOISY = "=", "?"
CONCLUSIVE_MARKS = ("", TIE)

_CONFIDENCE = 0.85  # two such intervals from one distribution overlap about 97 times in 100
_SINGLE_SAMPLE_FACTOR = 1.25  # the noise that is assumed where one sample cannot measure it
_RANGE_MULTIPLIERS = {2: 4.0, 3: 2.0}  # by sample count: the plain range of so few samples is below _CONFIDENCE
# Later repeats find warmer caches, and another solver may have stopped after this many samples. An interval therefore
# also contains the median of its first samples.
_EARLY_SAMPLE_COUNT = 5


class TimingInterval(NamedTuple):
    """A time and the ends of its confidence interval, in seconds."""

    low: float
    estimate: float
    high: float

    def widen(self) -> "TimingInterval":
        low = max(0.0, self.low / (1 + RELATIVE_NOISE) - NOISE_SECONDS)
        return TimingInterval(low, self.estimate, self.high * (1 + RELATIVE_NOISE) + NOISE_SECONDS)


class Rank(NamedTuple):
    number: int
    mark: str  # TIE or TOO_NOISY if the rank is shared, else ""


def compute_interval(samples: Sequence[float]) -> TimingInterval:
    """Return the confidence interval of the median from order statistics, which assumes no noise distribution."""
    n, sorted_samples, median = len(samples), sorted(samples), statistics.median(samples)
    if n < 2:
        return TimingInterval(median / _SINGLE_SAMPLE_FACTOR, median, median * _SINGLE_SAMPLE_FACTOR)
    k, multiplier = _count_tail_samples(n), _RANGE_MULTIPLIERS.get(n, 1.0)
    low, high = (median * (end / median) ** multiplier for end in (sorted_samples[k], sorted_samples[-1 - k]))
    early_median = statistics.median(samples[:_EARLY_SAMPLE_COUNT])
    return TimingInterval(min(low, early_median), median, max(high, early_median))


def compute_widened_interval(timing: Timing) -> TimingInterval:
    return compute_interval(timing.samples).widen()


def rank_intervals(intervals: Sequence[TimingInterval]) -> list[Rank]:
    """Return ranks as in 1, 1, 3. The fastest unranked interval shares its rank with every one that overlaps it."""
    ranks: dict[int, Rank] = {}
    while candidates := {index: interval for index, interval in enumerate(intervals) if index not in ranks}:
        leader = min(candidates.values(), key=lambda interval: interval.estimate)
        overlaps = [index for index, interval in candidates.items() if interval.low <= leader.high]
        low, high = min(intervals[index].low for index in overlaps), max(intervals[index].high for index in overlaps)
        is_narrow = high - NOISE_SECONDS <= MAX_TIE_SPAN * (low + NOISE_SECONDS)
        mark = "" if len(overlaps) == 1 else TIE if is_narrow else TOO_NOISY
        ranks |= dict.fromkeys(overlaps, Rank(len(ranks) + 1, mark))
    return [ranks[index] for index in range(len(intervals))]


@cache
def _count_tail_samples(n: int) -> int:
    """Return how many of n sorted samples to skip at each end. The count below the true median is Binomial(n, ½)."""
    skip_count, tail_weight = 0, 1 + n
    while 2 * tail_weight / 2**n <= 1 - _CONFIDENCE:
        skip_count += 1
        tail_weight += math.comb(n, skip_count + 1)
    return skip_count
