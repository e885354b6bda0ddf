"""The functions that scripts and notebooks call."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import repeat
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.io.list_values import wrap_scalar
from harness.registry.plugin_registry import load_errors
from harness.registry.solvers import Solver, list_default_solvers
from harness.solving import solve_problem
from harness.spec.case import Case, PendingCase
from harness.spec.errors import InputError
from harness.spec.problem import Problem
from harness.spec.solution import Solution

if TYPE_CHECKING:
    import pandas as pd


def solve(problem: Problem, solver: str | Callable[..., Any] = "auto", tol: float = 1e-6, **options: Any) -> Solution:
    """Run one solver in this process, with no timeout. Pass the solution to `certify` to verify it.

    "auto" chooses the solver from the problem's shape. Keyword arguments are the solver's options. A generator solver
    runs to its end, and its last solution is returned. Raises NotSeparable, Unsupported or GaveUp if the solver does.
    """
    return solve_problem(problem, solver, tol, options)[1]


def run(
    problems: Problem | Iterable[Problem] | Mapping[str, Problem] | str | PathLike[str],
    solvers: str | Callable[..., Any] | Iterable[str | Solver | Callable[..., Any]] | None = None,
    *,
    targets: float | Sequence[float] | None = None,
    repeats: int | None = None,
    max_repeats: int | None = None,
    budget: float | str | None = None,
    timeout: float | str | None = None,
    memory: int | str | None = None,
    threads: int | Sequence[int] | None = None,
    seed: int | None = None,
    show_rows: bool | None = None,
    out: str | PathLike[str] | None = None,
    cluster: Any = None,
) -> pd.DataFrame:
    """Benchmark `solvers` in worker processes, write the records and the report to `out`, and return the results.

    `problems` is a list, a dict by name, or a suite's name or path. `cluster` is a Dask client or a scheduler's
    address. The other options are the flags of the command `run`. The table's `attrs["folder"]` is the directory.
    """
    from harness.pipeline import RunPipeline
    from harness.problems.suite import load_suite
    from harness.report.formats.dataframe import build_dataframe
    from harness.runner.case_selection import select_cases
    from harness.runner.plan import configure_run
    from harness.runner.settings import merge_settings

    suite = None
    if isinstance(problems, str | PathLike):
        suite = load_suite(fspath(problems), use_problem_targets=targets is None)
    options: dict[str, Any] = {"targets": targets, "repeats": repeats, "max_repeats": max_repeats, "budget": budget}
    options |= {"timeout": timeout, "memory": memory, "threads": threads, "seed": seed, "show_rows": show_rows}
    settings = merge_settings(suite.settings if suite else {}, options)
    if solvers is None:
        solvers = settings.solvers or list_default_solvers()
    configuration = configure_run(wrap_scalar(solvers), settings)
    while load_errors:
        warnings.warn(load_errors.pop(0), stacklevel=2)
    cases = select_cases(suite.cases if suite else _build_cases(problems), patterns=(), shard=None)
    pipeline = RunPipeline(
        cases, configuration, None if out is None else Path(out), suite.list_files() if suite else []
    )
    arguments = [repr(str(problems)) if suite else "problems", str([b.solver.label for b in configuration.bundles])]
    arguments += [f"{key}={value!r}" for key, value in options.items() if value is not None]
    command, directory = f"harness.run({', '.join(arguments)})", pipeline.output_directory
    summary = pipeline.execute(command=command, title=suite.name if suite else "", cluster=cluster)
    for notice in summary.reuse_notices:
        logging.getLogger("harness").warning("%s: %s", directory, notice)
    if summary.contradictions:
        detail = summary.contradictions[0]
        raise RuntimeError(f"bounds contradict each other, so the results in {directory} cannot be trusted: {detail}")
    table = build_dataframe(summary.results)
    table.attrs["folder"] = str(directory)
    return table


def load_results(folder: str | PathLike[str]) -> pd.DataFrame:
    """Return the results in the directory `folder`, with a row for each problem, solver and target.

    Issues a warning for each damaged record, and for an unfinished run.
    """
    from harness.report.analysis.completion import describe_unfinished
    from harness.report.formats.dataframe import build_dataframe
    from harness.storage.reader import read_results

    results = read_results(Path(folder))
    for line in results.damaged_records:
        warnings.warn(f"damaged record in {folder}: {line}", stacklevel=2)
    if notice := describe_unfinished(results):
        warnings.warn(f"{folder}: {notice}", stacklevel=2)
    return build_dataframe(results)


def _build_cases(problems: Any) -> list[PendingCase]:
    """Return a case for each problem. A default name includes a content hash, so that different problems differ."""
    from harness.runner.fingerprints import hash_problem

    named_problems = problems.items() if isinstance(problems, Mapping) else zip(repeat(None), wrap_scalar(problems))
    cases = []
    for name, problem in named_problems:
        if not isinstance(problem, Problem):
            raise InputError(f"run takes harness.Problem objects or a suite, not {type(problem).__name__}")
        if name is None and (name := problem.name) is None:
            row_count, feature_count = problem.X.shape
            name = f"{row_count}x{feature_count}-{problem.kernel.name}-C{problem.C:g}-{hash_problem(problem)[:6]}"
        cases.append(PendingCase(str(name), partial(Case, problem)))
    return cases
