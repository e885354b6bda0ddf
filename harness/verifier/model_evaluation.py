"""Evaluation of a vector v of feature space: ‖v‖² and every v·φ(x_i), each with a bound on its rounding error.

A bound is a few eps × the sum of the terms' magnitudes. That follows the probabilistic model of rounding, in which
errors add like √n (Higham and Mary, SIAM J. Sci. Comput. 41, 2019); the worst case, n, would make 1e-8 unprovable.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.spec.arrays import Matrix, Vector, compute_squared_norms
from harness.spec.kernels import RBF, RBF_CANCELLATION_LIMIT, Polynomial
from harness.spec.problem import Problem
from harness.verifier.kernel_products import multiply_kernel

EPS = float(np.finfo(np.float64).eps)
_BLOCK_ENTRY_COUNT = 2**20  # entries of |X| that are in memory at once
_RBF_ABSOLUTE_ERROR = 1e-19  # bounds the error of an entry of K below 1e-20, which has no correct digits


@dataclass(frozen=True, eq=False)
class ModelEvaluation:
    values: Vector  # v·φ(x_i)
    errors: Vector  # error bounds of `values`
    squared_norm: float
    squared_norm_error: float
    coordinates: Vector  # v itself for the linear kernel; otherwise c, with v = Σ c_i φ(x_i)


def evaluate_weights(problem: Problem, w: Vector, w_errors: Vector | None = None) -> ModelEvaluation:
    """Evaluate v = `w`. If given, `w_errors` bounds the error of each coordinate of `w`."""
    X, abs_w = problem.X, np.abs(w)
    term_counts = np.diff(X.indptr) if problem.sparse else X.shape[1]
    magnitudes = np.concatenate([abs(block) @ abs_w for _, block in _split_rows(X)])
    squared_norm = float(w @ w)
    propagated_error = 0.0 if w_errors is None else float((2 * abs_w + w_errors) @ w_errors)
    error = (2 + np.sqrt(len(w))) * EPS * squared_norm + propagated_error
    return ModelEvaluation(X @ w, (2 + np.sqrt(term_counts)) * EPS * magnitudes, squared_norm, error, w)


def evaluate_expansions(problem: Problem, expansions: Sequence[Vector]) -> list[ModelEvaluation]:
    """Evaluate v = Σ c_i φ(x_i) for each c in `expansions`, in one pass over K."""
    c_by_bytes = {c.tobytes(): c for c in expansions}  # equal expansions are evaluated once
    if problem.kernel.name == "linear":
        evaluations = [_evaluate_linear(problem, c) for c in c_by_bytes.values()]
    else:
        evaluations = _evaluate_nonlinear(problem, np.column_stack(list(c_by_bytes.values()))) if c_by_bytes else []
    evaluation_by_bytes = dict(zip(c_by_bytes, evaluations, strict=True))
    return [evaluation_by_bytes[c.tobytes()] for c in expansions]


def compute_distance(problem: Problem, u: ModelEvaluation, v: ModelEvaluation) -> float:
    difference = u.coordinates - v.coordinates
    return float(np.sqrt(abs(difference @ (difference if problem.kernel.name == "linear" else u.values - v.values))))


def _evaluate_linear(problem: Problem, c: Vector) -> ModelEvaluation:
    magnitudes = sum(np.abs(c[row_slice]) @ abs(block) for row_slice, block in _split_rows(problem.X))
    return evaluate_weights(problem, c @ problem.X, (2 + np.sqrt(np.count_nonzero(c))) * EPS * magnitudes)


def _evaluate_nonlinear(problem: Problem, expansions: Vector) -> list[ModelEvaluation]:
    X, kernel, abs_expansions = problem.X, problem.kernel, np.abs(expansions)
    assert isinstance(kernel, Polynomial | RBF)
    values, magnitudes = np.hsplit(multiply_kernel(kernel, X, X, np.hstack([expansions, abs_expansions])), 2)
    if isinstance(kernel, Polynomial) and X.min() < 0:  # entries have both signs, so bound them by Cauchy-Schwarz
        norms = np.sqrt(kernel.diagonal(X))
        magnitudes = np.outer(norms, norms @ abs_expansions)
    errors = EPS * (_bound_term_error(problem) * magnitudes + np.sqrt(len(values)) * np.abs(values))
    if isinstance(kernel, RBF):
        errors += _RBF_ABSOLUTE_ERROR * abs_expansions.sum(axis=0)
    return [
        ModelEvaluation(g, error, float(c @ g), float(np.abs(c) @ error), c)
        for c, g, error in zip(expansions.T, values.T, errors.T, strict=True)
    ]


def _bound_term_error(problem: Problem) -> float:
    """Return a bound on the relative error of one term c_j K_ij, in units of eps."""
    X, kernel = problem.X, problem.kernel
    dot_error = 1 + np.sqrt(np.diff(X.indptr).max() if problem.sparse else X.shape[1]) / 8
    if isinstance(kernel, Polynomial):
        return 2 + kernel.degree * dot_error
    assert isinstance(kernel, RBF)
    # The exponent's error grows with γ‖x − centre‖². A tile's centre is the origin or a mean of rows.
    centre = None if problem.sparse else X.mean(axis=0)
    centred_blocks = (block if centre is None else block - centre for _, block in _split_rows(X))
    squared_radius = max(compute_squared_norms(block).max() for block in centred_blocks)
    return 2 + 4 * dot_error * min(RBF_CANCELLATION_LIMIT, 4 * kernel.gamma * squared_radius)


def _split_rows(X: Matrix) -> list[tuple[slice, Matrix]]:
    """Return (slice, view) for each block of rows. A sparse `X` is one block, because slicing would copy it."""
    if not isinstance(X, np.ndarray):
        return [(slice(None), X)]
    block_size = 1 + _BLOCK_ENTRY_COUNT // X.shape[1]
    return [(slice(i, i + block_size), X[i : i + block_size]) for i in range(0, len(X), block_size)]
