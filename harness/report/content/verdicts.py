"""The verdicts that open every report: objective agreement, the KKT conditions, and whether the run finished."""

import math
import statistics
from collections import Counter
from enum import StrEnum
from typing import Literal, NamedTuple

from harness.report import formatting
from harness.report.analysis import failures
from harness.report.analysis.completion import describe_unfinished
from harness.report.formatting import format_count, format_list, format_scientific, format_status, format_target
from harness.spec.status import KktStatus, Status
from harness.storage.consistency import collect_best_bounds, find_contradictions
from harness.storage.reader import Results
from harness.storage.schema import ResultEntry
from harness.verifier.bounds import compute_relative_gap
from harness.verifier.status_rules import DECISIVE_GAP_FRACTION

_MAX_NAMED_SOLVERS = 12


class Agreement(StrEnum):
    AGREES = "agrees"  # the best objective is proven to be within the target of the optimum
    DISAGREES = "disagrees"  # the best solution misses the target, or a solution was refuted
    UNDECIDED = "undecided"  # the bounds on the optimum are too far apart to decide
    NO_ANSWER = "no_answer"


class Verdict(NamedTuple):
    level: Literal["good", "bad", "neutral"]
    text: str


def classify_agreement(result: ResultEntry) -> Agreement | None:
    """Return whether `result` agrees with the optimum, or None if the solver does not support the problem."""
    if result.status == Status.UNSUPPORTED:
        return None
    if result.status in (Status.CERTIFIED, Status.UNVERIFIED):
        return Agreement.AGREES if result.timing else Agreement.UNDECIDED
    return Agreement.DISAGREES if result.answer or result.status == Status.INVALID else Agreement.NO_ANSWER


def describe_disagreement(results: Results, result: ResultEntry) -> str:
    """Return how far the best objective of an uncertified result is from the optimum, or why it has no objective."""
    solution, problem, status = result.answer, results.problems[result.problem], format_status(result)
    if result.status == Status.UNVERIFIED:
        return "undecided"
    if solution is None or solution.accuracy is None or solution.primal is None:
        if classify_agreement(result) == Agreement.DISAGREES:
            return status
        return f"{'gave up' if result.status == Status.INACCURATE else status} with no answer"
    if solution.accuracy <= result.target:
        return "a refuted reported objective"
    if solution.primal == math.inf:
        distance = "no finite objective"
    elif solution.primal <= problem.upper * (1 + result.target):  # the rounding error bound may explain the miss
        distance = "not proven near the optimum"
    elif compute_relative_gap(problem.upper, problem.lower) <= DECISIVE_GAP_FRACTION * solution.accuracy < math.inf:
        distance = _format_excess(solution.accuracy)
    else:  # with bounds this far apart, the accuracy would overstate the distance
        distance = f"at least {_format_excess(solution.primal / problem.upper - 1)}"
    return distance if result.status == Status.INACCURATE else f"{status}, best answer {distance}"


def _format_excess(excess: float) -> str:
    """Return a relative excess as in "7.5× the optimum", "6.2% above the optimum" or "3.1e-5 above the optimum"."""
    if excess >= 1:
        return f"{formatting.format_ratio(1 + excess) if excess < 1e4 else format_scientific(excess) + '×'} the optimum"
    amount = f"{formatting.format_significant(100 * excess, 2)}%" if excess >= 1e-3 else format_scientific(excess)
    return f"{amount} above the optimum"


def list_verdicts(results: Results) -> list[Verdict]:
    """Return the opening paragraphs of a report. The first is the agreement, unless bounds contradict each other."""
    warnings = [Verdict("bad", text)] if (text := describe_unfinished(results)) else []
    if contradictions := find_contradictions(results):
        text = f"Bounds contradict each other, so do not trust this run: {format_list(contradictions, 2)}"
        return [Verdict("bad", text), *warnings]
    agreement = _summarise_agreement(results)
    if warnings and agreement.level == "good":
        agreement = agreement._replace(level="neutral")
    return [agreement, *warnings, *_summarise_kkt(results)]


