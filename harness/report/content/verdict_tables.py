"""The tables that support the verdicts: objective agreement, the KKT conditions and the failures."""

from collections import Counter

from harness.report.analysis import failures
from harness.report.analysis.grouping import ResultGroup, partition_by
from harness.report.content import verdicts
from harness.report.content.tables import ReportTable
from harness.report.formatting import NO_VALUE, format_list, format_scientific, format_target, truncate_text
from harness.spec.status import KktStatus
from harness.storage.reader import Results
from harness.storage.schema import KktVerdict

KKT_ERROR_HEADER = ["tol", "feasibility", "gap", "stationarity", "complementarity"]
KKT_NOTE = (
    "An answer passes when feasibility and gap are both at most the threshold, which is the target. Feasibility is the "
    "relative size of the projection of α onto the dual's constraints. Gap is the proven relative duality gap between "
    "the model and that α; up to rounding it is the sum of the next two columns. The answer is the first that passes, "
    "from the timed tolerance on, or else the nearest to passing; tol is its tolerance."
)


def tabulate_agreement(results: Results, group: ResultGroup) -> ReportTable:
    """Return a row for each problem that at least two solvers attempted, worst disagreement first."""
    keyed_rows = []
    for problem, row in group.results_by_problem.items():
        attempts = [row[name] for name in group.solvers if name in row and verdicts.classify_agreement(row[name])]
        if len(attempts) > 1:
            certified_solvers = ", ".join(result.solver for result in attempts if result.timing)
            misses = failures.sort_by_severity(result for result in attempts if not result.timing)
            cases = "; ".join(f"{miss.solver}: {verdicts.describe_disagreement(results, miss)}" for miss in misses)
            key = (not misses, [failures.compute_severity_key(miss) for miss in misses[:1]])
            keyed_rows.append((key, [problem, certified_solvers or NO_VALUE, cases or NO_VALUE]))
    note = (
        f"A solver agrees when its best objective is proven to be within {format_target(group.target)} of the "
        "optimum, or its witness that the classes are not separable is accepted. A solver that declined is not listed, "
        "nor is a problem that one solver alone took."
    )
    rows = [row for _, row in sorted(keyed_rows, key=lambda item: item[0])]
    return ReportTable(f"Objective agreement at {group.title}", "lll", ["problem", "agree", "do not"], rows, note)


def format_kkt_errors(kkt: KktVerdict) -> list[str]:
    return [format_scientific(getattr(kkt, name)) for name in KKT_ERROR_HEADER]


def tabulate_kkt(group: ResultGroup) -> ReportTable:
    """Return a row for each solver, with its largest KKT error. Failures come first."""
    keyed_rows = []
    for solver, solver_results in group.results_by_solver.items():
        if kkt_verdicts := [(result.kkt, result.problem) for result in solver_results if result.timing and result.kkt]:
            counts = Counter(kkt.status for kkt, _ in kkt_verdicts)
            worst_kkt, problem = max(kkt_verdicts, key=lambda item: item[0].max_error)
            location = NO_VALUE if worst_kkt.status == KktStatus.NO_MULTIPLIERS else problem
            row = [solver, *(str(counts[status]) for status in KktStatus), location, *format_kkt_errors(worst_kkt)]
            keyed_rows.append((-worst_kkt.max_error, row))
    header = ["solver", *(status.replace("_", " ") for status in KktStatus), "worst on", *KKT_ERROR_HEADER]
    title = f"KKT verdicts of the certified results, threshold {format_target(group.target)}"
    return ReportTable(title, "lrrrlrrrrr", header, [row for _, row in sorted(keyed_rows)], KKT_NOTE)


def tabulate_failures(group: ResultGroup) -> ReportTable:
    """Return a row for each solver and kind of failure, worst first, with the reason of its worst result."""
    failed_results, rows = failures.sort_by_severity(filter(failures.has_failed, group.results)), []
    for key, subset in partition_by(failed_results, lambda r: (r.solver, failures.get_failure_label(r))).items():
        reason = truncate_text(failures.get_failure_reason(subset[0]), 160)
        rows.append([*key, str(len(subset)), format_list([result.problem for result in subset]), reason])
    header = ["solver", "status", "count", "problems, worst first", "reason (worst)"]
    return ReportTable("Failures", "llrll", header, rows)
