"""The rules that assign a status to one solution at one target, given the bounds on the optimum."""

import math
from dataclasses import dataclass

from harness.spec.status import Status
from harness.verifier.bounds import OptimumBounds, compute_relative_gap

# Bounds on the optimum whose relative gap is at most this fraction of the target decide the status of any solution.
DECISIVE_GAP_FRACTION = 0.1


@dataclass(frozen=True)
class SolutionBounds:
    """The objectives and bounds of a solution that determine its status."""

    primal: float
    upper: float
    rescaled_upper: float
    lower: float
    dual: float | None = None
    reported_objective: float | None = None


@dataclass(frozen=True)
class InfeasibilityClaim:
    """The verified result of a claim that the classes are not separable."""

    lower: float = 0.0
    is_accepted: bool = False
    error: str = ""  # why the witness could not be verified


def compute_accuracy(upper: float, lower: float, optimum_bounds: OptimumBounds) -> float:
    """Return the relative gap from `upper` to the better lower bound. It is independent of the other solvers."""
    return compute_relative_gap(upper, max(lower, optimum_bounds.lower))


def refute_objective(bounds: SolutionBounds, optimum_bounds: OptimumBounds, target: float) -> str:
    """Return why the reported objective is false by more than `target`, or "" if it is not.

    A solver may report the optimum, its model's P or its multipliers' D. Each has its rounding error bound.
    """
    reported_value = bounds.reported_objective
    if reported_value is None:
        return ""
    optimum = optimum_bounds.intersect(bounds.lower, bounds.rescaled_upper)
    intervals = [(optimum.lower, optimum.upper)]
    if bounds.upper < math.inf:
        intervals.append((2 * bounds.primal - bounds.upper, bounds.upper))
    if bounds.dual is not None and bounds.dual > 0:
        intervals.append((bounds.lower, 2 * bounds.dual - bounds.lower))
    if any(low * (1 - target) <= reported_value <= high * (1 + target) for low, high in intervals):
        return ""
    is_below = reported_value < optimum.lower
    side, bound = ("below the proven lower", optimum.lower) if is_below else ("above the proven upper", optimum.upper)
    distance = f"{abs(reported_value / bound - 1):.1e} " if bound else ""
    return (
        f"its reported objective {reported_value:.9g} is {distance}{side} bound {bound:.9g}, "
        "and is not the objective of its own solution"
    )


def classify_solution(bounds: SolutionBounds, optimum_bounds: OptimumBounds, target: float) -> tuple[Status, str]:
    if refutation := refute_objective(bounds, optimum_bounds, target):
        return Status.INVALID, refutation
    accuracy = compute_accuracy(bounds.upper, bounds.lower, optimum_bounds)
    if accuracy <= target:
        return Status.CERTIFIED, ""
    if bounds.primal == math.inf:
        reason = "its model has no finite objective (under a hard margin: it does not separate the classes)"
        return Status.INACCURATE, reason
    optimum = optimum_bounds.intersect(bounds.lower, bounds.rescaled_upper)
    min_primal = 2 * bounds.primal - bounds.upper if bounds.upper < math.inf else 0.0  # P minus its error bound
    if optimum.relative_gap <= DECISIVE_GAP_FRACTION * target or min_primal > optimum.upper * (1 + target):
        return Status.INACCURATE, f"its best accuracy is {accuracy:.1e}"
    return Status.UNVERIFIED, f"the optimum is known only to {optimum.relative_gap:.1e}, too loosely to decide"


def classify_claim(claim: InfeasibilityClaim, optimum_bounds: OptimumBounds) -> tuple[Status, str]:
    if optimum_bounds.upper < math.inf:
        return Status.INVALID, f'it claims "not separable", but a model with P ≤ {optimum_bounds.upper:.6g} is known'
    if claim.error:
        return Status.INVALID, f'it claims "not separable", but {claim.error}'
    if claim.is_accepted:
        return Status.CERTIFIED, ""
    return Status.INACCURATE, f'it claims "not separable", but its witness proves only P ≥ {claim.lower:.3g}'
