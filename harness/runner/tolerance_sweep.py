"""The tolerance sweep: finds the loosest tolerance at which a solver meets each target, and times it there."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from harness.runner.cache_detection import is_speedup_significant, measure_cache_speedup
from harness.runner.evaluator import Evaluator, Trial
from harness.runner.outcome import Failure
from harness.runner.permutation import Permutation, draw_permutation
from harness.runner.settings import Settings
from harness.runner.solver_client import SolverClient
from harness.runner.target_measurement import TargetMeasurement
from harness.spec.solution import Solution
from harness.spec.status import KktStatus
from harness.storage.schema import Isolation, SweepPoint

DEFAULT_TOLERANCES = tuple(float(f"{10 ** (-k / 2):.3g}") for k in range(25))
_SKIP_ERROR_RATIO = 100  # while accuracy / target exceeds this, every second tolerance is skipped
_MAX_SKIP_RATIO = 10.1  # a skip spans at most a decade of tolerance
_STALL_RATIO = 1e-3  # three decades of tolerance without improvement end the sweep
_IMPROVEMENT_RATIO = 0.9  # an error is an improvement if it is below this fraction of the best so far


class ToleranceSweep:
    """The sweep of a solver that is called once per tolerance. A resumed measurement keeps its tolerance."""

    def __init__(
        self,
        evaluator: Evaluator,
        client: SolverClient,
        measurements: Iterable[TargetMeasurement],
        settings: Settings,
        options: Mapping[str, Any],
    ) -> None:
        self.client, self.measurements = client, sorted(measurements, key=lambda measurement: -measurement.target)
        self.options = options  # one combination of the solver's tuned options
        self.isolation, self.retained_state = Isolation.NONE, ""
        self._evaluator, self._settings = evaluator, settings
        self._tolerances = sorted(client.solver.tolerances or DEFAULT_TOLERANCES, reverse=True)
        self._trials: dict[int, Trial] = {}  # by tolerance index
        self._kkt_trials: dict[int, Trial] = {}  # separate from `_trials`, so that they cannot change a status or time
        self._end_index = len(self._tolerances)  # tolerances from this index on are not tried
        self._is_cache_checked = False
        self._permutation_indices = itertools.count()

    @property
    def curve(self) -> list[SweepPoint]:
        trials = [trial for _, trial in sorted(self._trials.items()) if not isinstance(trial.verification, Failure)]
        return [SweepPoint(tol=trial.tol, seconds=trial.outcome.seconds, accuracy=trial.accuracy) for trial in trials]

    def select_tolerances(self) -> None:
        index = 0
        for measurement in self.measurements:
            if not measurement.samples:
                self._select_tolerance(measurement, index)
            index = self._end_index if measurement.tol is None else self._tolerances.index(measurement.tol)

    def take_samples(self, measurements: Sequence[TargetMeasurement]) -> None:
        """Take one sample for each of `measurements`. If the solver keeps state between calls, isolate later calls."""
        self._time_measurements(measurements)
        if not (measurements := [measurement for measurement in measurements if measurement.samples]):
            return
        has_speedup = any(is_speedup_significant(m.samples[0].seconds, m.samples[-1].seconds) for m in measurements)
        needs_state_check = self.isolation == Isolation.NONE and (has_speedup or not self._is_cache_checked)
        if needs_state_check and (evidence := self.client.describe_retained_state()):
            self._isolate_calls(Isolation.PROCESS, evidence)
        elif not self._is_cache_checked:  # also under process isolation, since a cache on disk outlives a process
            self._check_cache(measurements)

    def find_kkt_trial(self, measurement: TargetMeasurement) -> Trial | None:
        """Return the trial that decides the KKT verdict: the first that passes, or else the one nearest to passing."""
        if (best_trial := measurement.worst_kkt_trial) is None:
            return measurement.trial
        if best_trial.judge_kkt(measurement.target) != KktStatus.PASS:
            for trial in self._continue_sweep(measurement):
                if trial.kkt_errors and (not best_trial.kkt_errors or trial.kkt_error <= best_trial.kkt_error):
                    best_trial = trial
                if best_trial.judge_kkt(measurement.target) == KktStatus.PASS:
                    break
        return best_trial

    def _continue_sweep(self, measurement: TargetMeasurement) -> Iterator[Trial]:
        """Yield the trials at the tolerances tighter than `measurement.tol`, if the solver returns multipliers."""
        assert measurement.tol is not None
        if not any(trial and trial.kkt_errors for trial in (measurement.worst_kkt_trial, *self._trials.values())):
            return
        error_getters = (lambda trial: trial.accuracy, lambda trial: trial.kkt_error)
        for index in range(self._tolerances.index(measurement.tol) + 1, len(self._tolerances)):
            trials = self._kkt_trials | self._trials
            if index not in trials:
                trials[index] = self._kkt_trials[index] = next(self._call_untimed(self._tolerances[index]))
            yield trials[index]
            if trials[index].is_final or all(self._has_stalled(trials, index, getter) for getter in error_getters):
                return

    def _time_measurements(self, measurements: Sequence[TargetMeasurement]) -> None:
        """Make one timed call per distinct tolerance. All measurements with that tolerance share the sample."""
        for tol in dict.fromkeys(measurement.tol for measurement in measurements):
            group = [m for m in self.measurements if m.tol == tol and m.can_sample(self._settings)]
            if tol is None or not group:
                continue
            seed, index = self._choose_seed(group), self._tolerances.index(tol)
            trial = next(self._call_timed(tol, seed, batch=group[0].needs_batching))
            for measurement in group:
                if trial.meets_target(measurement.target):
                    measurement.add_sample(trial, seed)
                else:  # resume the sweep at the next tolerance
                    self._trials[index] = trial
                    self._end_index = min(self._end_index, index + 1) if trial.is_final else self._end_index
                    self._select_tolerance(measurement, index + 1)

    def _check_cache(self, measurements: Sequence[TargetMeasurement]) -> None:
        self._is_cache_checked = True
        # Cached kernel values show most at the loosest tolerance; a cached solution, where the sweep's call was slow.
        candidates = [
            measurement
            for measurement in measurements
            if (trial := measurement.sweep_trial)
            and is_speedup_significant(trial.outcome.seconds, measurement.min_seconds)
        ]
        for measurement in {m.tol: m for m in [*candidates[-1:], measurements[0]]}.values():
            time_call = partial(self._time_permutation, measurement)
            if speedup := measure_cache_speedup(time_call, len(self._evaluator.problem.y), measurement.min_seconds):
                self._isolate_calls(Isolation.DATA, f"a second call on the same data was {speedup:.1f}× faster")
                return

    def _isolate_calls(self, isolation: Isolation, evidence: str) -> None:
        """Apply `isolation` to all later timed calls, and discard the existing samples."""
        self.isolation, self.retained_state = isolation, evidence
        for measurement in self.measurements:
            if measurement.samples:
                measurement.unisolated_seconds = min(measurement.unisolated_seconds, measurement.min_seconds)
                measurement.clear_samples()

    def _time_permutation(self, measurement: TargetMeasurement, permutation: Permutation) -> float | None:
        """Return the seconds of one call on the permuted problem, or None if it fails. Its solution is not verified."""
        assert measurement.tol is not None
        call_options = self._prepare_timed_call(measurement.samples[-1].seed, permutation=permutation)
        outcome = next(self._evaluator.call_solver(self.client, measurement.tol, **call_options))
        return None if isinstance(outcome.answer, Failure) else outcome.seconds

    def _choose_seed(self, measurements: Sequence[TargetMeasurement]) -> int:
        return self._settings.seed + 1 + max(len(measurement.samples) for measurement in measurements)

    def _call_untimed(self, tol: float) -> Iterator[Trial]:
        call_options = {"timeout": self._settings.timeout, "seed": self._settings.seed, "options": self.options}
        return self._evaluator.run_trials(self.client, tol, measure_memory=True, **call_options)

    def _call_timed(self, tol: float, seed: int, **call_options: Any) -> Iterator[Trial]:
        return self._evaluator.run_trials(self.client, tol, **self._prepare_timed_call(seed, **call_options))

    def _prepare_timed_call(
        self, seed: int, batch: bool = False, permutation: Permutation | None = None
    ) -> dict[str, Any]:
        """Apply the isolation, and return the keyword arguments of `Evaluator.call_solver`."""
        if self.isolation != Isolation.NONE:
            self.client.stop_worker()
            batch = False
        if self.isolation == Isolation.DATA:
            permutation = draw_permutation(len(self._evaluator.problem.y), next(self._permutation_indices))
        timeout = self._settings.timeout
        return {"timeout": timeout, "seed": seed, "options": self.options, "batch": batch, "permutation": permutation}

    def _select_tolerance(self, measurement: TargetMeasurement, index: int) -> None:
        """Set `measurement.tol` to the first tolerance from `index` on that meets its target, or record its failure."""
        measurement.clear_samples()
        target = measurement.target
        while index < self._end_index:
            if self._can_skip(index, target):
                index += 1
            elif (trial := self._get_trial(index)).meets_target(target):
                measurement.tol, measurement.sweep_trial = self._tolerances[index], trial
                return
            index += 1
        measurement.record_failure(
            [trial for _, trial in sorted(self._trials.items()) if not trial.meets_target(target)]
        )

    def _can_skip(self, index: int, target: float) -> bool:
        """Return whether trial `index - 1` is far from `target` or no improvement, and trial `index + 1` misses too."""
        previous_trial = self._trials.get(index - 1)
        if previous_trial is None or index in self._trials or index + 1 >= self._end_index:
            return False
        if self._tolerances[index - 1] > _MAX_SKIP_RATIO * self._tolerances[index + 1]:
            return False
        best_accuracy = min((trial.accuracy for k, trial in self._trials.items() if k < index - 1), default=math.inf)
        if previous_trial.accuracy <= min(_SKIP_ERROR_RATIO * target, _IMPROVEMENT_RATIO * best_accuracy):
            return False
        next_trial = self._get_trial(index + 1)
        return not next_trial.is_final and not next_trial.meets_target(target)

    def _get_trial(self, index: int) -> Trial:
        if index not in self._trials:
            trial = self._trials[index] = next(self._call_untimed(self._tolerances[index]))
            if trial.is_final or self._has_stalled(self._trials, index, lambda trial: trial.accuracy):
                self._end_index = min(self._end_index, index + 1)
        return self._trials[index]

    def _has_stalled(self, trials: Mapping[int, Trial], last_index: int, get_error: Callable[[Trial], float]) -> bool:
        best_error, improvement_tol, has_improved = math.inf, self._tolerances[0], False
        digests = {""}  # a failure's digest is ""
        for index in sorted(index for index in trials if index <= last_index):
            digest, error = trials[index].solution_digest, get_error(trials[index])
            # Until some solution has a finite error, any new solution counts as an improvement.
            has_improved = (best_error == math.inf and digest not in digests) or error < _IMPROVEMENT_RATIO * best_error
            if has_improved:
                # A solution whose error is below `tol` need not change until `tol` falls below that error.
                best_error, improvement_tol = error, min(self._tolerances[index], max(error, 0.0))
            digests.add(digest)
        solution = trials[last_index].outcome.answer
        is_unconverged = isinstance(solution, Solution) and solution.converged is False
        return (is_unconverged and not has_improved) or self._tolerances[last_index] <= _STALL_RATIO * improvement_tol


class GeneratorSweep(ToleranceSweep):
    """The sweep of a generator. One call gives the curve, and a sample is the time until a yield meets the target."""

    def select_tolerances(self) -> None:
        if measurements := [measurement for measurement in self.measurements if not measurement.samples]:
            trials = _read_yields(self._call_untimed(self._tolerances[-1]), measurements, until_kkt_passes=True)
            self._trials = dict(enumerate(trials))
            for measurement in measurements:
                measurement.sweep_trial = _find_certified_trial(trials, measurement.target)
                if measurement.sweep_trial is None:
                    measurement.record_failure(trials)

    def _continue_sweep(self, measurement: TargetMeasurement) -> Iterator[Trial]:
        return itertools.dropwhile(lambda trial: trial is not measurement.sweep_trial, self._trials.values())

    def _time_measurements(self, measurements: Sequence[TargetMeasurement]) -> None:
        seed, batch = self._choose_seed(measurements), measurements[0].needs_batching
        trials = _read_yields(self._call_timed(self._tolerances[-1], seed, batch=batch), measurements)
        for measurement in measurements:
            if trial := _find_certified_trial(trials, measurement.target):
                measurement.add_sample(trial, seed)
            else:
                measurement.record_failure(trials)

    def _time_permutation(self, measurement: TargetMeasurement, permutation: Permutation) -> float | None:
        stream = self._call_timed(self._tolerances[-1], measurement.samples[-1].seed, permutation=permutation)
        trial = _find_certified_trial(_read_yields(stream, [measurement]), measurement.target)
        return trial.outcome.seconds if trial else None


def _find_certified_trial(trials: Sequence[Trial], target: float) -> Trial | None:
    return next((trial for trial in trials if trial.meets_target(target)), None)


def _read_yields(
    stream: Iterator[Trial], measurements: Sequence[TargetMeasurement], until_kkt_passes: bool = False
) -> list[Trial]:
    """Return a generator's trials up to the one by which the targets of all `measurements` have been met."""
    trials, targets = [], [measurement.target for measurement in measurements]
    for trial in stream:
        trials.append(trial)
        targets = [
            target
            for target in targets
            if not trial.meets_target(target) or (until_kkt_passes and trial.judge_kkt(target) == KktStatus.FAIL)
        ]
        if not targets or trial.is_final:
            break
    return trials
