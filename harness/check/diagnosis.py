"""Diagnosis of the mistake that causes inaccurate solutions to the probe problems.

Most mistakes give the exact solution of a modified problem, so each such problem is solved. A mistake is reported only
if the solver's model is many times closer to that solution than to the correct one. An unconverged model is not.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from harness.check.findings import Diagnosis, Mistake
from harness.check.probe_problems import solve_exactly
from harness.spec.arrays import Vector, to_dense
from harness.spec.kernels import RBF, Kernel, Linear, Polynomial
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.verifier.prediction import decision_function

_MAX_RELATIVE_DISTANCE = 0.15  # from the solution to a mistake's model, over that model's distance from the correct one
_MIN_MISTAKE_EFFECT = 0.01  # a mistake that changes the correct model by less than this fraction is not diagnosed
_TIE_FACTOR = 0.99  # of two mistakes whose distances are within this factor, the first is simpler and is preferred


def diagnose_mistake(solved_probes: Sequence[tuple[Problem, Solution]]) -> Diagnosis | None:
    """Return the single mistake that explains the solutions to several probes of one kernel, or None."""
    has_intercept = all(solution.b is not None for _, solution in solved_probes)
    problems = [problem for problem, _ in solved_probes]

    def evaluate_models(solutions: Iterable[Solution]) -> Vector:
        return np.concatenate([_evaluate_model(*pair, has_intercept) for pair in zip(problems, solutions, strict=True)])

    actual_values = evaluate_models(solution for _, solution in solved_probes)
    correct_values = evaluate_models(map(solve_exactly, problems))
    diagnosis, min_distance = None, _MAX_RELATIVE_DISTANCE
    for simulations in zip(*(_list_simulations(problem, has_intercept) for problem in problems), strict=True):
        mistake_values = evaluate_models(solution for _, solution in simulations)
        effect = np.linalg.norm(mistake_values - correct_values)
        if effect > _MIN_MISTAKE_EFFECT * np.linalg.norm(correct_values):
            distance = np.linalg.norm(actual_values - mistake_values) / min(effect, np.linalg.norm(mistake_values))
            if distance < _TIE_FACTOR * min_distance:
                diagnosis, min_distance = simulations[0][0], float(distance)
    return diagnosis


def detect_sign_mistake(problem: Problem, solution: Solution) -> Diagnosis | None:
    """Detect α returned as `coef`, or α∘y as `alpha`. This works even if the model is a correct `w`."""
    if (alpha := solution.alpha) is not None and alpha.any():
        l1_norm = np.abs(alpha).sum()
        if abs(alpha @ problem.y) > 0.99 * l1_norm and abs(alpha.sum()) < 0.5 * l1_norm:
            advice = "`alpha` must not be negative. Return these values as `coef`, or their absolute values as `alpha`."
            return Diagnosis(Mistake.SIGNED_ALPHA, advice)
    elif (coef := solution.coef) is not None and coef.any():
        l1_norm = np.abs(coef).sum()
        if coef.sum() > 0.99 * l1_norm and abs(coef @ problem.y) < 0.05 * l1_norm:
            return Diagnosis(Mistake.UNSIGNED_COEF, "`coef` is alpha * y. Return these values as `alpha`.")
    return None


def _evaluate_model(problem: Problem, solution: Solution, has_intercept: bool) -> Vector:
    """Return f on the training rows. If `has_intercept` is false, subtract its mean, which removes b."""
    values = decision_function(problem, solution, problem.X)
    return values if has_intercept else values - values.mean()


@lru_cache(maxsize=12)
def _list_simulations(problem: Problem, has_intercept: bool) -> list[tuple[Diagnosis, Solution]]:
    return list(_simulate_mistakes(problem, has_intercept))


def _simulate_mistakes(problem: Problem, has_intercept: bool) -> Iterator[tuple[Diagnosis, Solution]]:
    """Yield each mistake with the solution that a solver with that mistake would return."""
    optimum, C, n = solve_exactly(problem), problem.C, len(problem.y)
    assert optimum.alpha is not None and optimum.b is not None
    convention = "The model is f(x) = w.x + b, positive where y = +1"
    if has_intercept:
        yield Diagnosis(Mistake.INTERCEPT_SIGN, f"{convention}; LIBSVM's rho is -b."), replace(optimum, b=-optimum.b)
        yield (
            Diagnosis(Mistake.INTERCEPT_MISSING, "Return b, or leave it out for the verifier."),
            replace(optimum, b=0.0),
        )
    for b in (-optimum.b, optimum.b):
        yield Diagnosis(Mistake.MODEL_SIGN, f"{convention}."), Solution(coef=-optimum.alpha * problem.y, b=b)

    advice = "b is free: keep it out of the norm, which in the dual means keeping sum(alpha * y) = 0."
    yield Diagnosis(Mistake.INTERCEPT_PENALISED, advice), solve_exactly(problem, intercept_weight=1.0)
    advice = f"The model has no intercept. {advice}"
    yield Diagnosis(Mistake.INTERCEPT_MISSING, advice), solve_exactly(problem, intercept_weight=0.0)

    squared_hinge = Diagnosis(Mistake.SQUARED_HINGE, "The loss is C * sum(max(0, 1 - y f(x))), with no square.")
    yield squared_hinge, solve_exactly(problem, is_squared=True)
    yield squared_hinge, solve_exactly(replace(problem, C=C / 2), is_squared=True)
    yield squared_hinge, solve_exactly(problem, is_squared=True, intercept_weight=1.0)

    for mistake, wrong_C, formula in (
        (Mistake.C_IGNORED, 1.0, "1"),
        (Mistake.C_SCALED_BY_N, C / n, "C/n"),
        (Mistake.C_SCALED_BY_N, C * n, "C*n"),
        (Mistake.C_CONVENTION, C / 2, "C/2"),
        (Mistake.C_CONVENTION, 2 * C, "2C"),
        (Mistake.C_CONVENTION, 1 / C, "1/C"),
    ):
        advice = f"It solves the problem as if C were {formula}. The objective is |w|^2/2 + C * sum(hinge losses)."
        yield Diagnosis(mistake, advice), solve_exactly(replace(problem, C=wrong_C))

    for mistake, kernel, formula in _iter_wrong_kernels(problem):
        advice = f"It solves the problem as if {formula}. `problem.kernel(A, B)` gives the correct values."
        yield Diagnosis(mistake, advice), solve_exactly(replace(problem, kernel=kernel))


def _iter_wrong_kernels(problem: Problem) -> Iterator[tuple[Mistake, Kernel, str]]:
    """Yield each kernel that a solver might use by mistake, with a description of the difference."""
    kernel = problem.kernel
    if isinstance(kernel, Linear):
        return
    gamma, p = kernel.gamma, problem.X.shape[1]
    gammas = {"1": 1.0, "1/p": 1 / p, "1/(p var X)": 1 / (p * float(to_dense(problem.X).var()))}
    gammas |= {"1/gamma": 1 / gamma, "gamma/p": gamma / p}
    if isinstance(kernel, RBF):
        gammas |= {"gamma/2": gamma / 2, "2 gamma": 2 * gamma, "gamma^2": gamma**2, "sqrt(gamma)": math.sqrt(gamma)}
        gammas |= {"1/(2 gamma^2)": 0.5 / gamma**2, "1/gamma^2": 1 / gamma**2, "1/(2 gamma)": 0.5 / gamma}
    for formula, value in gammas.items():
        yield Mistake.GAMMA_CONVENTION, replace(kernel, gamma=value), f"gamma were {formula}"
    yield Mistake.KERNEL, Linear(), "the kernel were linear"
    if isinstance(kernel, Polynomial):
        yield Mistake.KERNEL, replace(kernel, degree=3), "the degree were 3"
        yield Mistake.KERNEL, replace(kernel, gamma=1.0, coef0=1.0), "gamma and coef0 were 1"
        for value in (0.0, 1.0):
            yield Mistake.KERNEL, replace(kernel, coef0=value), f"coef0 were {value:g}"
