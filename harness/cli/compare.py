"""`compare`: what changed between two runs."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import load_results_with_warnings
from harness.spec.errors import InputError
from harness.spec.text import make_printable

if TYPE_CHECKING:
    from harness.report.analysis.compare import Change, Comparison

_MAX_SECTION_LINES = 20


def _parse_threshold(text: str) -> float:
    try:
        threshold = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        threshold = math.nan
    if not 0 <= threshold < (math.inf if text.endswith("%") else 1):  # a bare 15 may mean 15% or 15 times
        raise InputError(f"--threshold {text}: expected a percentage or a fraction below 1, as in 15% or 0.15")
    return threshold


def _format_change(change: "Change") -> str:
    from harness.report.formatting import format_ratio, format_seconds

    verdict = f"{format_ratio(max(change.ratio, 1 / change.ratio))} {change.verdict}"
    if change.verdict == "same":
        verdict = f"no change ({change.ratio - 1:+.0%}) beyond the noise and threshold"
    times = f"{format_seconds(change.old_seconds)} → {format_seconds(change.new_seconds)}"
    correction = "; after drift," if abs(change.ratio * change.old_seconds / change.new_seconds - 1) >= 0.005 else ","
    return f"{change.subject}: {times}{correction} {verdict}"


def _describe_outcome(comparison: "Comparison", subset: bool) -> str:
    if comparison.has_regression:
        return "Regression."
    if comparison.missing_results and not subset:
        return "Incomplete: the new run lacks results. If that is deliberate, pass --subset."
    if not (comparison.solver_changes and comparison.is_same_hardware):
        return "No certificate was lost, and no time was judged."
    return "No regression in the results that both runs have." if comparison.missing_results else "No regression."


def run_command(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The baseline's results directory.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The results directory to check.")],
    threshold: Annotated[
        str | None, typer.Option(metavar="FRACTION", help="The largest accepted slowdown of a solver (15%).")
    ] = None,
    subset: Annotated[bool, typer.Option("--subset", help="Accept that NEW lacks results that OLD has.")] = False,
) -> int:
    """Show what became faster or slower, or lost its certificate. Exit 1 on a regression or a missing result."""
    from harness.report.analysis.compare import DEFAULT_THRESHOLD, compare_runs

    runs = load_results_with_warnings(old), load_results_with_warnings(new)
    comparison = compare_runs(*runs, DEFAULT_THRESHOLD if threshold is None else _parse_threshold(threshold))
    totals, changes = comparison.solver_changes, sorted(comparison.partial_changes, key=lambda change: -change.ratio)
    sections = {
        "Lost its certificate": comparison.lost_certificates,
        "Missing from the new run": comparison.missing_results,
        "Each solver, as a geometric mean of what both runs certified": list(map(_format_change, totals)),
        "Slower": [_format_change(change) for change in changes if change.verdict == "slower"],
        "Faster": [_format_change(change) for change in reversed(changes) if change.verdict == "faster"],
        "Newly certified": comparison.new_certificates,
        "Notes": comparison.notes,
    }
    for heading, lines in sections.items():
        if len(lines) > _MAX_SECTION_LINES:
            lines = [*lines[:_MAX_SECTION_LINES], f"… and {len(lines) - _MAX_SECTION_LINES} more"]
        if lines:
            print(f"{heading}:", *(f"  {make_printable(line)}" for line in lines), sep="\n")
    print(_describe_outcome(comparison, subset))
    return int(comparison.has_regression or bool(comparison.missing_results and not subset))
