"""Detection of runs that were interrupted and not resumed to completion."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from harness.storage.reader import Results
from harness.storage.schema import RunPlan

ResultKey = tuple[str, str, float, int | None]  # problem, solver, target, and thread count (None for the default)


@dataclass(frozen=True)
class UnfinishedWork:
    planned_count: int
    missing: list[ResultKey]  # planned, but with no stored result


def find_unfinished_work(results: Results) -> UnfinishedWork | None:
    """Return the planned results that unfinished runs lack, or None if finished runs cover every plan."""
    if all(run.finished or run.plan is None for run in results.runs):
        return None
    planned_keys: dict[ResultKey, None] = {}
    pending_keys: dict[ResultKey, None] = {}
    for run in results.runs:
        run_keys = dict.fromkeys(_iter_planned_keys(run.plan) if run.plan else [])
        planned_keys |= run_keys
        if run.finished:
            pending_keys = {key: None for key in pending_keys if key not in run_keys}
        else:
            pending_keys |= run_keys
    if not pending_keys:
        return None
    stored_keys = {
        (results.get_stored_name(result.problem), result.solver, result.target, threads)
        for result in results.results
        for threads in (result.threads, None)
    }
    return UnfinishedWork(len(planned_keys), [key for key in pending_keys if key not in stored_keys])


def _iter_planned_keys(plan: RunPlan) -> Iterator[ResultKey]:
    thread_counts: list[int | None] = [*plan.threads] or [None]
    for problem, targets in plan.targets.items():
        yield from itertools.product([problem], plan.solvers, targets, thread_counts)
