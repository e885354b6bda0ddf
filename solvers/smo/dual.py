"""The dual problem on the unique rows: its current point, and float64 bounds on the optimum from that point."""

import math
from typing import NamedTuple

import numpy as np

import harness

from .._common.objectives import compute_class_excess, compute_relative_gap
from .compilation import Array
from .duplicates import Duplicates
from .kernel.gram import GramOperator, combine_rows, compute_scores
from .state import COEF, DELTA, ERROR, GRADIENT, HIGH, LOW, OptimalityStats, compute_stats, find_free_rows


class Evaluation(NamedTuple):
    upper: float  # P and D, with the worst case of every gradient's error
    lower: float
    primal: float
    dual: float
    squared_norm: float  # ‖Σ coef_i φ(x_i)‖²
    b: float
    coef: Array
    w: Array
    margins: Array  # of the unique rows, minus their error bounds

    @property
    def gap(self) -> float:
        return compute_relative_gap(self.upper, self.lower)


class DualProblem:
    """`state[GRADIENT]` is y × (1 + overshoot) − f, to within `error_bounds`. `gram` is in float64."""

    def __init__(
        self, problem: harness.Problem, gram: GramOperator, duplicates: Duplicates, C: float, center: Array | None
    ) -> None:
        self.gram, self.row_ids, self.y = gram, duplicates.unique_rows, problem.y[duplicates.unique_rows]
        self._is_hard_margin, self._center = problem.hard_margin, center
        max_alpha = C * (1 if self._is_hard_margin else duplicates.counts)
        self.state = np.zeros((6, len(self.row_ids)))
        self.state[LOW], self.state[HIGH] = np.where(self.y < 0, -max_alpha, 0), np.where(self.y > 0, max_alpha, 0)
        self.state[GRADIENT] = self.y
        self.error_bounds, self.overshoot = self.state[ERROR], 0.0
        self._w = np.zeros(gram.data.feature_count if gram.is_linear else 0)

    def set_overshoot(self, overshoot: float) -> None:
        self.state[GRADIENT] += self.y * (overshoot - self.overshoot)
        self.overshoot = overshoot

    def compute_margin_error(self) -> float:
        """Return the largest error bound of a free row. After `refresh_gradients`, this is the error of float64."""
        return float(self.error_bounds[find_free_rows(self.state)].max(initial=0.0))

    def refresh_gradients(self, is_required: Array) -> None:
        """Recompute gradients in float64 where `is_required`, and wherever their error could add to the gap."""
        state, gram = self.state, self.gram
        if self._restore_balance():
            is_required = np.ones_like(is_required)
        if gram.is_linear:
            return self._refresh_from_w()
        support, is_stale = np.flatnonzero(state[COEF]), np.ones(len(self.row_ids), bool)
        b_error = 1e-3  # b changes slightly with the new gradients
        while True:
            gap_terms = self._compute_gap_terms(self._compute_intercept(), self.error_bounds + b_error)
            if not len(rows := np.flatnonzero(is_stale & (is_required | (gap_terms != 0)))):
                return None
            is_support = state[COEF, rows] != 0
            shared_rows = rows[is_support]  # first in both lists, so that only half of their block of K is computed
            rows = np.concatenate([shared_rows, rows[~is_support]])
            source_rows = np.concatenate([shared_rows, np.setdiff1d(support, shared_rows, assume_unique=True)])
            sources, targets, coef = self.row_ids[source_rows], self.row_ids[rows], state[COEF, source_rows]
            product = gram.multiply(sources, gram.append_magnitudes(coef), targets, len(shared_rows))
            state[GRADIENT, rows] = self.y[rows] * (1 + self.overshoot) - product[0]
            self.error_bounds[rows] = gram.bound_error(sources, coef, targets, product)
            is_stale[rows], b_error = False, 0.0

    def _restore_balance(self) -> bool:
        """Restore Σ coef = 0, without which D is no bound, if rounding at a much larger α has violated it."""
        alpha, imbalance = np.abs(self.state[COEF]), self.state[COEF].sum()
        if abs(imbalance) <= 1e-12 * alpha.sum():
            return False
        self.state[[COEF, DELTA]] -= self.y * compute_class_excess(alpha, self.y, imbalance)
        return True

    def _refresh_from_w(self) -> None:
        # w is accumulated from the steps. Recomputing it from α would cancel, and lose the last steps' corrections.
        data, row_ids = self.gram.data, self.row_ids
        self._w = self._w + combine_rows(data, row_ids, self.state[DELTA])
        self.state[DELTA] = 0
        self.state[GRADIENT] = self.y * (1 + self.overshoot) - compute_scores(data, self._w, row_ids, False)
        center_magnitude = 0.0 if self._center is None else np.abs(self._w * self._center).sum()
        magnitudes = compute_scores(data, self._w, row_ids, True) + center_magnitude
        self.error_bounds[:] = self.gram.eps * (4 + math.sqrt(data.max_row_length)) * magnitudes

    def evaluate(self) -> Evaluation:
        coef, w, b = self.state[COEF], self._w, self._compute_intercept()
        f, alpha = self.y * (1 + self.overshoot) - self.state[GRADIENT], np.abs(coef)
        if self.gram.is_linear:  # the model `w` differs by rounding from the w of `coef`
            dual_w, error = combine_rows(self.gram.data, self.row_ids, coef), 0.0
            squared_norm, model_squared_norm = np.square(dual_w).sum(), np.square(w).sum()
            w_gap = np.square(w - dual_w).sum() / 2
        else:
            squared_norm = model_squared_norm = (coef * f).sum()
            w_gap, error = 0.0, (alpha * self.error_bounds).sum()
        dual = float(alpha.sum() - squared_norm / 2)
        margins = self.y * (f + b) - self.error_bounds
        if self._is_hard_margin:  # P is that of the model divided by its smallest margin
            min_margin = float(margins.min())
            primal = (model_squared_norm + error) / 2 / min_margin / min_margin if min_margin > 0 else math.inf
            gap = primal - dual + error / 2
        else:
            primal = dual + self._compute_gap_terms(b, 0.0).sum() + w_gap
            gap = self._compute_gap_terms(b, self.error_bounds).sum() + w_gap
        lower = float(dual - error / 2)
        upper = lower + float(gap)
        return Evaluation(upper, lower, float(primal), dual, float(squared_norm), b, coef.copy(), w, margins)

    def _compute_intercept(self) -> float:
        return OptimalityStats(*compute_stats(self.state, self.overshoot)).b

    def _compute_gap_terms(self, b: float, errors: Array | float) -> Array:
        """Return each row's largest possible contribution to P − D, if its gradient is within `errors`."""
        state, residuals = self.state, self.state[GRADIENT] - b - self.y * self.overshoot
        upward_terms = (residuals + errors) * (state[HIGH] - state[COEF])
        return np.maximum(upward_terms, (residuals - errors) * (state[LOW] - state[COEF]))
