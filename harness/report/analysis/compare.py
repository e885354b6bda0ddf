"""Finds what changed between two runs, and decides whether it is a regression."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from harness.report import formatting
from harness.report.analysis import drift, failures, grouping
from harness.report.analysis.completion import describe_unfinished
from harness.report.analysis.intervals import RELATIVE_NOISE, TimingInterval, compute_widened_interval
from harness.report.analysis.timing_pairs import IntervalPair, TimingPair, average_intervals, average_medians
from harness.report.formatting import format_count, format_list, format_status, format_target
from harness.spec.errors import InputError
from harness.spec.status import KktStatus, Status
from harness.storage.reader import Results
from harness.storage.schema import Machine, ResultEntry, Timing

DEFAULT_THRESHOLD = 0.15
# Hundreds of timings always include outliers, so a change in few of them must exceed a multiple of the threshold.
_CATEGORY_MULTIPLIER, _PROBLEM_MULTIPLIER = 2, 6
_MIN_CHANGE_SECONDS = 1e-3  # one interruption by the system can add this much to a single problem's calls
_HARDWARE_FIELDS = ("cpu", "cores")
_MAX_NAMED_PROBLEMS = 10


@dataclass(frozen=True)
class Change:
    subject: str
    old_seconds: float  # as measured
    new_seconds: float
    ratio: float  # new over old, after the correction for drift
    verdict: str  # slower, faster or same


@dataclass
class Comparison:
    solver_changes: list[Change] = field(default_factory=list)  # each solver over all its problems
    partial_changes: list[Change] = field(default_factory=list)  # the categories and single problems that changed
    lost_certificates: list[str] = field(default_factory=list)  # worst first
    new_certificates: list[str] = field(default_factory=list)
    missing_results: list[str] = field(default_factory=list)  # what the new run lacks
    notes: list[str] = field(default_factory=list)
    is_same_hardware: bool = True

    @property
    def has_regression(self) -> bool:
        is_slower = any(change.verdict == "slower" for change in [*self.solver_changes, *self.partial_changes])
        return bool(self.lost_certificates) or (is_slower and self.is_same_hardware)


def compare_runs(old: Results, new: Results, threshold: float = DEFAULT_THRESHOLD) -> Comparison:
    comparison = Comparison()
    pairs = _pair_results(old, new, comparison)
    for old_id, new_id in sorted({(a.machine, b.machine) for a, b in pairs if a.machine != b.machine}):
        _compare_machines(old.machines[old_id], new.machines[new_id], comparison)
    timings: dict[str, list[TimingPair]] = defaultdict(list)
    has_several_thread_counts = len({a.threads for a, _ in pairs}) > 1
    for a, b in sorted(pairs, key=lambda pair: failures.compute_severity_key(pair[1])):
        solver = a.solver + f" ({format_count(a.threads, 'thread')})" * has_several_thread_counts
        if a.timing and b.timing:
            timings[solver].append(TimingPair(a.problem, a.target, a.timing, b.timing, a.solver_id == b.solver_id))
        _compare_verdicts(f"{solver} on {a.problem} at {format_target(a.target)}", a, b, threshold, comparison)
    categories = grouping.assign_categories(new)
    for solver in sorted(timings):
        _compare_times(solver, drift.remove_drift(solver, timings, comparison.notes), categories, threshold, comparison)
    if any(pair.is_under_load for solver_pairs in timings.values() for pair in solver_pairs):
        warning = "Some timings were taken under outside load; repeat on a quiet machine before trusting them."
        comparison.notes.append(warning)
    return comparison


def _pair_results(old: Results, new: Results, comparison: Comparison) -> list[tuple[ResultEntry, ResultEntry]]:
    """Pair results with the same data, solver name, target and thread count, preferring the same machine."""
    stored_names = old.stored_names | new.stored_names

    def get_key(result: ResultEntry) -> tuple[str, str, str, float, int]:
        problem = stored_names.get(result.problem, result.problem)
        return problem, result.problem_id, result.solver, result.target, result.threads

    old_results, new_keys = grouping.partition_by(old.results, get_key), set(map(get_key, new.results))
    pairs = [
        (min(candidates, key=lambda a: a.machine != b.machine), b)
        for b in new.results
        if (candidates := old_results.get(get_key(b)))
    ]
    comparison.missing_results = _describe_results(r for r in old.results if r.declared and get_key(r) not in new_keys)
    if changed_problems := sorted(p.name for p in new.problems.values() if p.id != old.problems.get(p.name, p).id):
        comparison.notes.append(f"Not compared, as the data, C or kernel changed: {format_list(changed_problems)}.")
    if warning := describe_unfinished(new):
        comparison.missing_results.append(warning)
    elif not pairs:
        raise InputError(
            "the two runs share no result; run the same problems, data, solver names, targets and --threads in both. "
            f"The new run lacks {format_list(comparison.missing_results) or 'nothing, as the old run is empty'}"
        )
    extras = (
        r for r in new.results if r.declared and get_key(r) not in old_results and r.problem not in changed_problems
    )
    comparison.notes += [f"Only in the new run, so not compared: {line}." for line in _describe_results(extras)]
    return pairs


def _describe_results(results: Iterable[ResultEntry]) -> list[str]:
    """Return one line for each solver and thread count, naming the problems and the targets."""
    return [
        f"{format_count(len(subset), 'result')} of {solver} ({format_count(threads, 'thread')}), on "
        f"{format_list(list(dict.fromkeys(result.problem for result in subset)), _MAX_NAMED_PROBLEMS)}, at "
        f"{', '.join(map(format_target, sorted({result.target for result in subset}, reverse=True)))}"
        for (solver, threads), subset in grouping.partition_by(results, lambda r: (r.solver, r.threads)).items()
    ]


def _compare_machines(old: Machine, new: Machine, comparison: Comparison) -> None:
    values = {name: (getattr(old, name), getattr(new, name)) for name in Machine.model_fields if name != "id"}
    differences = {name: f"{name} {a} → {b}" for name, (a, b) in values.items() if a != b}
    note = f"The machines differ: {', '.join(differences.values()) or 'id'}."
    if differences.keys() & _HARDWARE_FIELDS:
        comparison.is_same_hardware = False
        note += " Times are shown, but only a lost certificate counts as a regression."
    comparison.notes.insert(0, note)


def _compare_verdicts(label: str, old: ResultEntry, new: ResultEntry, threshold: float, comparison: Comparison) -> None:
    if old.timing and new.timing:
        if old.kkt and old.kkt.status == KktStatus.PASS and new.kkt and new.kkt_failed:
            comparison.lost_certificates.append(f"{label}: now fails the KKT conditions, {new.kkt.reason}")
    elif new.timing:
        comparison.new_certificates.append(f"{label}: was {format_status(old)}")
    elif old.timing and (exemption := _find_exemption(old.timing, new, threshold)):
        comparison.notes.append(f"Not counted: {label} is now {format_status(new)}, but {exemption}.")
    elif old.timing:
        reason = formatting.truncate_text(formatting.format_reason(new), 100)
        comparison.lost_certificates.append(f"{label}: now {format_status(new)}, {reason}")


def _find_exemption(old_timing: Timing, new: ResultEntry, threshold: float) -> str:
    """Return why it is no regression that `new` is not certified, or "" if it is one."""
    if new.status == Status.UNVERIFIED:
        return "its answer was not refuted"
    if new.status == Status.TIMEOUT and new.timeout <= compute_widened_interval(old_timing).high * (1 + threshold):
        return "the time limit is within the noise of its old time, or below it"
    return ""


def _compare_times(
    solver: str, pairs: list[IntervalPair], categories: dict[str, str], threshold: float, comparison: Comparison
) -> None:
    def measure_change(subject: str, subset: Sequence[IntervalPair], multiplier: int) -> Change:
        old, new = average_intervals(subset)
        tolerance = multiplier * threshold
        verdict = (
            "slower" if _is_slower(new, old, tolerance) else "faster" if _is_slower(old, new, tolerance) else "same"
        )
        return Change(subject, *average_medians(pair.timings for pair in subset), new.estimate / old.estimate, verdict)

    problem_count = len({pair.timings.problem for pair in pairs})
    comparison.solver_changes.append(measure_change(f"{solver}, {format_count(problem_count, 'problem')}", pairs, 1))
    changes = [
        measure_change(f"{solver}, {category} ({subset_size})", subset, _CATEGORY_MULTIPLIER)
        for category, subset in grouping.partition_by(pairs, lambda pair: categories[pair.timings.problem]).items()
        if 3 <= (subset_size := len({pair.timings.problem for pair in subset})) < problem_count
    ]
    for pair in pairs:
        if abs(pair.new.estimate - pair.old.estimate) > _MIN_CHANGE_SECONDS:
            subject = f"{solver} on {pair.timings.problem} at {format_target(pair.timings.target)}"
            load_multiplier = 2 if pair.timings.is_under_load else 1  # sharing a core doubles a time
            changes.append(measure_change(subject, [pair], _PROBLEM_MULTIPLIER * load_multiplier))
    comparison.partial_changes += [change for change in changes if change.verdict != "same"]


def _is_slower(a: TimingInterval, b: TimingInterval, tolerance: float) -> bool:
    """Return whether `a` exceeds `b` beyond the sampled noise, and by `tolerance`, which covers most other noise."""
    return a.low > b.high * (1 + RELATIVE_NOISE) and a.estimate > b.estimate * (1 + tolerance)
