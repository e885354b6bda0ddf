"""Grading of a tolerance sweep: a wrong solution fails, and a merely unconverged one gets a warning."""

import math

from harness.check.findings import Diagnosis, Finding, Grade
from harness.check.instrumentation import diagnose_error, strip_wrapper_frame
from harness.check.solver_driver import TARGET, SweepResult
from harness.spec.status import KktStatus, Status

# By `Solution.converged`: the relative error above which a solution that no tolerance improves is wrong.
_MAX_ERROR_BY_CONVERGED = {True: 1e-2, None: 0.1, False: math.inf}
_MAX_KKT_ERROR = 0.1  # an accurate model with a KKT error this large fails even if time ran out


def grade_sweep(
    section: str, test: str, sweep: SweepResult, *, allowed_error: float = 0.0, max_error: float = math.inf
) -> Finding:
    """Return the finding for `sweep`. The two limits apply to its accuracy, which is a relative error.

    allowed_error: an error up to this is only a warning. If it is inf, so are `GaveUp` and a timeout.
    max_error: a larger error is a failure even if the solver reports `converged=False`.
    """

    def build_finding(grade: Grade, detail: str, diagnosis: Diagnosis | None = None) -> Finding:
        return Finding(section, test, grade, detail, diagnosis)

    for failure in sweep.failures:
        if failure.status == Status.CRASHED and (diagnosis := diagnose_error(failure.reason)):
            return build_finding(Grade.FAILED, _format_failure(failure.status, failure.reason), diagnosis)
    status, reason = sweep.trials[-1].classify(TARGET)
    if status == Status.CERTIFIED:
        return build_finding(*_grade_certified_sweep(sweep))
    if status in (Status.CRASHED, Status.INVALID, Status.OUT_OF_MEMORY):
        return build_finding(Grade.FAILED, _format_failure(status, reason))
    if status in (Status.UNSUPPORTED, Status.UNVERIFIED):
        return build_finding(Grade.SKIPPED, f"it declined: {reason}" if status == Status.UNSUPPORTED else reason)
    if not sweep.verified_trials:
        return build_finding(Grade.WARNED if allowed_error == math.inf else Grade.FAILED, reason)

    converged = sweep.last_solution.converged if sweep.last_solution else None
    error_limit = max(allowed_error, min(max_error, _MAX_ERROR_BY_CONVERGED[converged]))
    trial = min(reversed(sweep.verified_trials), key=lambda trial: trial.accuracy)
    detail = f"its best accuracy is {trial.accuracy:.1e}" if trial.accuracy < math.inf else trial.classify(TARGET)[1]
    if not sweep.is_conclusive:
        return build_finding(Grade.WARNED, f"{detail} in the time allowed")
    if converged is not None:
        detail += ", yet it reports converged=True" if converged else ", and it reports converged=False"
    return build_finding(Grade.FAILED if sweep.accuracy > error_limit else Grade.WARNED, detail)


def _grade_certified_sweep(sweep: SweepResult) -> tuple[Grade, str]:
    trial = sweep.kkt_trial
    if trial and trial.judge_kkt(TARGET) == KktStatus.FAIL:
        detail = f"its model is accurate, but KKT fails at {TARGET:g}: {trial.explain_kkt_failure(TARGET)}"
        if sweep.is_kkt_timed_out and trial.kkt_error < _MAX_KKT_ERROR:
            return Grade.WARNED, f"{detail}, in the time allowed"
        return Grade.FAILED, detail
    if failures := sweep.failures:
        return Grade.WARNED, f"at a loose tolerance, {_format_failure(failures[0].status, failures[0].reason)}"
    if sweep.accuracy == math.inf:
        return Grade.PASSED, "not separable"
    kkt_summary = "KKT passes" if trial and trial.kkt_errors else "no multipliers for KKT"
    return Grade.PASSED, f"accuracy {sweep.accuracy:.0e}, {kkt_summary}"


def _format_failure(status: Status, reason: str) -> str:
    return f"{status.replace('_', ' ')}: {strip_wrapper_frame(reason)}"
