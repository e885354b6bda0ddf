"""What `solve` prints about a solution, or about a claim that the classes are not separable."""

import math

import harness
from harness.cli.common import print_to_stderr
from harness.problems.parameter_grid import LoadedProblem
from harness.problems.preprocessing import format_labels
from harness.spec.arrays import Vector
from harness.verifier.bounds import OptimumBounds
from harness.verifier.infeasibility import verify_witness
from harness.verifier.prediction import count_correct
from harness.verifier.status_rules import SolutionBounds, refute_objective


def print_witness_verdict(problem: harness.Problem, claim: harness.NotSeparable) -> bool:
    """Print what the witness of `claim` proves, and return whether the verifier accepts it."""
    try:
        distance_bound = verify_witness(problem, claim.witness)
    except harness.InvalidSolution as error:
        print_to_stderr(f"error: the solver says that the classes are not separable, with no proof: {error}")
        return False
    print(
        "\nNot separable. The verifier accepts the solver's witness."
        if distance_bound.is_accepted
        else '\nThe claim "not separable" is not proven.'
    )
    bound = f", so any separating model has P ≥ {distance_bound.lower:.3g}" if distance_bound.distance else ""
    print(f"The classes' convex hulls are at most {distance_bound.distance:.3g} apart{bound}.")
    print("There is no model to save; use a finite -C.")
    return distance_bound.is_accepted


def tabulate_certificate(
    loaded: LoadedProblem, solution: harness.Solution, certificate: harness.Certificate, tol: float
) -> list[tuple[str, str]]:
    """Return the (name, value) rows that describe the solution."""
    case, problem = loaded.case, loaded.case.problem
    rows = [("primal objective", f"{certificate.primal:.10g}")]
    if certificate.dual is None:
        rows.append(("duality gap", "unknown: the solver returns no α, and so no lower bound"))
    else:
        gap = "not finite: no accuracy is proven"
        if certificate.gap < math.inf:
            gap = f"{certificate.gap:.2g} (relative, proven)"
        rows += [("dual objective", f"{certificate.dual:.10g}"), ("duality gap", gap)]
    primal, dual, upper, lower = certificate.primal, certificate.dual, certificate.upper, certificate.lower
    bounds = SolutionBounds(primal, upper, certificate.rescaled_upper, lower, dual, solution.objective)
    if refutation := refute_objective(bounds, OptimumBounds(), tol):
        rows.append(("reported objective", f"invalid: {refutation}"))
    rows += [
        ("intercept", f"{certificate.b:.8g}" + (" (chosen by the verifier)" if certificate.intercept_supplied else "")),
        ("margin", f"{certificate.margin:.6g}"),
        ("support vectors", f"{certificate.support.sum():,}, of which {certificate.bounded.sum():,} at C"),
        ("training accuracy", _describe_accuracy(loaded, problem.y * certificate.functional_margins, problem.y)),
    ]
    if case.y_test is not None:
        decision_values = harness.decision_function(problem, solution, case.X_test)
        rows.append(("test accuracy", _describe_accuracy(loaded, decision_values, case.y_test)))
    if errors := certificate.kkt_errors:
        error_text = f"feasibility {errors.feasibility:.1e}, gap {errors.gap:.1e}"
        rows.append(("KKT verdict", f"{certificate.judge_kkt(tol)} at threshold {tol:g} ({error_text})"))
    else:
        rows.append(("KKT verdict", f"{certificate.judge_kkt(tol)}: the solver returns no α"))
    rows.append(("other KKT residuals", "absolute  scaled"))
    residuals = certificate.kkt.items()
    return rows + [(f"  {name.replace('_', ' ')}", f"{r.absolute:<10.1e}{r.scaled:.1e}") for name, r in residuals]


def _describe_accuracy(loaded: LoadedProblem, decision_values: Vector, y: Vector) -> str:
    """Return the classification accuracy, compared with that of the best constant prediction."""
    correct_count, positive_count = count_correct(decision_values, y), int((y > 0).sum())
    constant_count = max(positive_count, len(y) - positive_count)
    labels = loaded.preprocessed.positive if positive_count == constant_count else loaded.preprocessed.negative
    comparison = "against" if correct_count > constant_count else "no better than"
    return (
        f"{correct_count / len(y):.2%} ({correct_count:,} of {len(y):,}), {comparison} a constant's "
        f"{constant_count / len(y):.2%} (always {format_labels(labels)})"
    )
