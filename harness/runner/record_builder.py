"""Converts measurements to the entries that are stored."""

import dataclasses
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.runner.evaluator import Evaluator
from harness.runner.plan import Plan, PlannedResult
from harness.runner.reference_bounds import ReferenceBounds
from harness.runner.target_measurement import TargetMeasurement
from harness.runner.tolerance_sweep import ToleranceSweep
from harness.runner.verifier_service import Verification
from harness.spec.case import Case
from harness.spec.status import KktStatus, Status
from harness.storage.redaction import redact_identifiers, redact_paths
from harness.storage.schema import SUSPICIOUS_SPEEDUP, KktVerdict, PlotData, ProblemEntry, ResultEntry, SweepPoint
from harness.storage.timing import Sample, summarise_samples

_SCHEDULER_JITTER_SECONDS = 0.02  # the delay that the scheduler can add to any call
_MAX_CURVE_POINTS = 40


def build_problem_entry(
    name: str, problem_id: str, case: Case, reference: ReferenceBounds, max_gap: float, picture: PlotData | None
) -> ProblemEntry:
    problem = case.problem
    return ProblemEntry(
        id=problem_id,
        name=name,
        suite=redact_paths(case.suite),
        series=redact_paths(case.series),
        credit=redact_paths(case.credit),
        rows=problem.X.shape[0],
        features=problem.X.shape[1],
        nonzeros=int(np.count_nonzero(problem.X.data if problem.sparse else problem.X)),
        positives=int((problem.y > 0).sum()),
        sparse=problem.sparse,
        test_rows=0 if case.X_test is None else case.X_test.shape[0],
        kernel=problem.kernel.name,  # type: ignore[arg-type]
        parameters=dataclasses.asdict(problem.kernel),
        C=problem.C,
        lower=reference.bounds.lower,
        upper=reference.bounds.upper,
        goal=max_gap,
        references=[redact_paths(label) for label in reference.solver_labels],
        not_separable=reference.bounds.not_separable,
        optimum=case.optimum,
        picture=picture,
    )


@dataclass(frozen=True)
class RecordBuilder:
    """Builds the result entries of one problem."""

    plan: Plan
    evaluator: Evaluator
    problem: ProblemEntry
    run_id: str
    node_name: str

    def build_undeclared_result(self, planned_result: PlannedResult, reason: str) -> ResultEntry:
        return self._build_entry(planned_result, Status.UNSUPPORTED, declared=False, reason=redact_identifiers(reason))

    def build_result(
        self,
        planned_result: PlannedResult,
        measurement: TargetMeasurement,
        sweep: ToleranceSweep,
        samples: list[Sample],
    ) -> ResultEntry:
        """Return the entry for `measurement`. `samples` is the subset of its samples that counts toward its time."""
        solver, trial = sweep.client.solver, measurement.sweep_trial or measurement.trial
        fields: dict[str, Any] = {
            "cold_start": sweep.client.cold_start,
            "answer": self.evaluator.build_solution_record(measurement.trial) if measurement.trial else None,
            "curve": _downsample_curve(sweep.curve),
            "tuned_options": sweep.options,
        }
        # The worker's peak memory does not include that of an external program.
        if trial and trial.outcome.peak_memory and trial.outcome.baseline_memory and not solver.programs:
            fields["peak_memory"] = max(0, trial.outcome.peak_memory - trial.outcome.baseline_memory)
        if failure := measurement.failure:
            fields |= {"reason": redact_identifiers(failure.reason), "kkt": _build_kkt_verdict(measurement, sweep)}
            return self._build_entry(planned_result, failure.status, **fields)
        if measurement.sweep_trial:
            first_seconds = max(measurement.sweep_trial.outcome.seconds, measurement.min_seconds)
            repeat_seconds = min(measurement.min_seconds, measurement.unisolated_seconds)
            is_too_fast = first_seconds > SUSPICIOUS_SPEEDUP * repeat_seconds + _SCHEDULER_JITTER_SECONDS
            fields["kkt"] = _build_kkt_verdict(measurement, sweep)
        else:  # a resumed measurement only adds samples, so the stored results of its sweep still apply
            record = planned_result.previous
            assert record and record.timing
            is_too_fast = record.timing.too_fast
            fields |= {"curve": record.curve, "peak_memory": record.peak_memory, "kkt": record.kkt}
        seeds = [solver.options.get("seed", sample.seed) for sample in samples] if "seed" in solver.defaults else []
        timing = summarise_samples(
            measurement.samples,
            samples,
            seeds=[seed for seed in seeds if isinstance(seed, int)],
            under_load=measurement.is_under_load,
            too_fast=is_too_fast,
            isolation=sweep.isolation,
            retained_state=redact_identifiers(sweep.retained_state),
        )
        return self._build_entry(planned_result, Status.CERTIFIED, tol=measurement.tol, timing=timing, **fields)

    def _build_entry(self, planned_result: PlannedResult, status: Status, **fields: Any) -> ResultEntry:
        solver, settings = self.plan.solvers[planned_result.solver_index], self.plan.settings
        return ResultEntry(
            run=self.run_id,
            finished=round(time.time(), 3),
            problem=self.problem.name,
            problem_id=self.problem.id,
            solver=solver.label,
            solver_id=solver.id,
            machine=self.plan.machine.id,
            node=self.node_name,
            target=planned_result.target,
            threads=planned_result.threads,
            seed=settings.seed,
            timeout=settings.timeout,
            memory_limit=self.plan.memory,
            status=status,
            **fields,
        )


def _build_kkt_verdict(measurement: TargetMeasurement, sweep: ToleranceSweep) -> KktVerdict | None:
    trial, target = sweep.find_kkt_trial(measurement), measurement.target
    if trial is None or not isinstance(trial.verification, Verification):
        return None
    status, errors = trial.judge_kkt(target), trial.kkt_errors
    if errors is None:
        return KktVerdict(status=status)
    is_unverified = measurement.failure and measurement.failure.status == Status.UNVERIFIED
    if is_unverified and max(errors.feasibility, errors.stationarity + errors.complementarity) <= target:
        return None  # only the verifier's rounding error bound keeps it from passing
    is_stored_solution = measurement.trial is not None and trial.solution_digest == measurement.trial.solution_digest
    return KktVerdict(
        status=status,
        tol=trial.tol,
        residuals=None if is_stored_solution else trial.verification.record.kkt,
        reason=redact_identifiers(trial.explain_kkt_failure(target)) if status == KktStatus.FAIL else "",
        **errors._asdict(),
    )


def _downsample_curve(curve: list[SweepPoint]) -> list[SweepPoint]:
    """Return at most _MAX_CURVE_POINTS points, at log-spaced indices, with the four digits that a plot needs."""
    if len(curve) > _MAX_CURVE_POINTS:
        curve = [curve[i] for i in np.unique(np.geomspace(1, len(curve), _MAX_CURVE_POINTS).round().astype(int) - 1)]
    return [
        SweepPoint(tol=p.tol, seconds=float(f"{p.seconds:.4g}"), accuracy=float(f"{p.accuracy:.4g}")) for p in curve
    ]