def describe_bounds(results: Results) -> str:
    """Return how tight the bounds on the optima are, or "" if they contradict each other or none is finite."""
    gaps = [compute_relative_gap(upper, lower) for lower, upper in collect_best_bounds(results).values()]
    finite_gaps = [gap for gap in gaps if gap < math.inf]
    if not finite_gaps or find_contradictions(results):
        return ""
    median_gap, max_gap = format_scientific(statistics.median(finite_gaps)), format_scientific(max(finite_gaps))
    if len(gaps) == 1:
        return f"No bound contradicts another, and the optimum is proven to within {max_gap}."
    return (
        f"No bound contradicts another. The optima of {len(finite_gaps):,} of {format_count(len(gaps), 'problem')} "
        f"have finite bounds, which are {median_gap} apart in the median and {max_gap} at worst."
    )


def _summarise_agreement(results: Results) -> Verdict:
    attempts = [result for result in results.results if classify_agreement(result)]
    if not attempts:
        return Verdict("neutral", "No solver took a problem, so there is no objective to compare.")
    solvers = list(dict.fromkeys(result.solver for result in attempts))
    misses = failures.partition_by_solver(result for result in attempts if not result.timing)
    cases = {name: f"{describe_disagreement(results, miss)} on {miss.problem}" for name, (miss, *_) in misses.items()}
    targets = [format_target(target) for target in sorted({result.target for result in attempts}, reverse=True)]
    scope = f"the target {targets[0]}" if len(targets) == 1 else f"each target ({', '.join(targets)})"
    if len({(r.problem, r.target) for r in attempts}) < len({r.problem for r in attempts}) * len(targets):
        scope = f"each problem's own targets (among {', '.join(targets)})"
    if len(solvers) == 1:
        (name,) = solvers
        text = f"Only {name} was compared with the proven optimum, so no agreement between solvers was checked; "
        text += f"its worst case is {cases[name]}." if cases else f"every result of it is certified at {scope}."
    elif not cases:
        text = f"All {len(solvers)} solvers agree with the proven optimum, to {scope}, on every problem that they took."
    else:
        agreement_count = len(solvers) - len(cases)
        worst_cases = format_list([f"{name} ({case})" for name, case in cases.items()], _MAX_NAMED_SOLVERS)
        text = (
            f"{agreement_count} of {len(solvers)} solvers agree{'s' * (agreement_count == 1)} with the proven optimum, "
            f"to {scope}, on every problem taken; the other{'s' * (len(cases) > 1)}, at worst: {worst_cases}."
        )
    if declining_solvers := sorted(
        {r.solver for r in results.results if r.declared and r.status == Status.UNSUPPORTED}
    ):
        text += f" Problems declined by {format_list(declining_solvers, 5)} are not compared."
    if len(solvers) > 1 and not cases:
        return Verdict("good", text)
    return Verdict("bad" if any(map(failures.is_charged, attempts)) else "neutral", text)


def _summarise_kkt(results: Results) -> list[Verdict]:
    """Return the KKT verdict, if any. It omits results that miss their target, whose multipliers cannot pass either."""
    entries = [r for r in results.results if r.timing or (r.status == Status.UNVERIFIED and r.kkt_failed)]
    counts = Counter(result.kkt.status if result.kkt else None for result in entries)
    if counts.keys() <= {None}:
        return [Verdict("neutral", "No KKT verdict: these results were stored in format 1.")] if counts else []
    labels = {
        KktStatus.PASS: "pass",
        KktStatus.FAIL: "fail",
        KktStatus.NO_MULTIPLIERS: "without multipliers to check",
        None: "stored in format 1, with no verdict",
    }
    noun = "certified result" if all(result.timing for result in entries) else "certified or unverified result"
    totals = ", ".join(f"{counts[status]:,} {label}" for status, label in labels.items() if counts[status])
    text = f"KKT conditions of {format_count(len(entries), noun)}, each held to its target: {totals}."
    if kkt_failures := failures.partition_by_solver(result for result in entries if result.kkt_failed):
        cases = [f"{r.solver} (on {r.problem}, {failures.get_failure_reason(r)})" for r, *_ in kkt_failures.values()]
        return [Verdict("bad", f"{text} Worst failure{'s' * (len(cases) > 1)}: {format_list(cases)}.")]
    return [Verdict("good" if counts[KktStatus.PASS] else "neutral", text)]
