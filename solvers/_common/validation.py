"""The last step of every built-in solver: set `converged` only for a provable gap, and reject a useless model.

A solver's own objectives come from centred rows or a kernel matrix, and the verifier's from the problem as given, with
an error bound. On ordinary data a cheap upper estimate of that bound is enough. Otherwise `certify` decides.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

import harness
from harness import certify  # imported now, so that the import is not part of a timed call

from .arrays import Vector
from .objectives import compute_relative_gap, compute_zero_objective, get_majority_label

_EPS = float(np.finfo(float).eps)
# The largest relative gap at which w = 0 is returned as the solution, when no better model was found.
MAX_ZERO_MODEL_GAP = 1e-2
# From this C · max K(x, x) on, a failure is attributed to the scale of the problem.
_MIN_ILL_CONDITIONED_SCALE = 1e6


@dataclass(frozen=True)
class Candidate:
    """A solver's solution with its own bounds on the optimum, and a lower estimate of each y_i f(x_i).

    `uses_gram` is true if those came from kernel values, whose sums cancel, and not from w. Both bounds may be too low
    by the same `common_error`, which leaves their difference valid.
    """

    solution: harness.Solution
    upper: float
    lower: float
    margins: Vector
    uses_gram: bool
    common_error: float = 0.0


def validate_candidate(problem: harness.Problem, candidate: Candidate, tol: float) -> harness.Solution:
    """Return the solution with `converged` set, or w = 0 if that is as good and near the optimum. Else raise GaveUp."""
    solution, is_converged = candidate.solution, compute_relative_gap(candidate.upper, candidate.lower) <= tol
    upper, lower = _widen_bounds(problem, candidate)
    is_accurate = compute_relative_gap(upper, lower) <= tol if is_converged else upper < 2 * candidate.upper
    if is_accurate and upper + candidate.common_error < compute_zero_objective(problem):
        return replace(solution, converged=is_converged)
    return validate_solution(problem, solution, tol)


def validate_solution(problem: harness.Problem, solution: harness.Solution, tol: float) -> harness.Solution:
    """Validate `solution` like `validate_candidate`, but with bounds from the verifier."""
    zero_objective = compute_zero_objective(problem)
    try:
        certificate = certify(problem, solution)
    except harness.InvalidSolution:  # the solution overflowed
        raise build_failure(problem) from None
    if certificate.gap > tol and 2 * certificate.rescaled_upper < certificate.upper < problem.C:
        # Margins are within their error bound of 1, at a cost of C each. Scaling the model up slightly avoids that.
        max_shortfall = (certificate.upper - certificate.norm**2 / 2) / problem.C
        scaled_solution = _scale_model(problem, solution, min(2.0, 1 + 2 * max_shortfall))
        if (scaled_certificate := certify(problem, scaled_solution)).upper < certificate.upper:
            solution, certificate = scaled_solution, scaled_certificate
    if certificate.upper < zero_objective:
        return replace(solution, objective=certificate.primal, converged=certificate.gap <= tol)
    if compute_relative_gap(zero_objective, certificate.lower) > max(tol, MAX_ZERO_MODEL_GAP):
        raise build_failure(problem)
    model = {"coef": np.zeros(len(problem.y))} if solution.w is None else {"w": np.zeros(problem.X.shape[1])}
    solution = replace(solution, b=get_majority_label(problem), objective=zero_objective, **model)  # type: ignore[arg-type]
    return replace(solution, converged=certify(problem, solution).gap <= tol)


def build_failure(problem: harness.Problem) -> harness.GaveUp:
    """Return the error for a problem on which no usable model was found."""
    scale = f"max K(x, x) = {problem.max_diagonal:.1e}"
    parameters = {"linear": "C", "poly": "C, gamma or degree", "rbf": "C"}[problem.kernel.name]
    if problem.hard_margin:
        return harness.GaveUp(
            f"found neither a separating model nor a proof that there is none, with {scale}; use a finite C, or "
            "rescale X (--scale standard)"
        )
    if problem.C * problem.max_diagonal < _MIN_ILL_CONDITIONED_SCALE:
        return harness.GaveUp("found no model better than w = 0; use another solver")
    return harness.GaveUp(
        f"found no model that is provably better than w = 0, probably because C = {problem.C:g} and {scale} make the "
        f"problem ill-conditioned; rescale X (--scale standard), or lower {parameters}"
    )


def _scale_model(problem: harness.Problem, solution: harness.Solution, factor: float) -> harness.Solution:
    """Return `solution` with its model multiplied by `factor`, and the same multipliers."""
    solution = replace(solution, b=factor * (solution.b or 0.0))
    if solution.w is not None:
        return replace(solution, w=factor * solution.w)
    coef = problem.y * np.asarray(solution.alpha) if solution.coef is None else solution.coef
    return replace(solution, coef=factor * coef)


def _widen_bounds(problem: harness.Problem, candidate: Candidate) -> tuple[float, float]:
    """Return bounds at least as wide as the verifier's, by Cauchy-Schwarz on the error bounds in docs/method.md."""
    solution, (row_count, feature_count) = candidate.solution, problem.X.shape
    if not (candidate.upper < math.inf and math.isfinite(solution.b or 0.0)):
        return math.inf, 0.0
    radius, norm = math.sqrt(problem.max_diagonal), math.sqrt(2 * candidate.upper)
    alpha_sum, sqrt_p = 0.0 if solution.alpha is None else float(solution.alpha.sum()), math.sqrt(feature_count)
    if candidate.uses_gram:
        coef_sum = alpha_sum if solution.coef is None else max(alpha_sum, float(np.abs(solution.coef).sum()))
        factor = 64 if problem.kernel.name == "rbf" else getattr(problem.kernel, "degree", 8)
        entry_error = 2 * _EPS * (2 + factor * (1 + sqrt_p / 8))
        margin_error = entry_error * problem.max_diagonal * coef_sum + _EPS * math.sqrt(row_count) * radius * norm
        squared_norm_error = coef_sum * margin_error
    else:
        assert solution.w is not None
        norm = math.sqrt(np.einsum("i,i", solution.w, solution.w))
        margin_error = 2 * _EPS * (2 + sqrt_p) * radius * norm
        w_error = 2 * _EPS * (2 + math.sqrt(row_count)) * radius * alpha_sum
        squared_norm_error = (2 * norm + w_error) * w_error
    margin_error += 4 * _EPS * (1 + abs(solution.b or 0.0))
    if problem.hard_margin:
        loss_error = 4 * margin_error * candidate.upper if margin_error < 0.1 else math.inf
    else:
        loss_error = problem.C * margin_error * np.count_nonzero(~(candidate.margins > 1 + margin_error))
    relative_error = _EPS * (128 + sqrt_p)
    upper = (candidate.upper + squared_norm_error + loss_error) * (1 + relative_error)
    return upper, candidate.lower * (1 - relative_error) - squared_norm_error
