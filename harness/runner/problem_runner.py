"""Measures the solvers on one problem at a time, on this machine. Runs in the main process or on a cluster node."""

import copy
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

from harness.process.cpu_load import CpuLoadMeter
from harness.process.shared_data import share_data
from harness.process.supervisor import Supervisor
from harness.runner.evaluator import Evaluator
from harness.runner.fingerprints import compute_case_id
from harness.runner.plan import Plan, PlannedResult, StoredRecords
from harness.runner.record_builder import RecordBuilder, build_problem_entry
from harness.runner.reference_bounds import ReferenceBounds, tighten_bounds
from harness.runner.solver_bundle import SolverBundle
from harness.runner.solver_client import SolverClient
from harness.runner.timing_rounds import TimingRounds
from harness.runner.verifier_client import VerifierClient
from harness.spec.case import Case
from harness.spec.problem import Problem
from harness.spec.status import Status
from harness.storage.machine import get_default_thread_count
from harness.storage.schema import Entry, ProblemEntry, ResultEntry
from harness.verifier.bounds import OptimumBounds
from harness.verifier.status_rules import DECISIVE_GAP_FRACTION


class ProblemRunner:
    def __init__(self, supervisor: Supervisor, plan: Plan, run_id: str, node_name: str = "") -> None:
        self._supervisor, self._plan, self._run_id, self._node_name = supervisor, plan, run_id, node_name
        self._verifier = VerifierClient(
            supervisor, threads=max(plan.threads), memory_limit=plan.memory, timeout=plan.settings.verifier_timeout
        )
        self._clients: dict[tuple[str, int], SolverClient] = {}
        self._load_meter = CpuLoadMeter(supervisor)

    def measure_problem(
        self, name: str, case: Case, records: StoredRecords, report_step: Callable[[str], None]
    ) -> Iterator[Entry]:
        """Measure the results that `records` lacks for `case`, and yield each entry as soon as it is final."""
        problem_id, targets = compute_case_id(case), case.targets or self._plan.settings.targets
        if not (planned_results := self._plan.list_missing(problem_id, targets, records)):
            return
        yield self._plan.machine
        yield from self._plan.solvers
        with self._open_evaluator(case) as evaluator:
            report_step("starting the solvers")
            self._start_workers(evaluator.problem, planned_results)
            entry, max_gap = records.problems.get(problem_id), DECISIVE_GAP_FRACTION * min(targets)
            has_unverified = any(r.previous and r.previous.status == Status.UNVERIFIED for r in planned_results)
            if entry is None or entry.goal > max_gap or has_unverified:
                report_step("bounding the optimum")
                reference = self._compute_reference_bounds(evaluator, entry, max_gap)
                picture = entry.picture if entry and not reference.model else evaluator.build_plot_data(reference.model)
                if picture and case.is_private and not self._plan.settings.show_rows:
                    picture = picture.model_copy(update={"points": [], "labels": [], "support": []})
                    picture = picture if picture.decision else None
                entry = build_problem_entry(name, problem_id, case, reference, max_gap, picture)
                yield entry
            evaluator.optimum_bounds = OptimumBounds(entry.lower, entry.upper, entry.not_separable)
            builder = RecordBuilder(self._plan, evaluator, entry, self._run_id, self._node_name)
            yield from self._measure_solvers(builder, planned_results, report_step)

    @contextmanager
    def _open_evaluator(self, case: Case) -> Iterator[Evaluator]:
        problem = copy.copy(case.problem)  # anonymised, so that a solver cannot look up a solution by name
        vars(problem).update(name=None, classes=(-1.0, 1.0), feature_names=None)
        directory = self._supervisor.temporary_directory
        test_context = nullcontext() if case.X_test is None else share_data((case.X_test, case.y_test), directory)
        with share_data(problem, directory) as shared_problem, test_context as test_set:
            yield Evaluator(self._verifier, problem, shared_problem, test_set)

    def _get_client(self, bundle: SolverBundle, threads: int) -> SolverClient:
        key, memory_limit = (bundle.fingerprint, threads), self._plan.memory
        if key not in self._clients:
            self._clients[key] = SolverClient(self._supervisor, bundle, threads=threads, memory_limit=memory_limit)
        return self._clients[key]

    def _start_workers(self, problem: Problem, planned_results: Sequence[PlannedResult]) -> None:
        """Import, compile and warm up the solvers in parallel, before any call is timed.

        Solvers with the same source files share a compilation cache, so they start sequentially.
        """
        groups: dict[frozenset[str], list[SolverClient]] = defaultdict(list)
        for index, threads in dict.fromkeys((r.solver_index, r.threads) for r in planned_results):
            bundle = self._plan.configuration.bundles[index]
            client = self._get_client(bundle, threads)
            if not client.is_ready(problem) and not _get_skip_reason(bundle, problem):
                groups[frozenset(bundle.sources)].append(client)

        def start_group(clients: list[SolverClient]) -> None:
            for client in clients:
                if not self._supervisor.is_closed:
                    client.warm_up(problem, self._plan.settings.timeout)

        pool = ThreadPoolExecutor(get_default_thread_count())
        try:
            list(pool.map(start_group, groups.values()))
        finally:  # after Ctrl-C, the threads exit when the supervisor kills their workers
            pool.shutdown(wait=False, cancel_futures=True)

    def _compute_reference_bounds(
        self, evaluator: Evaluator, entry: ProblemEntry | None, max_gap: float
    ) -> ReferenceBounds:
        clients = [
            self._get_client(bundle, max(self._plan.threads))
            for bundle in self._plan.configuration.reference_bundles
            if not _get_skip_reason(bundle, evaluator.problem)
        ]
        reference = ReferenceBounds(OptimumBounds(), [])
        if entry:
            reference = ReferenceBounds(OptimumBounds(entry.lower, entry.upper, entry.not_separable), entry.references)
        reference = tighten_bounds(evaluator, clients, reference, max_gap, self._plan.settings.verifier_timeout)
        for client in clients:
            client.release_memory()
        return reference

    def _measure_solvers(
        self, builder: RecordBuilder, planned_results: Sequence[PlannedResult], report_step: Callable[[str], None]
    ) -> Iterator[ResultEntry]:
        rounds = TimingRounds(builder, self._load_meter)
        for (index, threads), group in itertools.groupby(planned_results, lambda r: (r.solver_index, r.threads)):
            bundle = self._plan.configuration.bundles[index]
            if reason := _get_skip_reason(bundle, builder.evaluator.problem):
                yield from (builder.build_undeclared_result(planned_result, reason) for planned_result in group)
            else:
                report_step(bundle.solver.label)
                yield from rounds.sweep_tolerances(self._get_client(bundle, threads), list(group))
        yield from rounds.time_solvers(report_step)


def _get_skip_reason(bundle: SolverBundle, problem: Problem) -> str | None:
    return bundle.solver.describe_undeclared(problem) or bundle.solver.describe_missing_dependencies()
