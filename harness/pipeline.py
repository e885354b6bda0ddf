"""The steps that `python -m harness run` and `harness.run` share: check the destination, measure, write the report."""

import os
import uuid
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from harness.report.outputs import check_output_directory, write_report_files
from harness.runner.benchmark import ProgressObserver, run_benchmark
from harness.runner.plan import RunConfiguration
from harness.spec.case import PendingCase
from harness.spec.errors import InputError
from harness.storage.consistency import find_contradictions
from harness.storage.reader import Results, read_results
from harness.storage.schema import ResultEntry


class RunSummary(NamedTuple):
    results: Results  # everything in the output directory, including earlier runs
    requested_results: list[ResultEntry]  # the results that this run measured or reused
    reuse_notices: list[str]
    contradictions: list[str]


class RunPipeline:
    """A benchmark run. The constructor validates the output directory, but creates nothing."""

    def __init__(
        self, cases: list[PendingCase], configuration: RunConfiguration, out: Path | None, input_files: Sequence[Path]
    ) -> None:
        self._cases, self._configuration, self._is_default_directory = cases, configuration, out is None
        self.output_directory = out or Path("results", f"run-{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}")
        ancestor = next(path for path in (self.output_directory, *self.output_directory.parents) if path.exists())
        if not ancestor.is_dir():
            raise InputError(f"{ancestor} is a file; expected a directory for the results (--out)")
        if not os.access(ancestor, os.W_OK):
            raise InputError(f"results cannot be written in {ancestor}; choose another directory with --out")
        check_output_directory(self.output_directory, input_files)

    def execute(
        self, *, command: str, title: str, cluster: Any, observer: ProgressObserver | None = None
    ) -> RunSummary:
        """Measure the results that the output directory lacks, and write its report. `command` reproduces the run."""
        scope = run_benchmark(
            self._cases,
            self._configuration,
            self.output_directory,
            command=command,
            observer=observer,
            title=title,
            cluster=cluster,
            write_gitignore=self._is_default_directory,
        )
        results = read_results(self.output_directory)
        write_report_files(results, self.output_directory)
        return RunSummary(
            results, scope.select_results(results), scope.describe_reuse(results), find_contradictions(results)
        )
