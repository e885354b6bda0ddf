"""The duality gap on which both linear solvers stop."""

import math

import numpy as np
from numba import types

from .._common.arrays import Vector
from .._common.jit import CONST_VECTOR, FLOAT, jit
from .._common.objectives import compute_class_excess, compute_relative_gap
from .packed_matrix import PackedMatrix, clip_to_box, compute_dot


class ObjectiveBounds:
    """The best model z = (w, b) and the best feasible α so far, with their objectives `upper` and `lower`.

    `center` is the vector that was subtracted from the rows, if any.
    """

    def __init__(self, matrix: PackedMatrix, C: float, tol: float, center: Vector | None = None) -> None:
        self.matrix, self.C, self.tol, self.center = matrix, C, tol, center
        self.z, self.upper = np.zeros(matrix.p + 1), math.inf
        self.alpha, self.lower = np.zeros(matrix.n), 0.0
        self.margins = self.alpha  # of z

    @property
    def gap(self) -> float:
        return compute_relative_gap(self.upper, self.lower)

    @property
    def is_converged(self) -> bool:
        return self.gap <= 0.9 * self.tol  # the rest of `tol` covers the verifier's rounding errors

    def update(self, z: Vector, alpha: Vector, margins: Vector | None = None) -> None:
        """Keep each of `z` and `alpha` if it is better. The objectives come from the rows, not from running sums."""
        matrix = self.matrix
        if margins is None:
            margins = matrix.compute_margins(z, matrix.all_indices)
        if self.center is not None:  # the model will be applied to the uncentred rows, with a larger rounding error
            margins = margins - (4 + math.sqrt(matrix.p)) * math.ulp(1.0) * compute_dot(abs(self.center), abs(z))
        # Slightly exceed the best scale, so that rounding leaves no margin below 1 at a cost of C.
        upper, scale = compute_primal(compute_dot(z[:-1], z), margins, alpha, self.C, min(self.tol / 16, 1e-8))
        if upper < self.upper:
            self.z, self.upper, self.margins = z * scale, upper, margins * scale
        alpha = project_alpha(alpha, matrix.y, self.C)
        w = matrix.combine_rows(alpha, matrix.all_indices)[:-1]
        if (lower := float(alpha.sum()) - 0.5 * compute_dot(w, w)) > self.lower:
            self.alpha, self.lower = alpha, lower


def project_alpha(alpha: Vector, y: Vector, C: float) -> Vector:
    """Return α with Σ α_i y_i = 0. Change only the free multipliers if possible, because D is flat along them."""
    imbalance, slack = compute_dot(alpha, y), np.minimum(alpha, C - alpha)
    if (total_slack := slack.sum()) > abs(imbalance):
        return alpha - y * slack * (imbalance / total_slack)
    return alpha - compute_class_excess(alpha, y, imbalance)


@jit(types.UniTuple(FLOAT, 2)(FLOAT, CONST_VECTOR, CONST_VECTOR, FLOAT, FLOAT))
def compute_primal(squared_norm: float, margins: Vector, alpha: Vector, C: float, pad: float) -> tuple[float, float]:
    """Return P of a model with ‖w‖² = `squared_norm` at the better of two scales, and that scale.

    One scale is 1, and the other removes the loss of every row with α < C, which at a large C is far better. Both are
    multiplied by 1 + `pad`.
    """
    min_margin = 1.0
    for i in range(len(margins)):
        margin = margins[i] if alpha[i] < C else 1.0
        min_margin = margin if margin < min_margin else min_margin
    small_scale = 1 + pad
    large_scale = small_scale / min_margin if min_margin > 0 else small_scale
    if math.isinf(C):
        return (0.5 * squared_norm * large_scale**2 if min_margin > 0 else math.inf), large_scale
    small_scale_loss = large_scale_loss = 0.0
    for i in range(len(margins)):
        small_scale_loss += clip_to_box(1 - small_scale * margins[i], math.inf)
        large_scale_loss += clip_to_box(1 - large_scale * margins[i], math.inf)
    primal = 0.5 * squared_norm * small_scale**2 + C * small_scale_loss
    scaled_primal = 0.5 * squared_norm * large_scale**2 + C * large_scale_loss
    return (scaled_primal, large_scale) if scaled_primal < primal else (primal, small_scale)
