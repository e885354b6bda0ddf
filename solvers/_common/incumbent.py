"""The best model and the best multipliers that a general-purpose solver has found, and their duality gap."""

import math

import numpy as np

import harness

from . import objectives
from .arrays import Vector
from .feature_space import FeatureSpace, GramMatrix
from .validation import Candidate, build_failure, validate_candidate


class Incumbent:
    """With a soft margin the first model is w = 0, so a worse model is never kept."""

    def __init__(self, problem: harness.Problem, space: FeatureSpace) -> None:
        self.problem, self.space, self.y, self.C = problem, space, problem.y, problem.C
        self.is_positive = problem.y > 0
        self.primal, self.dual = objectives.compute_zero_objective(problem), 0.0
        model_size = len(self.y) if isinstance(space, GramMatrix) else space.X.shape[1]
        self.model: Vector | None = None if problem.hard_margin else np.zeros(model_size)
        self.alpha: Vector | None = None
        self.b = objectives.get_majority_label(problem)
        self._margins = self.y * self.b

    @property
    def gap(self) -> float:
        return objectives.compute_relative_gap(self.primal, self.dual)

    def update_model(self, model: Vector) -> None:
        """Give `model` its best intercept and scale, and keep it if it then has the lowest primal objective."""
        if not np.isfinite(model).all():
            return
        scores = self.space.compute_scores(model)
        # At huge C, a margin that rounding leaves just below 1 is expensive, so assume the worst error in each.
        score_error, norm_error = self.space.compute_error_bounds(model)
        squared_norm = self.space.compute_squared_norm(model, scores) + norm_error
        min_positive, max_negative = scores[self.is_positive].min(), scores[~self.is_positive].max()
        if (margin := float(min_positive - max_negative) / 2 - score_error) > 0:
            b = -float(min_positive + max_negative) / 2
            self._store_if_better(squared_norm / margin / margin / 2, model, scores, 1 / margin, b)
        if self.C < math.inf:
            b = objectives.compute_best_intercept(scores, self.y)
            margins = self.y * (scores + b) - (score_error + objectives.RELATIVE_ROUNDING_ERROR * abs(b))
            scale = objectives.compute_best_scale(margins, squared_norm, self.C)
            loss = float(np.maximum(1 - scale * margins, 0).sum())
            self._store_if_better(scale * scale * squared_norm / 2 + self.C * loss, model, scores, scale, b)

    def update_alpha(self, alpha: Vector) -> None:
        """Make `alpha` feasible, give it its best scale, and keep it if it then has the highest dual objective."""
        alpha = alpha.clip(0, self.C)
        positive_sum, negative_sum = objectives.compute_class_sums(alpha, self.y)
        if not (0 < positive_sum < math.inf and 0 < negative_sum < math.inf):
            return
        # Subtracting `compute_class_excess` would cancel here, because the sums can differ by many orders of magnitude.
        alpha *= np.where(self.is_positive, min(1, negative_sum / positive_sum), min(1, positive_sum / negative_sum))
        total = float(alpha.sum())
        squared_norm = self.space.compute_squared_norm(self.space.combine_rows(alpha * self.y))
        scale = min(self.C / float(alpha.max()), total / squared_norm if squared_norm > 0 else math.inf)
        if scale < math.inf and (dual := scale * (total - scale * squared_norm / 2)) > self.dual:
            self.dual, self.alpha = dual, np.minimum(scale * alpha, self.C)

    def build_solution(self, iterations: int) -> harness.Solution:
        """Return the best solution so far, with `converged=False`."""
        if self.model is None:
            raise build_failure(self.problem)
        fields = self.space.to_solution_fields(self.model, self.b)
        fields.update(alpha=self.alpha, objective=self.primal)
        return harness.Solution(**fields, converged=False, iterations=iterations)

    def build_final_solution(self, tol: float, iterations: int) -> harness.Solution:
        solution, uses_gram = self.build_solution(iterations), isinstance(self.space, GramMatrix)
        candidate = Candidate(solution, self.primal, self.dual, self._margins, uses_gram)
        return validate_candidate(self.problem, candidate, tol)

    def _store_if_better(self, primal: float, model: Vector, scores: Vector, scale: float, b: float) -> None:
        if primal < self.primal:
            self.primal, self.model, self.b = primal, scale * model, scale * b
            self._margins = self.y * scale * (scores + b)
