"""Verifies solutions. Runs in the verifier worker, which loads no plugin and has a timeout and a memory limit."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from harness.process.shared_data import SharedData
from harness.runner.outcome import Witness
from harness.runner.plot_data import build_plot_data
from harness.spec.errors import InvalidSolution
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.storage.schema import PlotData, Residual, SolutionRecord
from harness.verifier.certificate import certify
from harness.verifier.infeasibility import verify_witness
from harness.verifier.kkt import KktErrors
from harness.verifier.prediction import count_correct, decision_function
from harness.verifier.status_rules import InfeasibilityClaim, SolutionBounds


@dataclass(frozen=True)
class Verification:
    proof: SolutionBounds | InfeasibilityClaim
    record: SolutionRecord  # without the accuracies, which depend on the bounds on the optimum
    kkt_errors: KktErrors | None = None


class VerifierService:
    def __init__(self) -> None:
        self._load_problem = lru_cache(maxsize=1)(SharedData.load)

    def verify(self, shared_problem: SharedData, solution: Solution | Witness) -> Verification:
        problem = self._load_problem(shared_problem)
        if isinstance(solution, Witness):
            claim = _verify_infeasibility(problem, solution)
            return Verification(claim, SolutionRecord(lower=claim.lower, not_separable=claim.is_accepted))
        certificate = certify(problem, solution)
        primal, dual, upper, lower = certificate.primal, certificate.dual, certificate.upper, certificate.lower
        record = SolutionRecord(
            primal=primal,
            dual=dual,
            upper=upper,
            lower=lower,
            repair=certificate.repair,
            reported_objective=solution.objective,
            objective_error=certificate.objective_error,
            kkt={name: Residual(absolute=r.absolute, scaled=r.scaled) for name, r in certificate.kkt.items()},
            margin=certificate.margin,
            support=int(certificate.support.sum()),
            bounded=int(certificate.bounded.sum()),
            train_accuracy=count_correct(problem.y * certificate.functional_margins, problem.y) / len(problem.y),
            intercept_supplied=certificate.intercept_supplied,
            claimed_converged=solution.converged,
            iterations=solution.iterations,
        )
        bounds = SolutionBounds(primal, upper, certificate.rescaled_upper, lower, dual, solution.objective)
        return Verification(bounds, record, certificate.kkt_errors)

    def compute_test_accuracy(self, shared_problem: SharedData, test_set: SharedData, solution: Solution) -> float:
        X, y = test_set.load()
        with np.errstate(all="ignore"):
            return count_correct(decision_function(self._load_problem(shared_problem), solution, X), y) / len(y)

    def build_plot_data(self, shared_problem: SharedData, solution: Solution | None) -> PlotData:
        return build_plot_data(self._load_problem(shared_problem), solution)


def _verify_infeasibility(problem: Problem, witness: Witness) -> InfeasibilityClaim:
    if not problem.hard_margin:
        return InfeasibilityClaim(error="a soft margin always has a solution")
    if witness.weights is None:
        return InfeasibilityClaim(error="it gives no witness")
    try:
        separation = verify_witness(problem, witness.weights)
    except InvalidSolution as error:
        return InfeasibilityClaim(error=str(error))
    return InfeasibilityClaim(separation.lower, separation.is_accepted)
