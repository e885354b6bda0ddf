"""Decides which results a run must measure, and which it can reuse from earlier runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from harness.registry.solvers import Solver, find_solver, list_reference_solvers
from harness.runner.fingerprints import build_solver_entry
from harness.runner.settings import Settings
from harness.runner.solver_bundle import SolverBundle, bundle_solver
from harness.runner.source_discovery import discover_sources
from harness.spec.errors import InputError
from harness.spec.resources import get_total_memory
from harness.spec.status import Status
from harness.storage.machine import get_default_thread_count, inspect_machine
from harness.storage.reader import Results, list_record_files, read_results
from harness.storage.redaction import redact_paths
from harness.storage.schema import Isolation, ProblemEntry, ResultEntry

# Results in format 1 have no KKT verdict and no control times, so a resumed run measures them again.
_OLDEST_RESUMABLE_FORMAT = 2


@dataclass(frozen=True)
class RunConfiguration:
    """The solvers and settings of a run. It holds no problem data, and can be sent to a cluster node."""

    bundles: list[SolverBundle]
    reference_bundles: list[SolverBundle]
    settings: Settings


@dataclass
class StoredRecords:
    """The current records of the problems that were stored under one name."""

    problems: dict[str, ProblemEntry] = field(default_factory=dict)  # by id
    results: list[ResultEntry] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class PlannedResult:
    """One solver, thread count and target that needs measuring."""

    solver_index: int  # in `RunConfiguration.bundles`
    threads: int
    target: float
    previous: ResultEntry | None  # the stored record to add samples to, or to retry


def configure_run(solver_specs: Iterable[str | Solver | Callable[..., Any]], settings: Settings) -> RunConfiguration:
    solvers = [find_solver(spec).with_options({}) for spec in solver_specs]
    if not solvers:
        raise InputError("no solver to run; the `list` command shows the available solvers")
    solvers_by_label: dict[str, Solver] = {}
    for solver in solvers:
        if solvers_by_label.setdefault(redact_paths(solver.label), solver) != solver:
            raise InputError(f"two different solvers are both called {redact_paths(solver.label)!r}; rename one")
    bundles = [discover_sources(bundle_solver(solver), settings.timeout) for solver in solvers_by_label.values()]
    return RunConfiguration(bundles, [bundle_solver(solver) for solver in list_reference_solvers()], settings)


def read_existing_results(output_directory: Path) -> Results:
    return read_results(output_directory) if list_record_files(output_directory) else Results()


def group_stored_records(stored_results: Results) -> dict[str, StoredRecords]:
    records: dict[str, StoredRecords] = defaultdict(StoredRecords)
    for problem in stored_results.problems.values():
        name = stored_results.get_stored_name(problem.name)
        records[name].problems[problem.id] = problem.model_copy(update={"name": name})
    resumable_run_ids = {run.id for run in stored_results.runs if run.format >= _OLDEST_RESUMABLE_FORMAT}
    for result in stored_results.results:
        if result.run in resumable_run_ids:
            records[stored_results.get_stored_name(result.problem)].results.append(result)
    return records


class Plan:
    """A run configuration with this machine's thread counts, memory limit and solver ids."""

    def __init__(self, configuration: RunConfiguration) -> None:
        self.configuration, self.settings = configuration, configuration.settings
        self.machine = inspect_machine()
        self.solvers = [build_solver_entry(bundle) for bundle in configuration.bundles]
        self.threads = self.settings.threads or [get_default_thread_count()]
        self.memory = int(self.settings.memory or 0.8 * min(get_total_memory(), self.machine.memory or 2**30))

    def count_results(self, targets: Sequence[float]) -> int:
        return len(self.solvers) * len(self.threads) * len(targets)

    def list_missing(self, problem_id: str, targets: Sequence[float], records: StoredRecords) -> list[PlannedResult]:
        expected_key = problem_id, self.machine.id, self.settings.seed
        reusable_records = {
            (record.solver_id, record.threads, record.target): record
            for record in records.results
            if (record.problem_id, record.machine, record.seed) == expected_key and not self._needs_new_sweep(record)
        }
        return [
            PlannedResult(index, threads, target, record)
            for (index, solver), threads, target in product(enumerate(self.solvers), self.threads, targets)
            if not (record := reusable_records.get((solver.id, threads, target))) or not self._is_sufficient(record)
        ]

    def _needs_new_sweep(self, record: ResultEntry) -> bool:
        """Return whether `record` is certified, but adding samples to it cannot satisfy the current settings."""
        if not record.timing:
            return False
        can_retry_kkt = record.kkt_failed and self.settings.timeout > record.timeout
        return can_retry_kkt or (record.timing.isolation != Isolation.NONE and not self._is_sufficient(record))

    def _is_sufficient(self, record: ResultEntry) -> bool:
        if record.timing:
            return len(record.timing.samples) >= self.settings.repeats
        if record.status in (Status.TIMEOUT, Status.UNVERIFIED) and self.settings.timeout > record.timeout:
            return False
        return not (record.status in (Status.OUT_OF_MEMORY, Status.UNVERIFIED) and self.memory > record.memory_limit)
