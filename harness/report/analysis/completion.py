"""Describes a run that did not finish."""

from harness.report.formatting import format_count, format_list
from harness.storage.completion import find_unfinished_work
from harness.storage.reader import Results


def describe_unfinished(results: Results) -> str:
    """Return a warning if a run was interrupted or is still running, else ""."""
    if not (progress := find_unfinished_work(results)):
        return ""
    if not progress.missing:
        return "This run is unfinished: it was interrupted or is still running, so some results may be out of date."
    problems = list(dict.fromkeys(problem for problem, *_ in progress.missing))
    plan_size = format_count(progress.planned_count, "planned result")
    return (
        f"This run is unfinished: it lacks {len(progress.missing):,} of {plan_size}, on {format_list(problems)}. "
        "To finish it, repeat its command with the same --out."
    )
