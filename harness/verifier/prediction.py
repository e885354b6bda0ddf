"""Decision values and predicted labels for new rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.spec.arrays import Matrix, Vector, as_matrix
from harness.spec.errors import InputError
from harness.spec.kernels import Linear
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.verifier.kernel_products import multiply_kernel
from harness.verifier.primal import compute_best_intercept
from harness.verifier.validation import validate_solution


def decision_function(problem: Problem, solution: Solution, X: Any) -> Vector:
    """Return f(x) for each row of X, dense or sparse. If `solution.b` is None, use the b that minimises P.

    If the problem was built from a DataFrame and X is one, its columns are matched by name.
    """
    solution, X = validate_solution(problem, solution), as_matrix(_select_features(problem, X))
    if X.shape[1] != problem.X.shape[1]:
        raise InputError(f"X has {X.shape[1]} features; expected {problem.X.shape[1]}, as in problem.X")
    b = solution.b
    if b is None:
        b = compute_best_intercept(_evaluate_without_intercept(problem, solution, problem.X), problem.y, problem.C)
    return _evaluate_without_intercept(problem, solution, X) + b


def predict(problem: Problem, solution: Solution, X: Any) -> NDArray[Any]:
    """Return the problem's own label for each row: the larger of the two where f(x) > 0, and the smaller elsewhere."""
    return np.asarray(problem.classes)[(decision_function(problem, solution, X) > 0).astype(np.intp)]


def count_correct(decision_values: Vector, y: Vector) -> int:
    """Return how many of the labels `y`, which are ±1, `predict` gives for these values of f."""
    return int(np.count_nonzero((decision_values > 0) == (y > 0)))


def _select_features(problem: Problem, X: Any) -> Any:
    """Return a DataFrame's columns in the order of the training columns. Any other X is returned as it is."""
    expected = problem.feature_names
    if expected is None or not hasattr(X, "columns") or (names := tuple(X.columns)) == expected:
        return X
    if set(names).isdisjoint(expected) and tuple(range(len(expected))) in (names, expected):  # one has no names
        return X
    if missing_names := sorted(set(expected) - set(names), key=str):
        preview = ", ".join(map(repr, missing_names[:10]))
        raise InputError(f"X lacks {len(missing_names)} of the training columns: {preview}")
    if len(set(expected)) < len(expected) or len(set(names)) < len(names):
        raise InputError("X's columns differ from the training columns, and some share a name; rename them")
    return X[list(expected)]


def _evaluate_without_intercept(problem: Problem, solution: Solution, X: Matrix) -> Vector:
    if solution.coef is None:
        return X @ solution.w
    if isinstance(problem.kernel, Linear):
        return X @ (solution.coef @ problem.X)
    return multiply_kernel(problem.kernel, X, problem.X, solution.coef[:, None]).ravel()
