"""`solve`: one solver on one problem, with its certificate and an optional model file."""

import math
import time
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.common import Plugins, load_plugins, print_line, print_to_stderr
from harness.cli.data_options import DataOptions, load_problems, with_data_options
from harness.spec.errors import InputError


@with_data_options
def run_command(
    data: DataOptions,
    solver: Annotated[
        str,
        typer.Option(metavar="NAME", help="With options, as in smo:key=value; auto chooses by the problem's shape."),
    ] = "auto",
    tol: Annotated[float, typer.Option(metavar="NUMBER", help="The solver's own tolerance.")] = 1e-6,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a LIBSVM model file.")] = None,
    plugins: Plugins = None,
) -> int:
    """Solve one problem, print its certificate, and save the model."""
    from harness.cli.certificate_summary import print_witness_verdict, tabulate_certificate
    from harness.problems.model_export import ModelExporter
    from harness.registry.solvers import find_solver
    from harness.solving import MAX_USABLE_GAP, solve_problem
    from harness.verifier.validation import validate_solution

    load_plugins(plugins)
    if not data.data:
        raise InputError("solve needs --data FILE")
    if not 0 < tol < math.inf:
        raise InputError(f"--tol must be finite and above 0, not {tol:g}")
    requested_solver = solver if solver == "auto" else find_solver(solver)
    definitions = data.build_definitions()
    if len(definitions) > 1:
        raise InputError(f"these flags make {len(definitions)} problems; give each flag once, or use `run` for a grid")
    [loaded] = load_problems(definitions, print_line)
    exporter = ModelExporter(loaded, model) if model else None
    problem = loaded.case.problem
    consequence = ", so no model is written" if exporter else ""
    start_time = time.perf_counter()
    try:
        used_solver, solution = solve_problem(problem, requested_solver, tol, {})
        solution = validate_solution(problem, solution)
    except harness.NotSeparable as claim:
        return int(not print_witness_verdict(problem, claim) or exporter is not None)
    except harness.Unsupported as reason:
        raise InputError(f"{solver} declined the problem ({reason}); choose another --solver") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a solver may raise anything
        cause = error if isinstance(error, harness.GaveUp) else f"{type(error).__name__}: {error}"
        print_to_stderr(f"error: the solver gave no usable answer{consequence}: {cause}")
        return 1
    seconds = time.perf_counter() - start_time
    print_line(f"Ran {used_solver.label} at tol {tol:g} in {seconds:.3g} s, start-up included.")
    certificate = harness.certify(problem, solution)
    gap, rows = certificate.gap, tabulate_certificate(loaded, solution, certificate, tol)
    if gap > MAX_USABLE_GAP and solver != "auto":
        gap = min(gap, _compute_gap_to_reference(problem, certificate.upper))
        if gap < certificate.gap:
            rows.insert(1, ("accuracy", f"{gap:.2g} (relative, proven by a reference solver's lower bound)"))
    print()
    for name, value in rows:
        print_line(f"{name:<26}{value}")
    if gap > MAX_USABLE_GAP:
        fixes = ["lower --tol"] if tol > 1e-6 else []
        fixes += ["rescale X with --scale standard"] if not loaded.preprocessed.scaling else []
        fixes += ["lower -C"] + (["use --solver auto"] if solver != "auto" else [])
        print_to_stderr(
            f"error: the answer is not proven to be within {MAX_USABLE_GAP:.0%} of the optimum"
            f"{consequence} (C = {problem.C:g}, max K(x, x) = {problem.max_diagonal:.1e}); {', or '.join(fixes)}"
        )
        return 1
    if solution.converged is False:
        print_to_stderr(f"warning: the solver did not reach --tol {tol:g}; the answer is proven to {gap:.2g}")
    if exporter:
        print()
        for line in exporter.write(solution, certificate.b):
            print_line(line)
    return 0


def _compute_gap_to_reference(problem: "harness.Problem", upper: float) -> float:
    """Return the relative gap between `upper` and a reference solver's lower bound, or inf if there is none."""
    from harness.verifier.bounds import compute_relative_gap

    try:
        return compute_relative_gap(upper, harness.certify(problem, harness.solve(problem)).lower)
    except (harness.GaveUp, harness.NotSeparable):
        return math.inf
