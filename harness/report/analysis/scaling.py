"""How time scales with the number of rows, and with the number of threads."""

import math
import statistics
from typing import NamedTuple

from harness.report.analysis.grouping import ResultGroup, partition_by
from harness.storage.reader import Results


class RowScaling(NamedTuple):
    row_counts: list[int]
    seconds: list[float]
    exponent: float | None  # the least-squares slope of log time against log rows; None with fewer than three sizes


def fit_row_scaling(results: Results, group: ResultGroup) -> dict[str, dict[str, RowScaling]]:
    """Return the certified times and their exponent, by series and solver, for each series that varies in size."""
    scalings: dict[str, dict[str, RowScaling]] = {}
    for series, names in partition_by(group.results_by_problem, lambda name: results.problems[name].series).items():
        sizes = sorted((results.problems[name].rows, name) for name in names)
        if not series or len({n for n, _ in sizes}) < 2:
            continue
        for solver in group.solvers:
            entries = [(n, group.results_by_problem[name].get(solver)) for n, name in sizes]
            if points := [(n, result.timing.median) for n, result in entries if result and result.timing]:
                row_counts, times = [n for n, _ in points], [seconds for _, seconds in points]
                scaling = RowScaling(row_counts, times, _fit_exponent(row_counts, times))
                scalings.setdefault(series, {})[solver] = scaling
    return scalings


def _fit_exponent(row_counts: list[int], times: list[float]) -> float | None:
    if len(set(row_counts)) < 3:
        return None
    return statistics.linear_regression([math.log(n) for n in row_counts], [math.log(t) for t in times]).slope


def compute_thread_speedups(groups: list[ResultGroup], group: ResultGroup) -> tuple[list[int], dict[str, list[float]]]:
    """Return the thread counts run with the machine and target of `group`, and each solver's speed-up over the lowest.

    A speed-up is a geometric mean over the problems on which the solver was certified at every thread count.
    """
    variants = [other for other in groups if (other.machine, other.target) == (group.machine, group.target)]
    variants.sort(key=lambda variant: variant.threads)
    speedups = {}
    for solver in group.solvers if len(variants) > 1 else []:
        times = [
            [r.timing.median for v in variants if (r := v.results_by_problem.get(problem, {}).get(solver)) and r.timing]
            for problem in group.results_by_problem
        ]
        if times := [row for row in times if len(row) == len(variants)]:
            speedups[solver] = [statistics.geometric_mean(t[0] / t[k] for t in times) for k in range(len(variants))]
    return [variant.threads for variant in variants], speedups
