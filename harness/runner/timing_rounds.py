"""Times the solvers on one problem in interleaved rounds, so that drift in the machine's speed affects all equally."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Sequence

from harness.process.cpu_load import CpuLoadMeter
from harness.runner.plan import PlannedResult
from harness.runner.record_builder import RecordBuilder
from harness.runner.solver_client import SolverClient
from harness.runner.target_measurement import TargetMeasurement
from harness.runner.tolerance_sweep import GeneratorSweep, ToleranceSweep
from harness.spec.status import Status
from harness.storage.schema import ResultEntry
from harness.storage.timing import Sample, restore_samples, select_samples

# The measurements of one planned result, each with its sweep: one for each combination of the solver's tuned options.
_Alternatives = dict[TargetMeasurement, ToleranceSweep]


class TimingRounds:
    def __init__(self, builder: RecordBuilder, load_meter: CpuLoadMeter) -> None:
        self._builder, self._settings, self._load_meter = builder, builder.plan.settings, load_meter
        self._sweeps: list[ToleranceSweep] = []
        self._pending_results: dict[PlannedResult, _Alternatives] = {}
        self._control_seconds: dict[Sample, float] = {}  # of every timed call on this problem

    def sweep_tolerances(self, client: SolverClient, planned_results: Sequence[PlannedResult]) -> Iterator[ResultEntry]:
        """Select one solver's tolerances for `planned_results`, and yield the results that need no timing."""
        self._pending_results |= {planned_result: {} for planned_result in planned_results}
        sweep_class = GeneratorSweep if client.solver.is_generator else ToleranceSweep
        for options in client.solver.list_tuned_options():
            measurements = {
                planned_result: _create_measurement(planned_result)
                for planned_result in planned_results
                if not (record := planned_result.previous) or not record.timing or record.tuned_options == options
            }
            sweep = sweep_class(self._builder.evaluator, client, measurements.values(), self._settings, options)
            for planned_result, measurement in measurements.items():
                self._pending_results[planned_result][measurement] = sweep
            sweep.select_tolerances()
            self._sweeps.append(sweep)
        for planned_result in planned_results:
            for measurement in self._pending_results[planned_result]:
                measurement.alternatives = list(self._pending_results[planned_result])
        yield from self._record_results()

    def time_solvers(self, report_step: Callable[[str], None]) -> Iterator[ResultEntry]:
        """Take samples until no measurement needs more, and yield each result as soon as it is final."""
        for round_index in itertools.count():
            if not (sweeps := [sweep for sweep in self._sweeps if self._list_incomplete(sweep)]):
                break
            report_step(f"repeat {round_index + 1}")
            first_index = round_index % len(sweeps)
            for sweep in sweeps[first_index:] + sweeps[:first_index]:
                if measurements := self._list_incomplete(sweep):
                    self._take_samples(sweep, measurements)
                    yield from self._record_results()
        yield from self._record_results(record_all=True)

    @property
    def _median_control(self) -> float:
        return statistics.median(self._control_seconds.values() or [1.0])

    def _list_incomplete(self, sweep: ToleranceSweep) -> list[TargetMeasurement]:
        median_control = self._median_control
        return [m for m in sweep.measurements if m.needs_sample(self._settings, median_control)]

    def _take_samples(self, sweep: ToleranceSweep, measurements: Sequence[TargetMeasurement]) -> None:
        self._load_meter.detect_cpu_contention(sweep.client.threads)  # ends a long window, to exclude earlier load
        sweep.take_samples(measurements)
        has_contention = self._load_meter.detect_cpu_contention(sweep.client.threads)
        for measurement in measurements:
            measurement.is_under_load |= has_contention
            self._control_seconds |= {sample: sample.control for sample in measurement.samples[-1:]}

    def _record_results(self, record_all: bool = False) -> Iterator[ResultEntry]:
        """Yield the pending results that can take no more samples or, with `record_all`, every pending result."""
        for planned_result, alternatives in list(self._pending_results.items()):
            if record_all or not any(measurement.can_sample(self._settings) for measurement in alternatives):
                del self._pending_results[planned_result]
                for measurement, sweep in alternatives.items():
                    sweep.measurements.remove(measurement)
                measurement = min(alternatives, key=self._rank_measurement)
                sweep = alternatives[measurement]
                samples = select_samples(measurement.samples, self._median_control, self._settings.repeats)
                yield self._builder.build_result(planned_result, measurement, sweep, samples)
                if not any(other.measurements for other in self._sweeps if other.client is sweep.client):
                    sweep.client.release_memory()

    def _rank_measurement(self, measurement: TargetMeasurement) -> tuple[int, float]:
        """Return the sort key among tuned settings: the lowest median time first, and then the best accuracy."""
        if measurement.failure:
            is_unverified = measurement.failure.status == Status.UNVERIFIED
            return 2 if is_unverified else 3, measurement.trial.accuracy if measurement.trial else math.inf
        if len(measurement.samples) < self._settings.repeats:  # dominated by another setting
            return 1, measurement.min_seconds
        return 0, measurement.compute_median(self._settings, self._median_control)


def _create_measurement(planned_result: PlannedResult) -> TargetMeasurement:
    target, record = planned_result.target, planned_result.previous
    if not (record and record.timing):
        return TargetMeasurement(target)
    return TargetMeasurement(target, record.tol, restore_samples(record.timing), is_under_load=record.timing.under_load)
