"""Corrects the times of two runs for the drift of the machine's speed between them."""

import itertools
import math
import statistics
from collections.abc import Sequence

from harness.report.analysis import timing_pairs
from harness.report.analysis.intervals import RELATIVE_NOISE, compute_interval
from harness.report.analysis.timing_pairs import IntervalPair, TimingPair
from harness.storage.schema import Timing

# Two samples give an estimate of the sensitivity when their control times differ by at least this factor.
_MIN_CONTROL_RATIO = 1.25
_MIN_ESTIMATE_COUNT = 20
_MAX_SENSITIVITY = 1.5
_MAX_PAIRED_SAMPLES = 40  # of one timing, which bounds the number of pairs
# For results in format 1, which have no control times:
_MAX_INFERRED_DRIFT = 1.2  # the largest change in unchanged solvers that is attributed to the machine
_LOAD_SLOWDOWN = 0.1  # assumed if there is no unchanged solver, and only the new run was under outside load


def remove_drift(solver: str, timings: dict[str, list[TimingPair]], notes: list[str]) -> list[IntervalPair]:
    """Return the intervals of `solver` at the old run's machine speed. Add to `notes` if the new speed differs."""
    pairs = timings[solver]
    measured_ratio = _compute_ratio(pairs)
    if all(pair.old.controls and pair.new.controls for pair in pairs):
        sensitivity = estimate_sensitivity([timing for pair in pairs for timing in (pair.old, pair.new)])
        intervals = [_normalise_by_controls(pair, sensitivity) for pair in pairs]
        evidence = "which the control workload shows"
    else:
        factor, evidence = _infer_drift(solver, timings)
        if abs(measured_ratio - 1) <= RELATIVE_NOISE:  # inferred drift alone is no evidence of a change
            factor = 1.0
        intervals = [timing_pairs.compute_intervals(pair, factor) for pair in pairs]
    old, new = timing_pairs.average_intervals(intervals)
    if abs(drift := measured_ratio * old.estimate / new.estimate - 1) > RELATIVE_NOISE:
        notes.append(f"{solver} is judged after a drift of {drift:+.0%}, {evidence}.")
    return intervals


def estimate_sensitivity(timings: Sequence[Timing]) -> float:
    """Return k in time ∝ control^k for one solver: near 1 if it computes, and 0 if it only waits.

    k is the median log-log slope between samples of the same timing (Theil and Sen), so a change to the solver between
    runs cannot affect it. If the machine's speed varied too little for that, k is the solver's share of CPU time.
    """
    estimates = []
    for timing in timings:
        calls = [*zip(timing.samples, timing.controls, strict=True), *timing.excluded][:_MAX_PAIRED_SAMPLES]
        for (seconds, control), (other_seconds, other_control) in itertools.permutations(calls, 2):
            if control >= _MIN_CONTROL_RATIO * other_control:
                estimates.append(math.log(seconds / other_seconds) / math.log(control / other_control))
    if len(estimates) < _MIN_ESTIMATE_COUNT:
        return statistics.fmean(timing.cpu_share or 0.0 for timing in timings)
    return min(max(statistics.median(estimates), 0.0), _MAX_SENSITIVITY)


def _normalise_by_controls(pair: TimingPair, sensitivity: float) -> IntervalPair:
    """Return both intervals as they would be if the control workload always took its mean time in the old run."""
    mean_control = statistics.geometric_mean(pair.old.controls)
    old, new = (
        [t * (mean_control / c) ** sensitivity for t, c in zip(timing.samples, timing.controls, strict=True)]
        for timing in (pair.old, pair.new)
    )
    return IntervalPair(pair, compute_interval(old), compute_interval(new))


def _infer_drift(solver: str, timings: dict[str, list[TimingPair]]) -> tuple[float, str]:
    """Return the machine's slowdown factor if a run has no control times, and the evidence for it."""
    references = [name for name, pairs in timings.items() if all(pair.is_same_solver for pair in pairs)]
    if len(references) == len(timings):  # no solver was edited, so `solver` itself may be the one that changed
        references.remove(solver)
    if ratios := [_compute_ratio(timings[name]) for name in references]:
        factor = min(max(statistics.median(ratios), 1 / _MAX_INFERRED_DRIFT), _MAX_INFERRED_DRIFT)
        return factor, "which unchanged solvers show"
    extra_load = statistics.fmean(pair.new.under_load - pair.old.under_load for pair in timings[solver])
    return 1 + _LOAD_SLOWDOWN * max(0.0, extra_load), "allowed for the new run's outside load"


def _compute_ratio(pairs: list[TimingPair]) -> float:
    old, new = timing_pairs.average_medians(pairs)
    return new / old
