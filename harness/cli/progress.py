"""The plan that `run --dry-run` prints, and the progress display of `run`."""

import textwrap
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from harness.cli.common import print_line, print_to_stderr
from harness.report.formatting import format_count, format_target
from harness.runner.benchmark import ProgressObserver
from harness.runner.fingerprints import compute_case_id
from harness.runner.plan import Plan, RunConfiguration, group_stored_records, read_existing_results
from harness.spec.case import PendingCase
from harness.spec.errors import MissingData
from harness.spec.text import make_printable
from harness.storage.schema import Entry, ResultEntry


class _LineObserver(ProgressObserver):
    """Prints one line for each problem, for pipes and logs."""

    def __init__(self, problem_count: int) -> None:
        self.problem_count, self.finished_count = problem_count, 0
        self.skipped_problems: list[str] = []
        self._start_time = time.monotonic()
        self._status_counts: Counter[str] = Counter()

    def report_entry(self, entry: Entry) -> None:
        if isinstance(entry, ResultEntry):
            self._status_counts[entry.status if entry.declared else "left out"] += 1

    def report_missing_data(self, problem: str, reason: str) -> None:
        self.skipped_problems.append(problem)
        self.problem_count -= 1

    def report_finished(self, problem: str) -> None:
        self.finished_count += 1
        counts = [f"{count} {status}" for status, count in self._status_counts.most_common()]
        self._show_finished(problem, ", ".join(counts) or "kept")
        self._status_counts.clear()

    def _show_finished(self, problem: str, outcome: str) -> None:
        elapsed = timedelta(seconds=round(time.monotonic() - self._start_time))
        print_to_stderr(f"[{self.finished_count}/{self.problem_count}] {problem}: {outcome} ({elapsed} elapsed)")


class _BarObserver(_LineObserver):
    def __init__(self, problem_count: int, progress: Progress) -> None:
        super().__init__(problem_count)
        self._progress, self._task = progress, progress.add_task("starting", total=problem_count)

    def report_step(self, problem: str, step: str) -> None:
        self._progress.update(self._task, description=make_printable(f"{problem}: {step}"))

    def _show_finished(self, problem: str, outcome: str) -> None:
        self._progress.update(self._task, completed=self.finished_count, total=self.problem_count)


@contextmanager
def show_progress(cases: Sequence[PendingCase], configuration: RunConfiguration) -> Iterator[ProgressObserver]:
    """Yield an observer: a progress bar on a terminal, otherwise lines. Skipped problems are listed at the end."""
    problem_count = len(cases)
    _print_wrapped(f"{format_count(problem_count, 'problem')}; {_describe_settings(cases, configuration)}")
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True, overflow="ellipsis")),
        BarColumn(bar_width=12),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    # Redrawing competes with the timed solver for a core, so the refresh rate is low.
    bar = Progress(*columns, console=console, transient=True, expand=True, refresh_per_second=1)
    observer = _BarObserver(problem_count, bar) if console.is_terminal else _LineObserver(problem_count)
    with bar if console.is_terminal else nullcontext():
        yield observer
    if observer.skipped_problems:
        names = ", ".join(observer.skipped_problems)
        _print_wrapped(f"Skipped, as their data is not here (see HARNESS_DATA and `fetch`): {names}.")


def print_plan(cases: Sequence[PendingCase], configuration: RunConfiguration, directory: Path) -> None:
    plan, stored_records = Plan(configuration), group_stored_records(read_existing_results(directory))
    name_width, total_missing = max(len(case.name) for case in cases), 0
    for pending in cases:
        try:
            case = pending.load()
        except MissingData:
            print_line(f"{pending.name:{name_width}}  its data is not here")
            continue
        problem, targets = case.problem, pending.targets or configuration.settings.targets
        missing_count = len(plan.list_missing(compute_case_id(case), targets, stored_records[pending.name]))
        total_missing += missing_count
        reused_count, shape = plan.count_results(targets) - missing_count, "{:,} × {:,}".format(*problem.X.shape)
        counts = f"{missing_count} to measure" + (f", {reused_count} kept" if reused_count else "")
        print_line(f"{pending.name:{name_width}}  {shape:>16}  {problem.kernel.name:6}  C = {problem.C:<7g} {counts}")
    totals = f"{format_count(total_missing, 'record')} to measure on {format_count(len(cases), 'problem')}"
    print_line(f"{totals}; {_describe_settings(cases, configuration)}")


def _describe_settings(cases: Sequence[PendingCase], configuration: RunConfiguration) -> str:
    settings = configuration.settings
    counts = Counter(case.targets or tuple(settings.targets) for case in cases)
    targets = " and ".join(
        ", ".join(map(format_target, group)) + f" on {format_count(count, 'problem')}" * (len(counts) > 1)
        for group, count in counts.items()
    )
    max_repeats = f" to {settings.max_repeats}" if settings.max_repeats > settings.repeats else ""
    return (
        f"solvers {', '.join(bundle.solver.label for bundle in configuration.bundles)}; "
        f"targets {targets}; "
        f"repeats {settings.repeats}{max_repeats}; {settings.timeout:g} s a call."
    )


def _print_wrapped(text: str) -> None:
    for line in textwrap.wrap(text, 80, break_on_hyphens=False, break_long_words=False):
        print_to_stderr(line)
