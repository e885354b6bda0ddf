"""The text, tables and plot data that the page shows for the problem that the reader selects."""

import math
from typing import Any

from harness.report import formatting
from harness.report.analysis.grouping import KERNEL_LABELS, ResultsBySolver
from harness.report.content.verdict_tables import KKT_ERROR_HEADER, format_kkt_errors
from harness.report.formatting import NO_VALUE, format_count, format_scientific, format_target
from harness.spec.status import Status
from harness.storage.schema import PlotData, ProblemEntry, Residual, ResultEntry, SolutionRecord
from harness.verifier.bounds import compute_relative_gap

SOLUTION_HEADER = [
    *("solver", "time", "tol", "accuracy", "after rescaling", "primal P", "dual D", "reported off by"),
    *("support vectors", "at C", "margin", "train accuracy", "test accuracy", "memory"),
]
KKT_HEADER = ["solver", "verdict", "threshold", *KKT_ERROR_HEADER]
DECISION_SCALE = 200  # a decision value f is encoded as round(f × DECISION_SCALE)
POINT_SCALE = 1000  # a coordinate is encoded as an integer from 0 to POINT_SCALE over its axis range


def describe_problem(problem: ProblemEntry, bounds: tuple[float, float]) -> list[str]:
    kernel = KERNEL_LABELS[problem.kernel] + "".join(f", {k} = {v:.4g}" for k, v in problem.parameters.items())
    data = f"{problem.rows:,} rows × {format_count(problem.features, 'feature')}, {problem.positives:,} positive"
    if problem.sparse:
        data += f", sparse with {problem.nonzeros:,} non-zeros"
    if problem.test_rows:
        data += f", {problem.test_rows:,} test rows"
    penalty = "hard margin" if problem.hard_margin else f"C = {problem.C:g}"
    lower, upper = bounds
    if problem.not_separable:
        proof = f"Accepted as not separable: the witness proves that any separating model has P ≥ {lower:.3g}."
    else:
        proof = f"Proven bounds: {lower:.15g} ≤ optimum ≤ {upper:.15g}"
        proof += f", a relative width of {format_scientific(compute_relative_gap(upper, lower))}." if lower > 0 else "."
    if problem.optimum is not None:
        proof += f" In closed form the optimum is {problem.optimum:.12g}."
    return [f"{data}. Kernel: {kernel}; {penalty}." + f" Data: {problem.credit}" * bool(problem.credit), proof]


def build_detail_tables(row: ResultsBySolver, solvers: list[str]) -> dict[str, Any]:
    """Return the tables of one problem in one result group, with their rows in the order of `solvers`."""
    results = [row[solver] for solver in solvers if solver in row]
    residuals = {result.solver: result.kkt_residuals for result in results if result.kkt_residuals}
    conditions = list(dict.fromkeys(name for values in residuals.values() for name in values))
    return {
        "solutions": [_build_solution_row(result) for result in results if result.declared],
        "verdicts": [
            [r.solver, r.kkt.status.replace("_", " "), format_target(r.target), *format_kkt_errors(r.kkt)]
            for r in results
            if r.kkt
        ],
        "residualHeader": ["solver", *(name.replace("_", " ") for name in conditions)],
        "residuals": [
            [solver, *(_format_residual(values.get(name)) for name in conditions)]
            for solver, values in residuals.items()
        ],
        "remarks": [[result.solver, text] for result in results if (text := _format_remarks(result))],
    }


def _format_residual(residual: Residual | None) -> str:
    return f"{format_scientific(residual.absolute)} / {format_scientific(residual.scaled)}" if residual else NO_VALUE


def _format_number(value: float | None, format_spec: str) -> str:
    return NO_VALUE if value is None else format(value, format_spec)


def _build_solution_row(result: ResultEntry) -> list[str]:
    solution = result.answer or SolutionRecord()
    return [
        result.solver,
        formatting.format_outcome(result),
        format_scientific(result.tol, 1),
        "not separable" if solution.not_separable else format_scientific(solution.accuracy),
        format_scientific(solution.rescaled_accuracy),
        *(_format_number(objective, "#.9g") for objective in (solution.primal, solution.dual)),
        format_scientific(solution.objective_error),
        *(_format_number(count, ",") for count in (solution.support, solution.bounded)),
        _format_number(solution.margin, ".4g"),
        *(_format_number(accuracy, ".2%") for accuracy in (solution.train_accuracy, solution.test_accuracy)),
        formatting.format_bytes(result.peak_memory),
    ]


def _format_remarks(result: ResultEntry) -> str:
    solution, lines = result.answer, []
    if not result.timing:
        lines.append(f"{formatting.format_status(result)}: {result.reason.strip()}".removesuffix(": "))
    if result.status == Status.INACCURATE and solution and solution.claimed_converged:
        lines.append("The solver claimed to have converged.")
    if result.kkt and result.timing and result.kkt_failed:
        lines.append(f"KKT fail: {result.kkt.reason}.")
    if result.timing and result.timing.retained_state:
        lines.append(f"Each timed call ran in a new process: {result.timing.retained_state}.")
    if result.tuned_options:
        lines.append(f"Best of its tuned settings: {formatting.format_options(result.tuned_options)}.")
    if solution and solution.intercept_supplied:
        lines.append("It returned no intercept, so the verifier chose the best one.")
    return "\n".join(lines)


def extract_curve(result: ResultEntry) -> list[tuple[float, float]]:
    """Return (seconds, accuracy) for each point of finite accuracy, raised to 1e-16 since a log axis has no zero."""
    points = (point for point in result.curve if math.isfinite(point.accuracy))
    return [(float(f"{point.seconds:.3g}"), float(f"{max(point.accuracy, 1e-16):.3g}")) for point in points]


def encode_plot_data(picture: PlotData) -> dict[str, Any]:
    """Return the plot data as small integers, with each grid row delta-encoded. That compresses about tenfold."""
    import numpy as np

    low, high = np.transpose([picture.x_range, picture.y_range])
    points = (np.reshape(picture.points, (-1, 2)) - low) / np.where(high > low, high - low, 1) * POINT_SCALE
    grid = np.rint(np.clip(np.nan_to_num(picture.decision), -1e6, 1e6) * DECISION_SCALE).astype(int)
    return {
        "ranges": [picture.x_range, picture.y_range],
        "points": np.rint(points).astype(int).T.tolist(),
        "labels": picture.labels,
        "support": picture.support,
        "decisionDeltas": np.diff(grid, prepend=0).tolist(),
    }
