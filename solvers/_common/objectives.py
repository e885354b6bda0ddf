"""Closed forms for the primal objective P, the dual objective D and the dual constraint Σ α_i y_i = 0."""

import math

import numpy as np

import harness

from .arrays import Vector

RELATIVE_ROUNDING_ERROR = 8 * float(np.finfo(float).eps)


def compute_relative_gap(upper: float, lower: float) -> float:
    """Return (upper − lower) / lower, or inf unless both bounds are finite and `lower` is positive."""
    return float((upper - lower) / lower) if 0 < lower < math.inf and upper < math.inf else math.inf


def compute_zero_objective(problem: harness.Problem) -> float:
    """Return P of w = 0 with its best intercept, at which each row of the smaller class has a loss of 2."""
    return problem.C * (len(problem.y) - abs(float(problem.y.sum())))


def get_majority_label(problem: harness.Problem) -> float:
    """Return the best intercept for w = 0."""
    return 1.0 if problem.y.sum() > 0 else -1.0


def compute_best_intercept(scores: Vector, y: Vector) -> float:
    """Return the b that minimises the hinge loss, whose derivative starts at −n₊ and rises by 1 at y_i − scores_i."""
    positive_count = int(np.count_nonzero(y > 0))
    breakpoints = np.partition(y - scores, positive_count)
    return float(breakpoints[:positive_count].max() + breakpoints[positive_count]) / 2


def compute_best_scale(margins: Vector, squared_norm: float, C: float) -> float:
    """Return the t ≥ 0 that minimises ½ t² squared_norm + C Σ max(0, 1 − t margins_i).

    While the k smallest margins all have t·margin < 1, the derivative is at most t·squared_norm − C·(their sum).
    """
    margins = np.sort(margins)
    start = int(np.searchsorted(margins, 0, side="right"))
    if squared_norm <= 0 or start == len(margins):
        return 1.0
    with np.errstate(over="ignore"):
        scales = C * margins.cumsum()[start:] / squared_norm
        return max(float(np.minimum(scales, (1 + RELATIVE_ROUNDING_ERROR) / margins[start:]).max()), 0.0)


def compute_class_sums(weights: Vector, y: Vector) -> tuple[float, float]:
    """Return the sums of `weights` over the positive class and over the negative class."""
    return float(weights @ (y > 0)), float(weights @ (y < 0))


def compute_class_excess(alpha: Vector, y: Vector, imbalance: float) -> Vector:
    """Return what to subtract from `alpha` to cancel `imbalance` = Σ α_i y_i: a fraction of the heavier class's α."""
    heavier_alpha = alpha * (y * imbalance > 0)
    return heavier_alpha * min(1.0, abs(imbalance) / heavier_alpha.sum()) if heavier_alpha.any() else heavier_alpha


def estimate_alpha_scale(C: float, variance: float) -> float:
    """Return a typical α: between 1 / variance, for widely separated classes, and C, for overlapping ones."""
    return min(C, math.sqrt(C) / math.sqrt(variance))
