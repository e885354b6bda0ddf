"""The findings of a run and the warnings about it, as sentences."""

from collections import Counter

from harness.report.analysis import failures, grouping, intervals, peer_comparison, scores
from harness.report.analysis.grouping import ResultGroup, ResultsByProblem
from harness.report.formatting import format_count, format_list, format_ratio, format_seconds
from harness.spec.status import Status
from harness.storage.reader import Results
from harness.storage.schema import SUSPICIOUS_SPEEDUP

_SIZE_NOTE = (
    f"Large problems have at least {grouping.LARGE_ROW_COUNT:,} rows or {grouping.LARGE_NONZERO_COUNT:,} non-zeros. "
    "Small ones are ranked apart, since call overhead can dominate their times."
)


def format_title(results: Results) -> str:
    titles = list(dict.fromkeys(run.title for run in results.runs if run.title))
    return f"SVM solver benchmark: {format_list(titles)}" if titles else "SVM solver benchmark"


def describe_scope(results: Results) -> str:
    problems, solvers = {r.problem for r in results.results}, {r.solver for r in results.results}
    return f"{format_count(len(problems), 'problem')}, {format_count(len(solvers), 'solver')}"


def format_subtitle(results: Results) -> str:
    dates = sorted({run.started[:10] for run in results.runs})
    return f"{describe_scope(results)}, {' to '.join(dict.fromkeys(dates[:1] + dates[-1:]))}."


def describe_winner(rows: ResultsByProblem, timeout: float) -> str:
    """Return which solver is fastest in one category, by how much, and on which problems it failed."""
    if not any(result.timing for row in rows.values() for result in row.values()):
        return "No solver was certified."
    ranking, _ = scores.rank_solvers(rows, timeout)
    candidates = [score for score in ranking if score.certified_count]
    if not candidates:
        return "No problem was decided for every solver, so there is no ranking."
    winner = candidates[0]
    leaders = [score for score in candidates if score.rank == winner.rank]
    runner_up = next((score for score in candidates if score.rank != winner.rank), None)
    time = format_seconds(winner.time.estimate) + ", no failures" * (not winner.failed_problems)
    if len(leaders) > 1:
        sentence = format_list([f"{leader.solver} ({format_seconds(leader.time.estimate)})" for leader in leaders], 4)
        is_tie = winner.mark == intervals.TIE
        sentence += " tie for fastest" if is_tie else " are too noisy to rank: more --repeats may tell"
        sentence += f"; next is {runner_up.solver} ({format_seconds(runner_up.time.estimate)})" if runner_up else ""
    elif runner_up:
        speedup = format_ratio(runner_up.time.estimate / winner.time.estimate)
        sentence = f"{winner.solver} is fastest ({time}), {speedup} ahead of {runner_up.solver}"
    else:
        sentence = f"Only {winner.solver} {'was certified' if len(ranking) > 1 else 'ran'} ({time})"
    if runner_up and runner_up.failed_problems:
        sentence += f", which is charged for {format_count(len(runner_up.failed_problems), 'failure')}"
    clauses = [f"{s.solver} failed on {format_list(s.failed_problems)}" for s in leaders if s.failed_problems]
    return f"{sentence}. {'; '.join(clauses)}." if clauses else f"{sentence}."


def list_winners(group: ResultGroup) -> list[tuple[str, str]]:
    """Return a heading and a finding for each category."""
    return [
        (f"{name[0].upper()}{name[1:]} ({format_count(len(rows), 'problem')})", describe_winner(rows, group.timeout))
        for name, rows in group.categories.items()
    ]


def list_findings(results: Results, group: ResultGroup) -> list[tuple[str, str]]:
    """Return `list_winners` and the peer comparison for each problem size, large problems first."""
    findings, comparisons = list_winners(group), peer_comparison.compare_with_peers(group, grouping.list_peers(results))
    for size, subset in peer_comparison.partition_by_size(comparisons).items():
        findings.append((f"Peers, {size} problems" if size else "Peers", peer_comparison.summarise_comparisons(subset)))
    return sorted(findings, key=lambda finding: grouping.SIZES[-1] in finding[0].lower())


def list_warnings(results: Results, group: ResultGroup) -> list[str]:
    """Return the warnings about the results of `group`, most serious first."""
    entries, warnings = group.results, []
    if records := results.damaged_records:
        warnings.append(f"{format_count(len(records), 'damaged record')} left out: {format_list(records, 1)}.")
    state_evidence = {r.solver: r.timing.retained_state for r in entries if r.timing and r.timing.retained_state}
    for solver, evidence in state_evidence.items():
        warnings.append(f"{solver} was timed in a new process for each call where marked: {evidence}.")
    if solvers := sorted({r.solver for r in entries if r.timing and r.timing.too_fast} - state_evidence.keys()):
        symptom = f"Repeats over {SUSPICIOUS_SPEEDUP:g}× faster than the first call"
        warnings.append(f"{symptom} (a cached result?): {format_list(solvers)}.")
    if overcharged_results := [r for r in entries if failures.is_charged(r) and r.timeout < group.timeout]:
        warning = f"Time limits differ between runs, and every failure is charged the longest, {group.timeout:g} s."
        if solvers := sorted({result.solver for result in overcharged_results if result.status == Status.TIMEOUT}):
            warning += f" Timed out under a shorter limit, and not yet run again: {format_list(solvers)}."
        warnings.append(warning)
    version_counts = Counter(solver for solver, _ in {(result.solver, result.solver_id) for result in entries})
    if solvers := sorted(solver for solver, count in version_counts.items() if count > 1):
        warnings.append(f"Measured in more than one version, on different problems: {format_list(solvers)}.")
    timings = [result.timing for result in entries if result.timing]
    under_load_count, unstable_count = sum(t.under_load for t in timings), sum(t.unstable for t in timings)
    if under_load_count or unstable_count:
        total = format_count(len(timings), "timing")
        warnings.append(f"Of {total}, {unstable_count:,} unstable and {under_load_count:,} under outside load.")
    if problems := [name for name in group.results_by_problem if results.problems[name].is_trivial(group.target)]:
        warnings.append(f"Trivial (w = 0 meets the target), so not ranked: {format_list(problems)}.")
    if problems := list(dict.fromkeys(result.problem for result in entries if result.status == Status.UNVERIFIED)):
        warnings.append(f"Unverified (neither proven nor refuted), so no time is scored: {format_list(problems)}.")
    if unscored_count := sum(len(rows) - len(scores.select_scored_results(rows)) for rows in group.categories.values()):
        warnings.append(f"Not run by every solver, so not scored: {format_count(unscored_count, 'problem')}.")
    if problems := [name for run in results.runs for name in run.absent if name not in results.problems]:
        warnings.append(f"Data not found, so not run: {format_list(list(dict.fromkeys(problems)))}.")
    if any(map(grouping.get_size, group.categories)):
        warnings.append(_SIZE_NOTE)
    return warnings
