"""The dual objective, and the lower bound on the optimum that it proves."""

import math

import numpy as np

from harness.spec.arrays import Vector
from harness.verifier.model_evaluation import EPS, ModelEvaluation

_MAX_ALPHA_SUM = 1e300  # so that Σ α_i cannot overflow
_SUM_ERROR = 16 * EPS  # bounds the relative rounding error of Σ α_i


def project_multipliers(alpha: Vector, y: Vector, C: float) -> Vector:
    """Return α clipped to [0, C], with the class that has the larger sum scaled down so that Σ α_i y_i = 0."""
    alpha = np.clip(alpha, 0.0, min(C, _MAX_ALPHA_SUM / len(y)))
    class_sums = [math.fsum(alpha[(y == sign) & (alpha > 0)]) for sign in (1, -1)]
    if class_sums[0] != class_sums[1]:
        alpha[y == (1 if class_sums[0] > class_sums[1] else -1)] *= min(class_sums) / max(class_sums)
    return alpha


def compute_dual_objective(alpha: Vector, expansion: ModelEvaluation) -> tuple[float, float]:
    """Return D = Σ α_i − ½‖Σ α_i y_i φ(x_i)‖² for the projected `alpha`, and the lower bound that it proves.

    Rounding leaves each α_i within 2 eps of an exactly feasible value, which the error bound of `expansion` covers.
    """
    alpha_sum = float(alpha.sum())
    objective = alpha_sum - 0.5 * expansion.squared_norm
    lower = objective - expansion.squared_norm_error - _SUM_ERROR * alpha_sum
    return (objective, max(0.0, lower)) if math.isfinite(lower) else (-math.inf, 0.0)
