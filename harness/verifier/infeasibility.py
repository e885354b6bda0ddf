"""Verification of a witness, the infeasibility certificate for a claim that the classes are not separable."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.spec.arrays import Vector, to_dense
from harness.spec.errors import InvalidSolution
from harness.spec.problem import Problem
from harness.verifier.model_evaluation import EPS, ModelEvaluation, evaluate_expansions
from harness.verifier.validation import validate_vector

MAX_RELATIVE_DISTANCE = 1e-6  # between the class means of an accepted witness, over the centred data's radius
_MIN_DISTANCE = 1e-150  # so that 2/δ² is finite


@dataclass(frozen=True)
class HullDistanceBound:
    """What a witness proves: the classes' convex hulls are at most `distance` apart in feature space."""

    distance: float
    is_accepted: bool

    @property
    def lower(self) -> float:
        """The bound P ≥ 2/δ² on any separating model, rounded down. δ is `distance`."""
        return 2 / max(self.distance, _MIN_DISTANCE) ** 2 * (1 - 16 * EPS)


@np.errstate(all="ignore")
def verify_witness(problem: Problem, witness: Any) -> HullDistanceBound:
    """Return the bound that `witness` proves. Raise InvalidSolution if it is malformed."""
    y = problem.y
    weights = np.maximum(0.0, validate_vector("the witness", witness, len(y)))
    for class_mask in (y > 0, y < 0):
        if not weights[class_mask].any():
            raise InvalidSolution("the witness needs positive weights on both classes")
        weights[class_mask] /= weights[class_mask].max()
        weights[class_mask] /= math.fsum(weights[class_mask])
    if _has_conflicting_duplicate(problem, weights):
        return HullDistanceBound(0.0, is_accepted=True)
    difference, mean = evaluate_expansions(problem, [weights * y, np.full(len(y), 1 / len(y))])
    distance = math.sqrt(max(0.0, difference.squared_norm) + difference.squared_norm_error)
    if problem.kernel.name == "rbf":  # it separates any distinct points, however close
        return HullDistanceBound(distance, is_accepted=False)
    return HullDistanceBound(distance, distance <= MAX_RELATIVE_DISTANCE * _compute_radius(problem, mean))


def _has_conflicting_duplicate(problem: Problem, weights: Vector) -> bool:
    """Return whether the rows with non-zero `weights` include the same point with both labels."""
    label_by_row: dict[bytes, float] = {}
    for i in np.flatnonzero(weights):
        row = to_dense(problem.X[[i]]).ravel()
        columns = np.flatnonzero(row)
        if label_by_row.setdefault(columns.tobytes() + row[columns].tobytes(), problem.y[i]) != problem.y[i]:
            return True
    return False


def _compute_radius(problem: Problem, mean: ModelEvaluation) -> float:
    """Return the largest ‖φ(x_i) − mean‖, rounded down."""
    if problem.kernel.name == "linear" and not problem.sparse:  # subtracting first avoids cancellation
        return float(np.linalg.norm(problem.X - mean.coordinates, axis=1).max())
    squared_distances = problem.kernel.diagonal(problem.X) - 2 * (mean.values + mean.errors) + mean.squared_norm
    return math.sqrt(max(0.0, (squared_distances - mean.squared_norm_error).max()))
