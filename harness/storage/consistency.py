"""Checks that all stored bounds on each problem's optimum are consistent with one another."""

from harness.storage.reader import Results

_OPTIMUM_RTOL = 1e-9  # the relative precision to which a suite states a closed-form optimum


def collect_best_bounds(results: Results) -> dict[str, tuple[float, float]]:
    """Return the best lower and upper bound of each problem, over its reference bounds and all its results."""
    bounds = {name: (problem.lower, problem.upper) for name, problem in results.problems.items()}
    for result in results.results:
        if result.answer:
            lower, upper = bounds[result.problem]
            bounds[result.problem] = max(lower, result.answer.lower), min(upper, result.answer.upper)
    return bounds


def find_contradictions(results: Results) -> list[str]:
    """Return a message for each problem with contradictory bounds, which means a fault in the verifier or suite."""
    errors = []
    for name, (lower, upper) in collect_best_bounds(results).items():
        optimum = results.problems[name].optimum
        if lower > upper:
            errors.append(f"{name}: the lower bound {lower!r} is above the upper bound {upper!r}")
        elif optimum is not None and not lower * (1 - _OPTIMUM_RTOL) <= optimum <= upper * (1 + _OPTIMUM_RTOL):
            errors.append(
                f"{name}: the suite's optimum {optimum!r} is outside the proven bounds [{lower!r}, {upper!r}]"
            )
    return errors
