"""Warms up a solver and times its calls. Runs in the solver worker."""

import gc
import itertools
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from harness.process.peak_memory import read_peak_memory, release_free_memory, reset_peak_memory
from harness.process.shared_data import SharedData
from harness.process.worker import extend_timeout_while_compiling
from harness.registry import plugins
from harness.registry.solvers import Solver
from harness.runner.call_timer import CallTimer
from harness.runner.control_workload import time_control_workload
from harness.runner.import_hook import SourceFile, SourceFinder, reject_changed_files
from harness.runner.outcome import Failure, Outcome, build_outcome, convert_exception, evaluate_array, evaluate_fields
from harness.runner.retained_state import StateMonitor
from harness.spec.clock import pause_handler
from harness.spec.errors import NotSeparable
from harness.spec.problem import Problem
from harness.spec.solution import Solution

# After the first 50 yields, one is verified each time the yield count has grown by this factor.
_YIELD_GROWTH_FACTOR = 1.02
_MAX_BATCH_SIZE, _MAX_BATCH_SECONDS = 5, 0.006  # limits on the timed calls of one batch


class SolverService:
    def __init__(
        self, solver: Solver, function: bytes, sources: Mapping[str, SourceFile], loaded_files: Sequence[SourceFile]
    ) -> None:
        reject_changed_files([*loaded_files, *(file for file in sources.values() if file.path.suffix != ".py")])
        plugins.defer_installed_plugins()
        sys.meta_path.insert(0, SourceFinder(sources))
        self._solver = replace(solver, function=pickle.loads(function))
        self._outcomes: Iterator[Outcome] = iter(())
        self._state_monitor = StateMonitor(self._solver.function, sources)
        self._has_baseline = False

    def warm_up(self, problem: Problem, tol: float, arguments: Mapping[str, Any]) -> None:
        """Call the solver untimed. Exceptions are ignored, since they recur in a timed call, which records them."""
        self.release_memory()
        if self._has_baseline:
            self._state_monitor.find_changes()  # record the changes before the baseline is reset
        with extend_timeout_while_compiling(), suppress(Exception, SystemExit):
            for solution in itertools.islice(self._call_solver(problem, tol, arguments), 3):
                evaluate_fields(solution)
        self._state_monitor.reset_baseline()
        self._has_baseline = True
        gc.collect()
        gc.freeze()  # otherwise each collection would traverse every imported library

    def prepare_call(
        self, shared_problem: SharedData, tol: float, arguments: Mapping[str, Any], measure_memory: bool, batch: bool
    ) -> None:
        def start_call() -> Iterator[Outcome]:
            problem = shared_problem.load()
            gc.collect()
            return self._time_call(problem, tol, arguments, reset_peak_memory() if measure_memory else None)

        self._outcomes = iter(())  # free the previous call's data before the next is loaded
        self._outcomes = _run_batch(start_call, self._solver.is_generator) if batch else start_call()

    def advance_call(self) -> Outcome | None:
        return next(self._outcomes, None)

    def find_retained_state(self) -> list[str]:
        return self._state_monitor.find_changes()

    def release_memory(self) -> None:
        self._outcomes = iter(())
        gc.collect()
        release_free_memory()

    def _call_solver(self, problem: Problem, tol: float, arguments: Mapping[str, Any]) -> Iterable[Any]:
        result = self._solver.call(problem, tol, arguments)
        return result if self._solver.is_generator else (result,)

    def _time_call(
        self, problem: Problem, tol: float, arguments: Mapping[str, Any], baseline: int | None
    ) -> Iterator[Outcome]:
        """Yield the outcomes of one timed call. `baseline` is the resident bytes, or None to measure no memory."""

        def add_measurements(outcome: Outcome) -> Outcome:
            peak = None if baseline is None else read_peak_memory()
            controls = control_before, time_control_workload()
            return replace(
                outcome, peak_memory=peak, baseline_memory=baseline, controls=controls, cpu_share=timer.cpu_share
            )

        timer, next_report_count, last_outcome, error_outcome = CallTimer(), 1.0, None, None
        if self._solver.programs:
            pause_handler.set(timer.pause)
        control_before = time_control_workload()
        timer.start()
        try:
            for yield_count, solution in enumerate(self._call_solver(problem, tol, arguments), 1):
                fields = evaluate_fields(solution)
                timer.stop()
                last_outcome = build_outcome(problem, timer.seconds, solution if fields is None else Solution(**fields))
                if yield_count >= next_report_count:
                    yield add_measurements(last_outcome)
                    next_report_count, last_outcome = yield_count * _YIELD_GROWTH_FACTOR, None
                timer.start()
        except (Exception, SystemExit) as error:
            if isinstance(error, NotSeparable):
                error.witness = evaluate_array(error.witness)
            timer.stop()
            error_outcome = Outcome(timer.seconds, convert_exception(problem, error))
        yield from (add_measurements(outcome) for outcome in (last_outcome, error_outcome) if outcome)


def _run_batch(start_call: Callable[[], Iterator[Outcome]], is_generator: bool) -> Iterator[Outcome]:
    """Time a short call so that its time does not depend on what the processor ran before.

    The first call is untimed. Of the calls that follow it directly, the one with the median time is the outcome.
    A generator is paused at each yield, so it is timed once.
    """
    untimed_outcome = next(start_call(), None)
    if untimed_outcome and isinstance(untimed_outcome.answer, Failure):
        yield untimed_outcome
    elif untimed_outcome is None or is_generator:
        yield from start_call()
    else:
        outcomes = [next(start_call())]
        while len(outcomes) < _MAX_BATCH_SIZE and (len(outcomes) + 2) * outcomes[-1].seconds < _MAX_BATCH_SECONDS:
            outcomes += [next(start_call()), next(start_call())]
        failures = [outcome for outcome in outcomes if isinstance(outcome.answer, Failure)]
        yield failures[0] if failures else sorted(outcomes, key=lambda outcome: outcome.seconds)[len(outcomes) // 2]
