"""Validation of the types, shapes and finiteness of the values that a solver returns."""

from dataclasses import replace
from typing import Any

import numpy as np

from harness.spec.arrays import Vector
from harness.spec.errors import InvalidSolution
from harness.spec.problem import Problem
from harness.spec.solution import Solution


def validate_solution(problem: Problem, solution: Solution) -> Solution:
    """Return a float64 copy of `solution` in which exactly one of `w` and `coef` is set."""
    if not isinstance(solution, Solution):
        raise InvalidSolution(f"a solver must return harness.Solution, not {type(solution).__name__}")
    row_count, feature_count = problem.X.shape
    w = None if solution.w is None else validate_vector("w", solution.w, feature_count)
    alpha = None if solution.alpha is None else validate_vector("alpha", solution.alpha, row_count)
    coef = None if solution.coef is None else validate_vector("coef", solution.coef, row_count)
    if w is not None and problem.kernel.name != "linear":
        raise InvalidSolution(f"Solution.w requires kernel='linear', got {problem.kernel.name!r}; return coef or alpha")
    if w is None and coef is None:
        if alpha is None:
            raise InvalidSolution("the Solution has no model; set w, coef or alpha")
        coef = alpha * problem.y
    b, objective = validate_scalar("b", solution.b), validate_scalar("objective", solution.objective)
    return replace(solution, w=w, coef=coef if w is None else None, alpha=alpha, b=b, objective=objective)


def validate_vector(name: str, value: Any, length: int) -> Vector:
    """Return `value` as a finite float64 vector. Row and column matrices, as from scikit-learn, are accepted."""
    try:
        vector = np.asarray(value).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InvalidSolution(f"{name} is not an array of real numbers: {error}") from None
    if vector.size != length or max(vector.shape, default=1) != length:
        raise InvalidSolution(f"{name} has shape {vector.shape}; expected ({length},)")
    if not np.isfinite(vector).all():
        raise InvalidSolution(f"{name} is not finite")
    return vector.ravel()


def validate_scalar(name: str, value: Any) -> float | None:
    return None if value is None else float(validate_vector(name, value, 1)[0])
