"""Classifies failed results and sorts them by severity."""

import math
from collections.abc import Iterable

from harness.report.analysis.grouping import partition_by
from harness.report.formatting import format_reason, format_status
from harness.spec.status import Status
from harness.storage.schema import ResultEntry

KKT_FAILURE_LABEL = "KKT fail"


def is_charged(result: ResultEntry) -> bool:
    """Return whether `result` enters the score with the timeout as its time."""
    return result.declared and result.status not in (Status.CERTIFIED, Status.UNVERIFIED)


def has_failed(result: ResultEntry) -> bool:
    return is_charged(result) or result.kkt_failed


def compute_severity_key(result: ResultEntry) -> tuple[int, float, float]:
    """Return a key that sorts the worst result first.

    The order is: invalid or crashed; final solutions that miss the target; calls that were stopped after a solution; no
    solution; KKT failures; unverified; unsupported. Within each, the largest error is first, then the loosest target.
    """
    accuracy = result.answer.accuracy if result.answer else None
    error = math.inf if accuracy is None else accuracy
    if result.status in (Status.INVALID, Status.CRASHED):
        level = 0
    elif result.status == Status.UNSUPPORTED:
        level = 6
    elif is_charged(result):
        level = 3 if result.answer is None else 1 if result.status == Status.INACCURATE else 2
    elif result.kkt and result.kkt_failed:
        level, error = 4, result.kkt.max_error
    else:
        level = 5
    return level, -error, -result.target


def sort_by_severity(results: Iterable[ResultEntry]) -> list[ResultEntry]:
    return sorted(results, key=compute_severity_key)


def partition_by_solver(results: Iterable[ResultEntry]) -> dict[str, list[ResultEntry]]:
    """Return each solver's results, worst first. The solvers are in the order of their worst result."""
    return partition_by(sort_by_severity(results), lambda result: result.solver)


def get_failure_label(result: ResultEntry) -> str:
    return format_status(result) if is_charged(result) else KKT_FAILURE_LABEL


def get_failure_reason(result: ResultEntry) -> str:
    return result.kkt.reason if result.kkt and not is_charged(result) else format_reason(result)
