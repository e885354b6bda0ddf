"""The certificate of a solution: the bounds and residuals that follow from its vectors alone."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from harness.spec.arrays import Vector
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.spec.status import KktStatus
from harness.verifier import kkt
from harness.verifier.bounds import compute_relative_gap
from harness.verifier.dual import compute_dual_objective, project_multipliers
from harness.verifier.kkt import KktErrors
from harness.verifier.model_evaluation import EPS, evaluate_expansions, evaluate_weights
from harness.verifier.primal import compute_best_intercept, compute_primal_objective, compute_rescaled_objective
from harness.verifier.validation import validate_solution

_ROUND_UP_FACTOR = 1 + 64 * EPS  # covers the rounding error of summing the terms of P


@dataclass(frozen=True, eq=False)
class Certificate:
    """By weak duality, `lower` ≤ optimum ≤ `upper`. These are `dual` and `primal` widened by their error bounds."""

    primal: float  # P of the model as returned; infinite for a hard-margin model that does not separate
    dual: float | None  # D of α after its projection onto the constraints; None without α
    upper: float
    lower: float
    rescaled_upper: float  # `upper` after the best rescaling and intercept
    hinge: float | None  # P / C, the hinge form with λ = 1/(2C); None for the hard margin
    repair: float | None  # ‖projected α − α‖₁ / ‖α‖₁
    b: float
    intercept_supplied: bool  # the solver returned no b, so the verifier computed it
    norm: float  # ‖w‖
    objective_error: float | None  # relative distance from the reported objective to the nearer of P and D
    kkt: dict[str, kkt.Residual]  # the residuals that need α are absent without α
    kkt_errors: KktErrors | None  # what `judge_kkt` compares with its target; None without α
    functional_margins: Vector = field(repr=False)
    slacks: Vector = field(repr=False)
    support: NDArray[np.bool_] = field(repr=False)
    bounded: NDArray[np.bool_] = field(repr=False)

    @property
    def gap(self) -> float:
        """The relative duality gap: a bound on how far P is above the optimum. Infinite without α."""
        return compute_relative_gap(self.upper, self.lower)

    @property
    def margin(self) -> float:
        """The geometric margin, 1/‖w‖."""
        return 1 / self.norm if self.norm > 0 else math.inf

    @property
    def geometric_margins(self) -> Vector:
        """y_i f(x_i)/‖w‖: each row's signed distance from the boundary, in feature space."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.functional_margins / self.norm

    @property
    def roles(self) -> NDArray[np.str_]:
        """For each row, "non-support", "free" or "bounded"."""
        return np.array(list(kkt.Role))[self.support.astype(int) + self.bounded]

    def judge_kkt(self, target: float) -> KktStatus:
        """Return "pass" if α is feasible to `target` and `gap` meets it, else "fail"; "no_multipliers" without α."""
        return kkt.classify_kkt_errors(self.kkt_errors, target)


@np.errstate(all="ignore")  # huge values overflow to an infinite upper bound, which is still valid
def certify(problem: Problem, solution: Solution) -> Certificate:
    """Recompute a solution's objectives, margins and KKT residuals. Raise InvalidSolution if it is malformed."""
    solution = validate_solution(problem, solution)
    y, C, alpha = problem.y, problem.C, solution.alpha
    projected_alpha = None if alpha is None else project_multipliers(alpha, y, C)
    expansions = [] if alpha is None or projected_alpha is None else [alpha * y, projected_alpha * y]
    evaluations = evaluate_expansions(problem, expansions + ([] if solution.coef is None else [solution.coef]))
    model = evaluations[-1] if solution.w is None else evaluate_weights(problem, solution.w)

    b = compute_best_intercept(model.values, y, C) if solution.b is None else solution.b
    margins = y * (model.values + b)
    slacks = np.zeros(len(y)) if problem.hard_margin else np.maximum(0.0, 1.0 - margins)
    squared_norm = max(0.0, model.squared_norm)
    primal_value = compute_primal_objective(squared_norm, margins, C)
    min_margins = margins - model.errors - EPS * (np.abs(margins) + 1)
    max_squared_norm = squared_norm + model.squared_norm_error
    upper = compute_primal_objective(max_squared_norm, min_margins, C) * _ROUND_UP_FACTOR
    rescaled_upper = compute_rescaled_objective(max_squared_norm, min_margins, y, C) * _ROUND_UP_FACTOR

    residuals = {"primal_feasibility": kkt.compute_primal_feasibility(margins, slacks)}
    dual_value, lower, repair, kkt_errors = None, 0.0, None, None
    if alpha is not None and projected_alpha is not None:
        dual_value, lower = compute_dual_objective(projected_alpha, evaluations[1])
        repair = kkt.measure_projection(alpha, projected_alpha, 1)
        # The 1-norm alone would let one multiplier far outside its box pass among thousands of others.
        feasibility = max(repair, kkt.measure_projection(alpha, projected_alpha, math.inf))
        gap_terms = kkt.split_gap(problem, projected_alpha, model, evaluations[1], margins, dual_value)
        kkt_errors = KktErrors(feasibility, compute_relative_gap(upper, lower), *gap_terms)
        residuals |= kkt.compute_multiplier_residuals(problem, alpha, model, evaluations[0], margins, slacks)
    support, bounded = kkt.find_support_vectors(problem, alpha, margins)
    return Certificate(
        primal=primal_value,
        dual=dual_value,
        upper=upper,
        lower=lower,
        rescaled_upper=min(upper, rescaled_upper),
        hinge=None if problem.hard_margin else primal_value / C,
        repair=repair,
        b=b,
        intercept_supplied=solution.b is None,
        norm=math.sqrt(squared_norm),
        objective_error=_compute_objective_error(solution.objective, primal_value, dual_value),
        kkt=residuals,
        kkt_errors=kkt_errors,
        functional_margins=margins,
        slacks=slacks,
        support=support,
        bounded=bounded,
    )


def _compute_objective_error(reported_value: float | None, *recomputed_values: float | None) -> float | None:
    if reported_value is None:
        return None
    valid_values = [value for value in recomputed_values if value is not None and 0 < value < math.inf]
    return min((abs(reported_value - value) / value for value in valid_values), default=math.inf)
