"""Solves one problem in this process, with a named solver or one chosen from the problem's shape."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from harness.registry.solvers import Solver, find_solver, list_reference_solvers
from harness.spec.errors import GaveUp, InputError, Unsupported
from harness.spec.problem import Problem
from harness.spec.solution import Solution

# `auto` tries another solver, and the command `solve` fails, if the proven relative gap is larger than this.
MAX_USABLE_GAP = 1e-2
_MAX_ATTEMPTS = 2


def solve_problem(
    problem: Problem, solver: str | Solver | Callable[..., Any], tol: float, options: Mapping[str, Any]
) -> tuple[Solver, Solution]:
    """Return the solver that was used, and its solution."""
    if not isinstance(problem, Problem):
        raise InputError(f"solve takes a harness.Problem, not {type(problem).__name__}")
    if not 0 < tol < math.inf:
        raise InputError(f"tol must be finite and above 0, not {tol!r}")
    if solver == "auto":
        return _solve_automatically(problem, tol, options)
    configured_solver = find_solver(solver).with_options(options) if options else find_solver(solver)
    return configured_solver, _call_solver(configured_solver, problem, tol)


def _solve_automatically(problem: Problem, tol: float, options: Mapping[str, Any]) -> tuple[Solver, Solution]:
    """Try the reference solvers that accept `options`, best suited first, until one returns a usable solution.

    After `_MAX_ATTEMPTS` unusable outcomes, return the first solver's solution or raise its error.
    """
    candidates = [
        s for s in list_reference_solvers() if not s.describe_undeclared(problem) and set(options) <= set(s.defaults)
    ]
    candidates.sort(key=lambda solver: not (solver.suits and solver.suits(problem)))
    outcomes: list[tuple[Solver, Solution] | GaveUp] = []
    for solver in (candidate.with_options(options) if options else candidate for candidate in candidates):
        try:
            solution = _call_solver(solver, problem, tol)
        except Unsupported:
            continue
        except GaveUp as error:
            outcomes.append(error)
        else:
            if solution.converged or _compute_gap(problem, solution) <= max(tol, MAX_USABLE_GAP):
                return solver, solution
            outcomes.append((solver, solution))
        if len(outcomes) == _MAX_ATTEMPTS:
            break
    if not outcomes:
        options_text = f" with the options {', '.join(options)}" * bool(options)
        raise InputError(f"no reference solver takes this problem{options_text}; name a solver")
    if isinstance(outcomes[0], GaveUp):
        raise outcomes[0]
    return outcomes[0]


def _call_solver(solver: Solver, problem: Problem, tol: float) -> Any:
    if reason := solver.describe_missing_dependencies():
        raise Unsupported(reason)
    result = solver.call(problem, tol, solver.options)
    if not isinstance(result, Iterator):
        return result
    if not (last_yield := deque(result, maxlen=1)):
        raise GaveUp(f"{solver.name} yielded nothing")
    return last_yield[0]


def _compute_gap(problem: Problem, solution: Solution) -> float:
    from harness.verifier.certificate import certify

    return certify(problem, solution).gap
