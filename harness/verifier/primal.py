"""The primal objective of a model, and the best intercept and scale for its direction."""

import math

import numpy as np

from harness.spec.arrays import Vector


def compute_primal_objective(squared_norm: float, margins: Vector, C: float) -> float:
    """Return P = ½‖w‖² + C Σ max(0, 1 − margin_i). A hard-margin model is first divided by its smallest margin."""
    if math.isinf(C):
        min_margin = margins.min()
        value = 0.5 * squared_norm / min_margin / min_margin if min_margin > 0 else math.inf
    else:
        value = 0.5 * squared_norm + C * np.maximum(0.0, 1.0 - margins).sum()
    return float(value) if math.isfinite(value) else math.inf


def compute_best_intercept(values: Vector, y: Vector, C: float) -> float:
    """Return the midpoint of the interval of b that minimises P. `values` holds each w·φ(x_i)."""
    if math.isinf(C):
        return float(-(values[y > 0].min() + values[y < 0].max()) / 2)
    # The loss's derivative in b starts at −k for k positive rows, and increases by 1 at each y_i − values_i.
    k = int((y > 0).sum())
    return float(np.partition(y - values, [k - 1, k])[k - 1 : k + 1].mean())


def compute_rescaled_objective(squared_norm: float, margins: Vector, y: Vector, C: float) -> float:
    """Return the minimum of P over the models (t w, b), for t ≥ 0 and any b.

    Pair the k-th smallest margins of the two classes, and let a_k be their sum, in which b cancels. At the best b the
    loss is Σ max(0, 2 − t a_k). So P is a quadratic in t on each interval where the first m pairs have a loss.
    """
    positive_margins, negative_margins = np.sort(margins[y > 0]), np.sort(margins[y < 0])
    pair_count = min(len(positive_margins), len(negative_margins))
    a = positive_margins[:pair_count] + negative_margins[:pair_count]
    if math.isinf(C):
        return compute_primal_objective(squared_norm, a[:1] / 2, C)
    prefix_sums = np.concatenate([[0.0], np.cumsum(a)])
    breakpoints = np.concatenate([[np.inf], np.where(a > 0, 2 / a, np.inf), [0.0]])
    t = np.clip(C * prefix_sums / max(squared_norm, np.finfo(float).tiny), breakpoints[1:], breakpoints[:-1])
    # P is convex, so the first interval whose derivative at its lower end is not positive contains the minimum.
    interval_index = np.argmax(np.append(squared_norm * breakpoints[1:-1] <= C * prefix_sums[:-1], True))
    best_t = t[interval_index] * (1 + 4 * np.finfo(float).eps)
    value = 0.5 * squared_norm * best_t * best_t + C * np.maximum(0.0, 2 - best_t * a).sum()
    return float(min(value, 2 * C * pair_count)) if math.isfinite(value) else 2 * C * pair_count
