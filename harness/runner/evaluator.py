"""Calls solvers on one problem, has their solutions verified, and compares those with the bounds on the optimum."""

import math
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.process.shared_data import SharedData, share_data
from harness.process.supervisor import WorkerError
from harness.runner.outcome import Failure, Outcome, Witness
from harness.runner.permutation import Permutation
from harness.runner.solver_client import SolverClient
from harness.runner.verifier_client import VerifierClient
from harness.runner.verifier_service import Verification
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.spec.status import KktStatus, Status
from harness.storage.digest import compute_digest
from harness.storage.schema import PlotData, SolutionRecord
from harness.verifier import kkt
from harness.verifier.bounds import OptimumBounds
from harness.verifier.status_rules import InfeasibilityClaim, classify_claim, classify_solution, compute_accuracy


@dataclass(frozen=True, eq=False)
class Trial:
    """One outcome of a solver, with its verification."""

    tol: float | None  # None for a generator
    outcome: Outcome
    verification: Verification | Failure
    optimum_bounds: OptimumBounds
    solution_digest: str = ""  # equal for equal solutions; "" for a failure

    @property
    def accuracy(self) -> float:
        if isinstance(self.verification, Failure) or isinstance(self.verification.proof, InfeasibilityClaim):
            return math.inf
        return compute_accuracy(self.verification.proof.upper, self.verification.proof.lower, self.optimum_bounds)

    @property
    def is_final(self) -> bool:
        return isinstance(self.verification, Failure) and self.verification.is_final

    def classify(self, target: float) -> tuple[Status, str]:
        if isinstance(self.verification, Failure):
            return self.verification.status, self.verification.reason
        if isinstance(self.verification.proof, InfeasibilityClaim):
            return classify_claim(self.verification.proof, self.optimum_bounds)
        return classify_solution(self.verification.proof, self.optimum_bounds, target)

    def meets_target(self, target: float) -> bool:
        return self.classify(target)[0] == Status.CERTIFIED

    @property
    def kkt_errors(self) -> kkt.KktErrors | None:
        """None if the solver returned no multipliers, and infinite if they are malformed."""
        if isinstance(self.verification, Failure):
            return None
        return kkt.KktErrors(*[math.inf] * 4) if self.outcome.alpha_error else self.verification.kkt_errors

    @property
    def kkt_error(self) -> float:
        """The smallest target at which the KKT verdict is "pass"."""
        return self.kkt_errors.maximum if self.kkt_errors else math.inf

    def judge_kkt(self, target: float) -> KktStatus:
        return kkt.classify_kkt_errors(self.kkt_errors, target)

    def explain_kkt_failure(self, target: float) -> str:
        errors = self.kkt_errors
        assert errors is not None
        if self.outcome.alpha_error:
            return self.outcome.alpha_error
        if errors.feasibility > target:
            return f"α is infeasible: its projection onto the constraints changes it by {errors.feasibility:.1e}"
        if errors.gap == math.inf:
            return "the model and α have no finite relative duality gap"
        return f"the duality gap between the model and α is {errors.gap:.1e}"


class Evaluator:
    def __init__(
        self, verifier: VerifierClient, problem: Problem, shared_problem: SharedData, test_set: SharedData | None
    ) -> None:
        self.problem, self.optimum_bounds = problem, OptimumBounds()
        self._verifier, self._shared_problem, self._test_set = verifier, shared_problem, test_set
        # Cached by solution digest, since a deterministic solver returns the same solution for every sample.
        self._verifications: dict[str, Verification | Failure] = {}
        self._test_accuracies: dict[str, float | None] = {}

    def run_trials(self, client: SolverClient, tol: float, **call_options: Any) -> Iterator[Trial]:
        """Yield the outcomes of `call_solver`, verified. A generator's timer is paused during each verification."""
        trial_tol = None if client.solver.is_generator else tol
        for outcome in self.call_solver(client, tol, **call_options):
            if isinstance(outcome.answer, Failure):
                yield Trial(trial_tol, outcome, outcome.answer, self.optimum_bounds)
            else:
                digest = compute_digest(pickle.dumps(outcome.answer))
                if digest not in self._verifications:
                    self._verifications[digest] = self._verify_solution(outcome.answer)
                yield Trial(trial_tol, outcome, self._verifications[digest], self.optimum_bounds, digest)

    def call_solver(
        self, client: SolverClient, tol: float, permutation: Permutation | None = None, **call_options: Any
    ) -> Iterator[Outcome]:
        """Yield the unverified outcomes of one call. `call_options` are passed to `SolverClient.run`.

        With `permutation`, the solver gets the permuted problem, and its solutions are mapped back.
        """
        if permutation is None:
            yield from client.run(self.problem, self._shared_problem, tol, **call_options)
            return
        with share_data(permutation.permute_problem(self.problem), Path(self._shared_problem.path).parent) as data:
            for outcome in client.run(self.problem, data, tol, **call_options):
                yield replace(outcome, answer=permutation.restore_solution(outcome.answer))

    def build_solution_record(self, trial: Trial) -> SolutionRecord | None:
        if isinstance(trial.verification, Failure):
            return None
        proof, record, digest = trial.verification.proof, trial.verification.record, trial.solution_digest
        if isinstance(proof, InfeasibilityClaim):  # a refuted claim is not accepted, however accurate its witness
            return record.model_copy(update={"not_separable": trial.meets_target(0.0)})
        if self._test_set and digest not in self._test_accuracies:
            test_accuracy = self._try_request("compute_test_accuracy", self._test_set, trial.outcome.answer)
            self._test_accuracies[digest] = test_accuracy
        accuracies = {
            "accuracy": trial.accuracy,
            "rescaled_accuracy": compute_accuracy(proof.rescaled_upper, proof.lower, self.optimum_bounds),
            "test_accuracy": self._test_accuracies.get(digest),
        }
        return record.model_copy(update=accuracies)

    def build_plot_data(self, solution: Solution | None) -> PlotData | None:
        return self._try_request("build_plot_data", solution) if self.problem.X.shape[1] == 2 else None

    def _verify_solution(self, solution: Solution | Witness) -> Verification | Failure:
        try:
            return self._verifier.request("verify", self._shared_problem, solution)
        except WorkerError as error:
            return Failure(Status.UNVERIFIED, f"the verifier did not finish: {error}")

    def _try_request(self, method: str, *arguments: Any) -> Any:
        try:
            return self._verifier.request(method, self._shared_problem, *arguments)
        except WorkerError:
            return None
