"""Runs tolerance sweeps and single calls of one solver on small problems, in a supervised worker."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from harness.check.instrumentation import instrument_solver
from harness.check.probe_problems import solve_exactly
from harness.process.shared_data import share_data
from harness.process.supervisor import Supervisor
from harness.registry.solvers import Solver, list_reference_solvers
from harness.runner.cache_detection import measure_cache_speedup
from harness.runner.evaluator import Evaluator, Trial
from harness.runner.outcome import Failure
from harness.runner.permutation import Permutation
from harness.runner.reference_bounds import ReferenceBounds, tighten_bounds
from harness.runner.solver_bundle import bundle_solver
from harness.runner.solver_client import SolverClient
from harness.runner.tolerance_sweep import DEFAULT_TOLERANCES
from harness.runner.verifier_client import VerifierClient
from harness.runner.verifier_service import VerifierService
from harness.spec.case import Case
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.spec.status import KktStatus, Status
from harness.verifier.bounds import OptimumBounds
from harness.verifier.certificate import certify
from harness.verifier.status_rules import DECISIVE_GAP_FRACTION

TARGET = 1e-4
_MEMORY_LIMIT_BYTES = 4_000_000_000
_REFERENCE_TIMEOUT_SECONDS = 10.0
_PROBE_TIME_FRACTION, _CASE_TIME_FRACTION = 0.3, 0.1  # the time budget of a sweep, as a fraction of the timeout
_MAX_CONSECUTIVE_FAILURES = 4
_MAX_TIME_GROWTH = 100.0  # from one tolerance to the next, in the estimate of a call's time


@dataclass(frozen=True)
class SweepResult:
    """A solver's trials on one problem, from the loosest tolerance to the tightest."""

    problem: Problem
    trials: list[Trial]
    is_timed_out: bool  # time ran out, so a tighter tolerance might have been more accurate
    kkt_trial: Trial | None = None  # if a trial is certified: the trial that determines the KKT verdict
    is_kkt_timed_out: bool = False  # time ran out in the search for multipliers that pass

    @property
    def verified_trials(self) -> list[Trial]:
        return [trial for trial in self.trials if not isinstance(trial.verification, Failure)]

    @property
    def failures(self) -> list[Failure]:
        return [trial.verification for trial in self.trials if isinstance(trial.verification, Failure)]

    @property
    def accuracy(self) -> float:
        return min(trial.accuracy for trial in self.trials)

    @property
    def last_solution(self) -> Solution | None:
        """The most converged solution, which for a faulty solver need not be the most accurate."""
        return next((t.outcome.answer for t in reversed(self.trials) if isinstance(t.outcome.answer, Solution)), None)

    @property
    def is_conclusive(self) -> bool:
        """Whether more time would not help: the sweep completed, or its second half gained at most 10% in accuracy."""
        first_half = [trial.accuracy for trial in self.verified_trials[: len(self.verified_trials) // 2]]
        return not self.is_timed_out or (len(first_half) > 1 and self.accuracy >= 0.9 * min(first_half))


class _InProcessVerifier(VerifierClient):
    """Verifies in this process, since the check's problems are too small to need a worker."""

    def __init__(self) -> None:
        self._service = VerifierService()

    def request(self, method: str, *arguments: Any) -> Any:
        return getattr(self._service, method)(*arguments)


class SolverDriver:
    def __init__(self, supervisor: Supervisor, solver: Solver, timeout: float) -> None:
        self.solver, self._supervisor, self._timeout = solver, supervisor, timeout
        self.tolerances = sorted(solver.tolerances or DEFAULT_TOLERANCES[::2], reverse=True)
        self.client = self._create_client(instrument_solver(solver))

    def sweep_probe(self, problem: Problem, *, equivalent_problem: Problem | None = None) -> SweepResult:
        """Run a tolerance sweep on a probe. If given, `equivalent_problem` supplies the bounds on the optimum."""
        with self._open_evaluator(problem) as evaluator:
            evaluator.optimum_bounds = compute_probe_bounds(equivalent_problem or problem)
            return self._run_sweep(evaluator, _PROBE_TIME_FRACTION * self._timeout)

    def sweep_case(self, case: Case) -> SweepResult:
        """Run a tolerance sweep on a suite's case. If `case.optimum` is None, the reference solvers bound it."""
        with self._open_evaluator(case.problem) as evaluator:
            if case.optimum is not None:
                evaluator.optimum_bounds = OptimumBounds(case.optimum * (1 - 1e-12), case.optimum * (1 + 1e-12))
            else:
                clients = [c for c in self._reference_clients if not c.solver.describe_undeclared(case.problem)]
                initial_bounds, target_gap = ReferenceBounds(OptimumBounds(), []), DECISIVE_GAP_FRACTION * TARGET
                reference = tighten_bounds(evaluator, clients, initial_bounds, target_gap, _REFERENCE_TIMEOUT_SECONDS)
                evaluator.optimum_bounds = reference.bounds
            return self._run_sweep(evaluator, _CASE_TIME_FRACTION * self._timeout)

    def run_trial(self, problem: Problem, tol: float) -> Trial:
        """Return one call's trial, or a generator's first, verified against the solution's own bounds only."""
        with self._open_evaluator(problem) as evaluator:
            return next(evaluator.run_trials(self.client, tol, timeout=self._timeout, seed=0))

    def measure_cache_speedup(self, problem: Problem, tol: float) -> float | None:
        """Return how many times faster a second call on new data is than the first, or None if it is not faster."""
        with self._open_evaluator(problem) as evaluator:

            def time_call(permutation: Permutation) -> float | None:
                outcome = next(evaluator.call_solver(self.client, tol, permutation, timeout=self._timeout))
                return None if isinstance(outcome.answer, Failure) else outcome.seconds

            return measure_cache_speedup(time_call, len(problem.y))

    def _run_sweep(self, evaluator: Evaluator, budget_seconds: float) -> SweepResult:
        """Tighten `tol` until a solution meets TARGET, or the next call is likely to exceed `budget_seconds`."""
        trials: list[Trial] = []
        start_time, is_timed_out, certified_count = None, False, None
        for trial in self._iter_trials(evaluator):
            trials.append(trial)
            start_time = start_time or time.monotonic() - trial.outcome.seconds  # excludes the worker's start-up
            if trial.meets_target(TARGET):
                certified_count = certified_count or len(trials)
                if trial.judge_kkt(TARGET) != KktStatus.FAIL:
                    break
                # Multipliers often need a tighter tolerance than the model, so their search gets a whole timeout.
                budget_seconds = self._timeout
            is_over_budget = time.monotonic() - start_time + _estimate_next_seconds(trials) > budget_seconds
            is_timed_out = trial.classify(TARGET)[0] == Status.TIMEOUT or (is_over_budget and not trial.is_final)
            if trial.is_final or is_timed_out:
                break
        if certified_count is None:
            return SweepResult(evaluator.problem, trials, is_timed_out)
        kkt_trial = min(trials[certified_count - 1 :], key=lambda trial: trial.kkt_error)
        is_kkt_timed_out = is_timed_out and trials[-1].tol != self.tolerances[-1]
        return SweepResult(evaluator.problem, trials[:certified_count], False, kkt_trial, is_kkt_timed_out)

    def _iter_trials(self, evaluator: Evaluator) -> Iterator[Trial]:
        failure_count = 0
        for tol in self.tolerances[-1:] if self.solver.is_generator else self.tolerances:
            for trial in evaluator.run_trials(self.client, tol, timeout=self._timeout, seed=0):
                yield trial
                failure_count = failure_count + 1 if isinstance(trial.verification, Failure) else 0
            if failure_count == _MAX_CONSECUTIVE_FAILURES:
                return

    @contextmanager
    def _open_evaluator(self, problem: Problem) -> Iterator[Evaluator]:
        with share_data(replace(problem, name=None), self._supervisor.temporary_directory) as shared_problem:
            yield Evaluator(_InProcessVerifier(), problem, shared_problem, None)

    def _create_client(self, solver: Solver) -> SolverClient:
        return SolverClient(self._supervisor, bundle_solver(solver), threads=1, memory_limit=_MEMORY_LIMIT_BYTES)

    @cached_property
    def _reference_clients(self) -> list[SolverClient]:
        return [self._create_client(s) for s in list_reference_solvers() if not s.describe_missing_dependencies()]


def compute_probe_bounds(probe: Problem) -> OptimumBounds:
    certificate = certify(probe, solve_exactly(probe))
    return OptimumBounds(certificate.lower, certificate.rescaled_upper)


def _estimate_next_seconds(trials: list[Trial]) -> float:
    """Return the expected time at the next tolerance, assuming that it grows by the same factor as the last."""
    if trials[-1].tol is None or len(trials) < 2:
        return 0.0
    previous_seconds, last_seconds = (trial.outcome.seconds for trial in trials[-2:])
    growth = last_seconds / previous_seconds if previous_seconds else math.inf
    return last_seconds * min(max(growth, 1.0), _MAX_TIME_GROWTH)
