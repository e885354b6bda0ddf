"""The Karush-Kuhn-Tucker residuals, the verdict on them, and each row's role."""

import math
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.spec.arrays import Vector
from harness.spec.problem import Problem
from harness.spec.status import KktStatus
from harness.verifier.model_evaluation import ModelEvaluation, compute_distance

# Interior point methods never reach a bound exactly, so an α within this relative distance counts as at the bound.
_BOUND_TOLERANCE = 1e-6
_MARGIN_TOLERANCE = 1e-4  # without α, a row whose functional margin is this close to 1 counts as on the margin


class Residual(NamedTuple):
    absolute: float
    scaled: float


class KktErrors(NamedTuple):
    """The relative errors that decide the KKT verdict. Up to rounding, `gap` = `stationarity` + `complementarity`."""

    feasibility: float  # size of the projection of α onto the dual's feasible set
    gap: float  # proven duality gap between the model and the projected α
    stationarity: float
    complementarity: float

    @property
    def maximum(self) -> float:
        return max(self.feasibility, self.gap)


class Role(StrEnum):
    NON_SUPPORT = "non-support"  # α = 0: on or outside the margin
    FREE = "free"  # 0 < α < C: on the margin
    BOUNDED = "bounded"  # α = C: on or inside the margin, or misclassified


def classify_kkt_errors(errors: KktErrors | None, target: float) -> KktStatus:
    """Return PASS if the feasibility error and the duality gap are both at most `target`."""
    if errors is None:
        return KktStatus.NO_MULTIPLIERS
    return KktStatus.PASS if errors.maximum <= target else KktStatus.FAIL


def measure_projection(alpha: Vector, projected_alpha: Vector, order: float) -> float:
    """Return ‖projected_alpha − α‖ / ‖α‖ in the norm of the given `order`, or 0 if α = 0."""
    if not alpha.any():
        return 0.0
    scale = np.abs(alpha).max()  # so that the norms cannot overflow
    return float(np.linalg.norm((projected_alpha - alpha) / scale, order) / np.linalg.norm(alpha / scale, order))


def split_gap(
    problem: Problem, alpha: Vector, model: ModelEvaluation, expansion: ModelEvaluation, margins: Vector, D: float
) -> tuple[float, float]:
    """Return the stationarity and complementarity terms of P − D, each divided by D.

    With Σ α_i y_i = 0 and margins m_i, P − D = ½‖w − Σ α_i y_i φ(x_i)‖² + Σ (C ξ_i − α_i (1 − m_i)).
    `alpha` must be feasible, and `expansion` evaluates Σ α_i y_i φ(x_i). As in P, a hard-margin model is first divided
    by its smallest margin.
    """
    if D <= 0 or (problem.hard_margin and not margins.min() > 0):
        return math.inf, math.inf
    if problem.hard_margin:
        min_margin = margins.min()
        model = replace(model, values=model.values / min_margin, coordinates=model.coordinates / min_margin)
        complementarity = alpha @ (margins / min_margin - 1)
    else:
        complementarity = np.where(margins < 1, problem.C - alpha, -alpha) @ (1 - margins)
    stationarity = 0.5 * np.square(compute_distance(problem, model, expansion))
    return _build_residual(stationarity, D).scaled, _build_residual(complementarity, D).scaled


def compute_primal_feasibility(margins: Vector, slacks: Vector) -> Residual:
    """Return the largest 1 − ξ_i − y_i f(x_i). For a soft margin it is zero, by the definition of ξ."""
    violation = float(max(0.0, ((1.0 - margins) - slacks).max()))
    return Residual(violation, violation)


def compute_multiplier_residuals(
    problem: Problem, alpha: Vector, model: ModelEvaluation, expansion: ModelEvaluation, margins: Vector, slacks: Vector
) -> dict[str, Residual]:
    """Return the residuals that need α, without projecting it. `expansion` evaluates Σ α_i y_i φ(x_i)."""
    y, C, abs_alpha = problem.y, problem.C, np.abs(alpha)
    slack_residual = 0.0 if problem.hard_margin else np.abs((C - alpha) * slacks).max()
    # Complementarity is in the objective's units: the terms of both conditions sum to the duality gap.
    scale = 0.5 * model.squared_norm + (0.0 if problem.hard_margin else C * slacks.sum())
    max_norm = math.sqrt(max(model.squared_norm, expansion.squared_norm, 0.0))
    support, bounded = find_support_vectors(problem, alpha, margins)
    scores = y - expansion.values
    can_increase, can_decrease = np.where(y > 0, ~bounded, support), np.where(y > 0, support, ~bounded)
    pair_violation = scores[can_increase].max(initial=-math.inf) - scores[can_decrease].min(initial=math.inf)
    return {
        "stationarity": _build_residual(compute_distance(problem, model, expansion), max_norm),
        "dual_box": _build_residual(max(-alpha.min(), alpha.max() - C), abs_alpha.max() if problem.hard_margin else C),
        "dual_equality": _build_residual(abs(float(alpha @ y)), abs_alpha.sum()),
        "complementarity_margin": _build_residual(np.abs(alpha * ((margins - 1.0) + slacks)).max(), scale),
        "complementarity_slack": _build_residual(slack_residual, scale),
        "violating_pair": _build_residual(pair_violation, 1.0),
    }


def find_support_vectors(
    problem: Problem, alpha: Vector | None, margins: Vector
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return masks of the support vectors and of those at α = C. If `alpha` is None, infer them from `margins`."""
    if alpha is None:
        return margins <= 1 + _MARGIN_TOLERANCE, (margins < 1 - _MARGIN_TOLERANCE) & (not problem.hard_margin)
    return alpha > _BOUND_TOLERANCE * min(problem.C, np.abs(alpha).max()), alpha >= (1 - _BOUND_TOLERANCE) * problem.C


def _build_residual(value: float, scale: float) -> Residual:
    if math.isnan(value) or value == math.inf:
        return Residual(math.inf, math.inf)
    if value <= 0:
        return Residual(0.0, 0.0)
    return Residual(float(value), float(value / scale) if scale > 0 else math.inf)
