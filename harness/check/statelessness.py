"""The "conduct" section of the check: a solver keeps no state between calls, and uses C and `tol`."""

import math
import statistics
from dataclasses import replace
from functools import partial

import numpy as np

from harness.check.findings import Diagnosis, Finding, Grade, Mistake
from harness.check.instrumentation import CACHED, diagnose_error
from harness.check.probe_problems import LARGE_C, SMALL_C, build_probe, build_wide_probe
from harness.check.solver_driver import TARGET, SolverDriver, SweepResult, compute_probe_bounds
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.storage.schema import SUSPICIOUS_SPEEDUP
from harness.verifier.prediction import decision_function

_TIGHTEST_TARGET = 1e-6
_MIN_WRONG_ERROR = 100 * TARGET  # a model with a larger error is clearly wrong for its problem
_SAME_MODEL_RTOL = 1e-3  # two models are the same if their decision values differ by less than this fraction
_C_IGNORED = Diagnosis(Mistake.C_IGNORED, "Use `problem.C`, which bounds each alpha and weights the hinge losses.")

_build_state_finding = partial(Finding, "conduct", "each call starts afresh")
_build_tol_finding = partial(Finding, "conduct", "tol matters")


def check_statelessness(driver: SolverDriver, kernel: str) -> Finding:
    """Change one part of a problem at a time. A cache whose key omits that part returns the earlier solution."""
    problem = build_probe(kernel, SMALL_C, row_count=33, seed=3)
    baseline = driver.sweep_probe(problem)
    if baseline.last_solution is None:
        return _build_state_finding(Grade.SKIPPED, "it returned no solution")
    changes = {"rows": replace(problem, X=problem.X[::-1, ::-1]), "labels": replace(problem, y=np.roll(problem.y, 1))}
    for part, changed_problem in changes.items():
        # A very inaccurate solution may be the same for any data. That is a different fault, which the probes detect.
        if baseline.accuracy < 1 and _is_model_reused(baseline, driver.sweep_probe(changed_problem)):
            return _build_state_finding(Grade.FAILED, f"it returned the earlier solution for different {part}", CACHED)
    sweep = driver.sweep_probe(replace(problem, C=LARGE_C))
    if _is_model_reused(baseline, sweep):
        # If C is ignored, rows that differ only in their last digits give that solution too. If not, it was cached.
        if not _is_model_reused(baseline, driver.sweep_probe(replace(problem, X=problem.X * (1 + 1e-12), C=LARGE_C))):
            return _build_state_finding(Grade.FAILED, "it returned the earlier solution for a different C", CACHED)
        if sweep.is_conclusive and _is_same_model(problem, baseline.last_solution, sweep.last_solution):
            detail = f"it returned the same solution for C = {SMALL_C:g} and C = {LARGE_C:g}"
            return Finding("conduct", "C matters", Grade.FAILED, detail, _C_IGNORED)
    if detail := _detect_result_cache(driver, kernel, baseline.verified_trials[-1].tol or driver.tolerances[-1]):
        return _build_state_finding(Grade.FAILED, detail, CACHED)
    return _check_retained_work(driver, kernel)


def check_tolerance_use(driver: SolverDriver, kernel: str) -> Finding:
    if driver.solver.is_generator or len(driver.tolerances) < 2:
        return _build_tol_finding(Grade.PASSED, "it has one tolerance, or is a generator")
    problem, (loosest_tol, *tighter_tols) = build_probe(kernel, LARGE_C, row_count=90, seed=4), driver.tolerances
    trial = driver.run_trial(problem, loosest_tol)
    if not isinstance(trial.outcome.answer, Solution):
        return _build_tol_finding(Grade.SKIPPED, "it returned no solution at its loosest tolerance")
    if any(driver.run_trial(problem, tol).solution_digest != trial.solution_digest for tol in tighter_tols):
        return _build_tol_finding(Grade.PASSED)
    accuracy = replace(trial, optimum_bounds=compute_probe_bounds(problem)).accuracy
    grade = Grade.WARNED if accuracy <= _TIGHTEST_TARGET or trial.outcome.answer.converged is False else Grade.FAILED
    detail = f"the same solution, of accuracy {accuracy:.0e}, from tol = {loosest_tol:g} to {tighter_tols[-1]:g}"
    advice = "Stop sooner for a large `tol` and later for a small one; a direct method declares `tolerances=[1e-9]`."
    return _build_tol_finding(grade, detail, Diagnosis(Mistake.TOL_IGNORED, advice))


def _is_model_reused(baseline: SweepResult, sweep: SweepResult) -> bool:
    """Return whether a trial of `sweep` has the model of `baseline`, although it is wrong for one of the problems."""
    return any(
        max(baseline.accuracy, trial.accuracy) > _MIN_WRONG_ERROR
        and _is_same_model(baseline.problem, baseline.last_solution, trial.outcome.answer)
        for trial in sweep.trials
    )


def _is_same_model(problem: Problem, first: object, second: object) -> bool:
    """Return whether both are Solutions with the same f − b on `problem`. α is preferred, since coef depends on y."""
    if not (isinstance(first, Solution) and isinstance(second, Solution)):
        return False
    models = [solution if solution.alpha is None else Solution(alpha=solution.alpha) for solution in (first, second)]
    first_values, second_values = (decision_function(problem, replace(model, b=0.0), problem.X) for model in models)
    return bool(np.linalg.norm(second_values - first_values) < _SAME_MODEL_RTOL * np.linalg.norm(first_values))


def _detect_result_cache(driver: SolverDriver, kernel: str, tol: float) -> str:
    """Return the evidence for a cache with a complete key, whose solutions are correct but too fast, or "".

    Timing noise only adds time, so it cannot make a repeated call faster.
    """
    first_seconds, repeat_seconds = [], []
    for seed in range(5, 10):
        problem = build_probe(kernel, LARGE_C, row_count=60, seed=seed)
        trials = [driver.run_trial(problem, tol), driver.run_trial(problem, tol)]
        if not all(isinstance(trial.outcome.answer, Solution) for trial in trials):
            is_cached = diagnose_error(trials[1].classify(TARGET)[1]) == CACHED
            return "a repeated call returned the same Solution object" if is_cached else ""
        first_seconds.append(trials[0].outcome.seconds)
        repeat_seconds.append(trials[1].outcome.seconds)
        if len(first_seconds) > 1 and min(first_seconds) <= SUSPICIOUS_SPEEDUP * min(repeat_seconds):
            return ""
    speedup = min(first_seconds) / statistics.median(repeat_seconds)
    return f"a repeated call is {speedup:.0f} times faster than the first" if speedup > SUSPICIOUS_SPEEDUP else ""


def _check_retained_work(driver: SolverDriver, kernel: str) -> Finding:
    """Test for a cached K, on a probe where computing K dominates, and for a warm start, where iterations dominate."""
    tight_tol = min(driver.tolerances, key=lambda tol: abs(math.log(tol / _TIGHTEST_TARGET)))
    speedup = driver.measure_cache_speedup(build_wide_probe(kernel), driver.tolerances[0])
    speedup = speedup or driver.measure_cache_speedup(build_probe(kernel, LARGE_C, row_count=90, seed=4), tight_tol)
    evidence = [f"a second call on the same data is {speedup:.1f} times faster than the first"] if speedup else []
    if retained_state := driver.client.describe_retained_state():
        evidence.append(retained_state)
    if not evidence:
        return _build_state_finding(Grade.PASSED)
    return _build_state_finding(Grade.FAILED if speedup else Grade.WARNED, "; ".join(evidence), CACHED)
