"""Measures every problem, locally or on a cluster, and stores each entry as it arrives. Runs in the main process."""

import uuid
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.io.output import Output, OutputKind, write_outputs
from harness.process.supervisor import Supervisor
from harness.runner.fingerprints import compute_case_id
from harness.runner.plan import Plan, RunConfiguration, StoredRecords, group_stored_records, read_existing_results
from harness.runner.problem_runner import ProblemRunner
from harness.spec.case import Case, PendingCase
from harness.spec.errors import InputError, MissingData
from harness.storage.completion import find_unfinished_work
from harness.storage.reader import Results
from harness.storage.redaction import redact_paths
from harness.storage.schema import Entry, MachineEntry, ResultEntry, RunEntry, RunPlan, SolverEntry
from harness.storage.writer import RecordWriter


class ProgressObserver:
    """Receives progress events. This base class ignores them."""

    def report_step(self, problem: str, step: str) -> None: ...
    def report_entry(self, entry: Entry) -> None: ...
    def report_finished(self, problem: str) -> None: ...
    def report_missing_data(self, problem: str, reason: str) -> None: ...


@dataclass(frozen=True)
class RunScope:
    """The results that one run requested. Its output directory may also hold results of other runs."""

    run: RunEntry
    problem_ids: dict[str, str]  # by stored name, for the problems whose data was found
    initial_superseded_count: int  # the directory's count of superseded results before the run

    def select_results(self, results: Results) -> list[ResultEntry]:
        """Return the results that the run measured or reused."""
        plan = self.run.plan
        assert plan is not None
        return [
            result
            for result in results.results
            if self.problem_ids.get(name := results.get_stored_name(result.problem)) == result.problem_id
            and result.solver in plan.solvers
            and result.target in plan.targets[name]
        ]

    def describe_reuse(self, results: Results) -> list[str]:
        """Return a sentence for each way in which earlier results were reused, replaced or renamed."""
        entries, notices = self.select_results(results), []
        if reused_count := sum(result.run != self.run.id for result in entries):
            notices.append(f"Kept from earlier runs, and not measured again: {reused_count} of {len(entries)} results.")
        if replaced_count := results.superseded_count - self.initial_superseded_count:
            notices.append(
                f"Earlier results replaced by new measurements: {replaced_count}. They stay in records/ but are "
                "omitted from the table; use another output directory to report both."
            )
        for name in dict.fromkeys(result.problem for result in entries if result.problem in results.stored_names):
            notices.append(f"Another problem there is also called {results.stored_names[name]}, so this one is {name}.")
        return notices


def run_benchmark(
    cases: Sequence[PendingCase],
    configuration: RunConfiguration,
    output_directory: Path,
    *,
    command: str,
    observer: ProgressObserver | None = None,
    title: str = "",
    cluster: Any = None,
    write_gitignore: bool = False,
) -> RunScope:
    """Measure the results that `output_directory` lacks, and append them to its records."""
    now = datetime.now(UTC)
    run = RunEntry(
        id=f"{now:%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}",
        started=now.isoformat(timespec="seconds"),
        harness=version("svm-harness"),
        command=redact_paths(command),
        title=redact_paths(title),
        plan=RunPlan(
            targets={case.name: list(case.targets or configuration.settings.targets) for case in cases},
            solvers=[redact_paths(bundle.solver.label) for bundle in configuration.bundles],
            threads=configuration.settings.threads,
        ),
    )
    observer = observer or ProgressObserver()
    missing_data: dict[str, str] = {}  # error messages, by problem name
    problem_ids: dict[str, str] = {}

    def load_cases() -> Iterator[tuple[str, Case]]:
        for pending_case in cases:
            observer.report_step(pending_case.name, "loading")
            try:
                case = pending_case.load_with_targets()
            except MissingData as error:
                missing_data[pending_case.name] = str(error)
                observer.report_missing_data(pending_case.name, str(error))
            else:
                problem_ids[pending_case.name] = compute_case_id(case)
                yield pending_case.name, case

    stored_results = read_existing_results(output_directory)
    loaded_cases, records = load_cases(), group_stored_records(stored_results)
    if cluster is None:
        stream = _run_locally(loaded_cases, configuration, records, run.id, observer)
    else:
        from harness.runner.cluster.client import run_on_cluster

        stream = run_on_cluster(cluster, loaded_cases, configuration, records, run.id)
    with ExitStack() as stack:
        writer, written_ids = None, set()
        for item in stack.enter_context(closing(stream)):
            if isinstance(item, str):  # the name of a finished problem
                observer.report_finished(item)
                continue
            if isinstance(item, MachineEntry | SolverEntry):
                if item.id in written_ids:
                    continue
                written_ids.add(item.id)
            if writer is None:  # opened lazily, so that a run with nothing to measure writes nothing
                writer = stack.enter_context(RecordWriter(output_directory, run))
                if write_gitignore:
                    write_outputs([Output(output_directory / ".gitignore", OutputKind("an ignore file"), "*\n")])
            writer.add(item)
            observer.report_entry(item)
        if writer is None and find_unfinished_work(
            stored_results
        ):  # an earlier run was interrupted after its last result
            writer = stack.enter_context(RecordWriter(output_directory, run))
        if writer:
            writer.add(run.model_copy(update={"absent": list(missing_data), "finished": True}))
    if len(missing_data) == len(cases):
        raise InputError(f"none of the problems' data was found: {next(iter(missing_data.values()))}")
    return RunScope(run, problem_ids, stored_results.superseded_count)


def _run_locally(
    cases: Iterator[tuple[str, Case]],
    configuration: RunConfiguration,
    records: Mapping[str, StoredRecords],
    run_id: str,
    observer: ProgressObserver,
) -> Generator[Entry | str, None, None]:
    with Supervisor() as supervisor:
        runner = ProblemRunner(supervisor, Plan(configuration), run_id)
        for name, case in cases:
            yield from runner.measure_problem(name, case, records[name], partial(observer.report_step, name))
            yield name
