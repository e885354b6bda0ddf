"""The hard margin, as a soft margin with a C so large that α reaches it only if the classes overlap."""

import math

import numpy as np

import harness

from .._common.infeasibility import MAX_WITNESS_DISTANCE, is_witness_provable, reject_conflicting_duplicates
from .._common.validation import build_failure
from .compilation import Array
from .duplicates import find_duplicates
from .kernel.gram import GramOperator


class HardMargin:
    """The constructor raises NotSeparable if some point has both labels."""

    def __init__(self, problem: harness.Problem, gram: GramOperator) -> None:
        self._problem, row_ids = problem, np.arange(len(problem.y))
        reject_conflicting_duplicates(problem.y, find_duplicates(gram.data, np.zeros(len(row_ids))).first_indices)
        kernel_row = gram.multiply(row_ids[:1], np.ones((1, 1)), row_ids)[0]
        # Half the distance between two rows is at most the radius.
        self._squared_radius = max(float((gram.norms**2 + kernel_row[0] - 2 * kernel_row).max()) / 4, 1e-280)
        self._max_squared_distance = MAX_WITNESS_DISTANCE**2 * self._squared_radius
        self._can_overlap = not gram.is_rbf  # an RBF kernel separates any distinct points
        # At the optimum ‖w‖² ≤ Σα, so with one α at C the classes' weighted means are at most √(2 / C) apart.
        self.C = 8 / self._max_squared_distance

    def reject_overlap(self, alpha: Array, squared_norm: float) -> None:
        """Raise NotSeparable if `alpha`, with ‖w‖² = `squared_norm`, is a witness, or GaveUp if that is unprovable."""
        class_sum = float(alpha.sum()) / 2
        squared_distance = squared_norm / class_sum / class_sum if class_sum > 0 else math.inf
        # OVERLAP_DISTANCE would be too strict: before the optimum, D ≥ 0 bounds the distance only by √(4 / C).
        if self._can_overlap and squared_distance < 0.8 * self._max_squared_distance:
            if is_witness_provable(self._problem, alpha, math.sqrt(self._squared_radius)):
                raise harness.NotSeparable(alpha)
            raise build_failure(self._problem)
