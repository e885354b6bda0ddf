"""Bounds a problem's optimum before any timing, using reference solvers that are verified like any other solver."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from harness.runner.evaluator import Evaluator
from harness.runner.outcome import Failure
from harness.runner.solver_client import SolverClient
from harness.spec.solution import Solution
from harness.verifier.bounds import OptimumBounds, compute_relative_gap
from harness.verifier.status_rules import InfeasibilityClaim


@dataclass
class ReferenceBounds:
    bounds: OptimumBounds
    solver_labels: list[str]  # of the solvers that tightened the bounds
    model: Solution | None = None  # the solution with the lowest objective


def tighten_bounds(
    evaluator: Evaluator, clients: Sequence[SolverClient], initial: ReferenceBounds, max_gap: float, timeout: float
) -> ReferenceBounds:
    """Call each of `clients`, for up to `timeout` seconds, until the bounds' relative gap is at most `max_gap`."""
    result = ReferenceBounds(initial.bounds, list(initial.solver_labels))
    for client in clients:
        remaining_seconds = timeout
        for tol in (max_gap / 2, max_gap / 200):
            if result.bounds.not_separable or result.bounds.relative_gap <= max_gap:
                return result
            start_time, should_retry = time.monotonic(), False
            for trial in evaluator.run_trials(client, tol, timeout=remaining_seconds, seed=0):
                if isinstance(trial.verification, Failure):
                    continue
                proof, record, old_bounds = trial.verification.proof, trial.verification.record, result.bounds
                if isinstance(proof, InfeasibilityClaim):
                    result.bounds = old_bounds.intersect(proof.lower, old_bounds.upper, not_separable=proof.is_accepted)
                else:
                    result.bounds = old_bounds.intersect(proof.lower, proof.rescaled_upper)
                    if result.bounds.upper < old_bounds.upper and isinstance(trial.outcome.answer, Solution):
                        result.model = trial.outcome.answer
                    # If P and D agree, only rounding error separates the bounds, and a tighter `tol` cannot help.
                    duality_gap = compute_relative_gap(proof.primal, record.dual or 0.0)
                    should_retry = record.claimed_converged is not False and duality_gap > max_gap
                if result.bounds != old_bounds and client.solver.label not in result.solver_labels:
                    result.solver_labels.append(client.solver.label)
            remaining_seconds -= time.monotonic() - start_time
            if not should_retry or remaining_seconds <= 0:
                break
    return result
