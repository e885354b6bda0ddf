"""The results table, with a row for each problem, solver and target: as a DataFrame, CSV or JSON."""

import csv
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from harness.report.analysis import grouping, intervals
from harness.report.content import verdicts
from harness.report.formatting import format_options
from harness.spec.text import make_printable
from harness.storage.completion import find_unfinished_work
from harness.storage.reader import Results
from harness.storage.schema import Isolation, ResultEntry, SolutionRecord

if TYPE_CHECKING:
    import pandas

# The column of each field of a KKT verdict.
_KKT_COLUMNS = {
    "tol": "kkt_tol",
    "feasibility": "kkt_feasibility",
    "gap": "kkt_gap",
    "stationarity": "kkt_gap_stationarity",
    "complementarity": "kkt_gap_complementarity",
}
# Each column's pandas type. A missing number is NaN.
_COLUMN_TYPES = {
    **dict.fromkeys(["problem", "solver"], "str"),
    "target": "float64",
    "status": "str",
    **dict.fromkeys(["seconds", "accuracy", "primal", "dual", "peak_memory", "cold_start", "spread"], "float64"),
    **dict.fromkeys(["repeats", "threads"], "int64"),
    **dict.fromkeys(["fastest", "tie", "unstable", "under_load", "too_fast", "trivial", "declared"], "bool"),
    **dict.fromkeys(["peer", "generator", "not_separable", "intercept_supplied"], "bool"),
    "claimed_converged": "boolean",
    **dict.fromkeys(["suite", "kernel"], "str"),
    **dict.fromkeys(["rows", "features"], "int64"),
    **dict.fromkeys(["C", "gamma", "degree", "coef0", "lower", "upper", "tol", "timeout"], "float64"),
    **dict.fromkeys(["rescaled_accuracy", "reported_objective", "objective_error", "repair", "margin"], "float64"),
    **dict.fromkeys(["support", "bounded", "iterations", "train_accuracy", "test_accuracy"], "float64"),
    **dict.fromkeys(["machine", "node", "reason"], "str"),
    **dict.fromkeys(["agreement", "kkt_status"], "object"),
    **dict.fromkeys(_KKT_COLUMNS.values(), "float64"),
    **dict.fromkeys(["too_noisy", "isolated", "unfinished"], "bool"),
    "tuned_options": "str",
}
_SOLUTION_COLUMNS = [
    name for name in SolutionRecord.model_fields if name in _COLUMN_TYPES and name not in ("lower", "upper")
]
_RESULT_COLUMNS = [name for name in ResultEntry.model_fields if name in _COLUMN_TYPES]


def _collect_column_types(results: Results) -> dict[str, str]:
    """Return the fixed columns, then an absolute and a scaled column for each KKT residual that any result has."""
    conditions = dict.fromkeys(name for result in results.results for name in result.kkt_residuals)
    return _COLUMN_TYPES | {f"kkt_{name}{suffix}": "float64" for name in conditions for suffix in ("", "_scaled")}


def _iter_rows(results: Results) -> Iterator[dict[str, Any]]:
    is_unfinished = find_unfinished_work(results) is not None
    for group in sorted(grouping.group_results(results), key=lambda g: (g.machine, g.threads, -g.target)):
        for problem_results in group.results_by_problem.values():
            leaders = grouping.find_leaders(problem_results)
            for result in problem_results.values():
                mark = leaders.get(result.solver)
                yield _build_row(results, result) | {
                    "fastest": mark == intervals.TIE or result.solver == next(iter(leaders), None),
                    "tie": mark == intervals.TIE,
                    "too_noisy": mark == intervals.TOO_NOISY,
                    "unfinished": is_unfinished,
                }


def _build_row(results: Results, result: ResultEntry) -> dict[str, Any]:
    problem, solver = results.problems[result.problem], results.solvers[result.solver_id]
    timing, solution = result.timing, result.answer or SolutionRecord()
    row = {name: getattr(solution, name) for name in _SOLUTION_COLUMNS}
    row |= {name: getattr(result, name) for name in _RESULT_COLUMNS}
    row |= {name: getattr(problem, name) for name in ("suite", "kernel", "rows", "features", "C", "lower", "upper")}
    row |= {name: problem.parameters.get(name) for name in ("gamma", "degree", "coef0")}
    row |= {name: getattr(timing, name, False) for name in ("unstable", "under_load", "too_fast")}
    for name, residual in result.kkt_residuals.items():
        row[f"kkt_{name}"], row[f"kkt_{name}_scaled"] = residual.absolute, residual.scaled
    row |= {column: getattr(result.kkt, name, None) for name, column in _KKT_COLUMNS.items()}
    agreement = verdicts.classify_agreement(result)
    return row | {
        "agreement": agreement and agreement.value,
        "kkt_status": result.kkt and result.kkt.status.value,
        "isolated": timing is not None and timing.isolation != Isolation.NONE,
        "tuned_options": format_options(result.tuned_options),
        "status": result.status.value,
        "seconds": timing.median if timing else None,
        "spread": timing.spread if timing else None,
        "repeats": len(timing.samples) if timing else 0,
        "trivial": problem.is_trivial(result.target),
        "peer": solver.peer,
        "generator": solver.generator,
    }


def build_dataframe(results: Results) -> "pandas.DataFrame":
    import pandas

    column_types = _collect_column_types(results)
    return pandas.DataFrame(list(_iter_rows(results)), columns=list(column_types)).astype(column_types)


def render_csv(results: Results) -> str:
    buffer, columns = io.StringIO(), list(_collect_column_types(results))
    text_columns = [name for name, dtype in _COLUMN_TYPES.items() if dtype == "str"]
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(columns)
    for row in _iter_rows(results):
        row.update((name, _escape_cell(row[name])) for name in text_columns)
        writer.writerow(map(row.get, columns))
    return buffer.getvalue()


def _escape_cell(text: str) -> str:
    """Escape control characters, and prefix an apostrophe if a spreadsheet would evaluate `text` as a formula."""
    if not text.isprintable():
        text = "\n".join(map(make_printable, text.splitlines()))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def render_json(results: Results) -> str:
    """Return the rows as a JSON array. JSON has no infinity, so that is written as the string "Infinity"."""
    columns = list(_collect_column_types(results))
    lines = (to_json({name: row.get(name) for name in columns}, inf_nan_mode="strings") for row in _iter_rows(results))
    return "[\n" + b",\n".join(lines).decode() + "\n]\n"
