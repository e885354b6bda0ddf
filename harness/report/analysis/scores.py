"""The ranking and the performance profile of one category of problems.

`templates/scores.js` recomputes both when the reader filters the page. A browser test checks that the two agree.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from harness.report.analysis import intervals
from harness.report.analysis.failures import is_charged, sort_by_severity
from harness.report.analysis.grouping import ResultGroup, ResultsByProblem, ResultsBySolver
from harness.report.analysis.intervals import TimingInterval
from harness.spec.status import Status
from harness.storage.schema import ResultEntry

SHIFT_SECONDS = 1e-3  # small, since the customary 10 s would turn the score into an arithmetic mean


@dataclass(frozen=True)
class SolverScore:
    solver: str
    rank: int
    mark: str  # see `intervals.Rank`
    time: TimingInterval  # the shifted geometric mean
    certified_count: int
    failed_problems: list[str]  # those on which the solver was charged, worst first
    has_declined_all: bool

    @property
    def decided_count(self) -> int:
        return self.certified_count + len(self.failed_problems)

    @property
    def is_fastest(self) -> bool:
        return self.rank == 1 and self.certified_count > 0 and self.mark in intervals.CONCLUSIVE_MARKS


def compute_cost(result: ResultEntry, timeout: float) -> TimingInterval | None:
    """Return what `result` adds to a score: its time, `timeout` if it is charged, or else None."""
    if result.timing:
        return intervals.compute_interval(result.timing.samples)
    return TimingInterval(timeout, timeout, timeout) if is_charged(result) else None


def compute_shifted_geometric_mean(costs: Sequence[TimingInterval], shift: float = SHIFT_SECONDS) -> TimingInterval:
    """Return exp(mean log(t + shift)) − shift. The costs have independent noise, so their errors add in quadrature."""
    logs = [[math.log(seconds + shift) for seconds in cost] for cost in costs]
    mean = sum(estimate for _, estimate, _ in logs) / len(logs)
    low_error = math.hypot(*(estimate - low for low, estimate, _ in logs)) / len(logs)
    high_error = math.hypot(*(high - estimate for _, estimate, high in logs)) / len(logs)
    return TimingInterval(*(math.exp(value) - shift for value in (mean - low_error, mean, mean + high_error)))


def list_declared_solvers(rows: ResultsByProblem) -> list[str]:
    return sorted({solver for row in rows.values() for solver, result in row.items() if result.declared})


def select_scored_results(rows: ResultsByProblem) -> list[ResultsBySolver]:
    """Return the results that enter a score, for each problem that counts.

    Skipping a slow problem must not help a solver. So a problem counts only if every solver ran it, and if any of its
    results is unverified then only its failures count.
    """
    solvers, scored_rows = list_declared_solvers(rows), []
    for row in rows.values():
        if all(solver in row and row[solver].declared for solver in solvers):
            is_decided = all(row[solver].status != Status.UNVERIFIED for solver in solvers)
            scored_rows.append({solver: row[solver] for solver in solvers if is_decided or is_charged(row[solver])})
    return scored_rows


def rank_solvers(rows: ResultsByProblem, timeout: float) -> tuple[list[SolverScore], int]:
    """Return the scores, best first, and the number of problems on which every solver has a time or a charge.

    Every failure is charged `timeout`, whatever timeout it was measured with.
    """
    solvers, scored_rows = list_declared_solvers(rows), select_scored_results(rows)
    times = {}
    for solver in solvers:
        if costs := [cost for row in scored_rows if solver in row and (cost := compute_cost(row[solver], timeout))]:
            times[solver] = compute_shifted_geometric_mean(costs).widen()
    ranking = []
    for (solver, time), rank in zip(times.items(), intervals.rank_intervals(list(times.values())), strict=True):
        results = [row[solver] for row in rows.values() if solver in row]
        failed_problems = [result.problem for result in sort_by_severity(filter(is_charged, results))]
        certified_count = sum(result.timing is not None for result in results)
        has_declined_all = all(result.status == Status.UNSUPPORTED for result in results)
        ranking.append(SolverScore(solver, *rank, time, certified_count, failed_problems, has_declined_all))
    ranking.sort(key=lambda score: (score.rank, score.time.estimate))
    scored_count = sum(len(row) == len(solvers) for row in scored_rows) if solvers else 0
    return ranking if scored_count else [], scored_count


def rank_categories(group: ResultGroup) -> dict[str, dict[str, SolverScore]]:
    """Return the scores by category and solver."""
    return {
        category: {score.solver: score for score in rank_solvers(rows, group.timeout)[0]}
        for category, rows in group.categories.items()
    }


def compute_performance_profile(rows: ResultsByProblem) -> tuple[dict[str, list[float]], int]:
    """Return each solver's sorted ratios of its time to the best time, and the problem count (Dolan and Moré, 2002).

    A failure has no ratio, so the curve of a solver that failed never reaches 1.
    """
    ratios: dict[str, list[float]] = {solver: [] for solver in list_declared_solvers(rows)}
    complete_rows = [row for row in select_scored_results(rows) if len(row) == len(ratios)]
    for row in complete_rows:
        times = {solver: result.timing.median for solver, result in row.items() if result.timing}
        best_time = min(times.values(), default=0.0)
        for solver, seconds in times.items():
            ratios[solver].append(seconds / best_time)
    return {solver: sorted(values) for solver, values in ratios.items()}, len(complete_rows)
