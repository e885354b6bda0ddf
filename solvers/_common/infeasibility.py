"""Infeasibility certificates for the hard margin.

A witness is a non-negative weight for each row, under which the two classes have almost the same mean.
"""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

import harness
from harness import certify  # imported now, so that the import is not part of a timed call

from .arrays import Vector
from .feature_space import FeatureSpace, GramMatrix, compute_centering_terms
from .objectives import compute_class_sums

# The largest distance between the class means that the verifier accepts, as a fraction of the data's radius.
MAX_WITNESS_DISTANCE = 1e-6
# The measured distance at which a solver reports overlap. The other half of the limit covers rounding errors.
OVERLAP_DISTANCE = MAX_WITNESS_DISTANCE / 2
# A squared distance in feature space above this fraction of max K(x, x) is well above its rounding error.
_SAFE_SQUARED_DISTANCE = 1e-13


def has_both_classes(weights: Vector, y: Vector) -> bool:
    """Return whether the `weights` of each class have a positive, finite sum."""
    return all(0 < total < math.inf for total in compute_class_sums(weights, y))


def normalize_witness(witness: Vector, y: Vector) -> Vector:
    """Return the weights scaled to a sum of 1 in each class."""
    return witness / np.where(y > 0, *compute_class_sums(witness, y))


def is_witness_provable(problem: harness.Problem, witness: Vector, radius: float) -> bool:
    """Return whether a witness that a solver measured as valid, for data of this `radius`, is so despite rounding."""
    max_squared_distance = (MAX_WITNESS_DISTANCE * radius) ** 2
    if max_squared_distance > _SAFE_SQUARED_DISTANCE * problem.max_diagonal:
        return True
    # If each class's α sums to t = 2 / max_squared_distance, then D ≥ t exactly when the means are that close.
    total = 2 / max(max_squared_distance, 1e-290)
    return certify(problem, harness.Solution(alpha=total * normalize_witness(witness, problem.y))).lower >= total


def reject_conflicting_duplicates(y: Vector, first_indices: Any) -> None:
    """Raise NotSeparable if a point has both labels. `first_indices[i]` is the first row that equals row i."""
    if len(conflicts := np.flatnonzero(y != y[first_indices])):
        witness = np.zeros(len(y))
        witness[[conflicts[0], first_indices[conflicts[0]]]] = 1
        raise harness.NotSeparable(witness)


class OverlapDetector:
    """Keeps the best witness so far, and the `distance` between its class means as a fraction of the data's radius."""

    def __init__(self, problem: harness.Problem, space: FeatureSpace) -> None:
        self.problem, self.space = problem, space
        self.radius = float(np.sqrt(compute_centering_terms(space)[1].max()))
        self.distance = np.inf if self.radius else 0.0  # no iteration can separate equal rows
        self.witness: Vector | None = None

    def update_witness(self, weights: Vector) -> None:
        y, weights = self.problem.y, np.maximum(weights, 0)
        if self.problem.kernel.name == "rbf" or not (self.radius and has_both_classes(weights, y)):
            return
        weights = normalize_witness(weights, y)
        difference = self.space.combine_rows(weights * y)
        distance = np.sqrt(self.space.compute_squared_norm(difference)) / self.radius
        is_accurate = np.sqrt(self.space.compute_error_bounds(difference)[1]) <= OVERLAP_DISTANCE * self.radius
        if is_accurate and distance < self.distance:
            self.distance, self.witness = distance, weights

    def reject_overlap(self, max_distance: float = OVERLAP_DISTANCE) -> None:
        """Raise NotSeparable if the best witness is within `max_distance`, and provable."""
        if not self.radius:  # the rows are equal, or rounding hides their differences
            reject_conflicting_duplicates(self.problem.y, _find_first_indices(self.problem))
        if self.witness is None or self.distance > max_distance:
            return
        if is_witness_provable(self.problem, self.witness, self.radius):
            raise harness.NotSeparable(self.witness)


def reject_rbf_overlap(problem: harness.Problem, space: FeatureSpace) -> None:
    """Raise NotSeparable if a hard-margin RBF problem has a point with both labels, its only way to be infeasible."""
    if problem.hard_margin and problem.kernel.name == "rbf":
        assert isinstance(space, GramMatrix)
        if (space.K[np.ix_(problem.y > 0, problem.y < 0)] > 1 - 1e-9).any():
            reject_conflicting_duplicates(problem.y, _find_first_indices(problem))


def _find_first_indices(problem: harness.Problem) -> list[int]:
    X = sp.csr_array(problem.X, copy=True)
    X.eliminate_zeros()
    index_by_row: dict[bytes, int] = {}
    row_slices = enumerate(map(slice, X.indptr[:-1], X.indptr[1:]))
    return [index_by_row.setdefault(X.indices[row].tobytes() + X.data[row].tobytes(), i) for i, row in row_slices]
