"""The report's files: the signature of each kind, and the three files that every run writes to its directory."""

from collections.abc import Sequence
from pathlib import Path

from harness.io.output import Output, OutputKind, check_outputs, write_outputs
from harness.report.analysis.grouping import ResultGroup, group_results
from harness.report.formats.dataframe import render_csv
from harness.report.formats.html import render_html
from harness.report.formats.pyperf import render_pyperf
from harness.storage.reader import Results

PAGE_FILENAME, TABLE_FILENAME, SAMPLES_FILENAME = "report.html", "timings.csv", "timings.pyperf.json"

# Keyed by `--format`. The html, csv and pyperf signatures also match every earlier release, so old runs can resume.
OUTPUT_KINDS = {
    "html": OutputKind("a report page", rb"\A<!doctype html>.{,300}img-src data:.{,9}<link rel=.icon. href=.data:,.>"),
    "csv": OutputKind("a results table", rb"\Aproblem,solver,target,status,seconds,accuracy,primal,dual,peak_memory,"),
    "json": OutputKind("a results table", rb'\A\[\s+(\]|\{"problem":[^\n]*,"cold_start":)'),
    "pyperf": OutputKind(
        "a file of timing samples",
        rb'\A\{"version":"1.0","metadata":\{"unit":"second"[^\n]*?\{"name":"[^\n]*?","threads":\d+,"cpu_model_name"',
    ),
    "markdown": OutputKind("a Markdown report", comment_template="<!-- {} -->"),
    "latex": OutputKind("a LaTeX report", comment_template="% {}"),
    "svg": OutputKind("a figure", rb"<dc:title>svm-harness</dc:title>"),
    "pdf": OutputKind("a figure", rb"/Creator \(svm-harness\)"),
}
_RUN_FILE_FORMATS = {TABLE_FILENAME: "csv", SAMPLES_FILENAME: "pyperf", PAGE_FILENAME: "html"}


def check_output_directory(directory: Path, inputs: Sequence[Path] = ()) -> None:
    """Raise InputError if a run's three files cannot be written to `directory`."""
    check_outputs([Output(directory / name, OUTPUT_KINDS[kind]) for name, kind in _RUN_FILE_FORMATS.items()], inputs)


def build_outputs(results: Results, directory: Path, groups: list[ResultGroup]) -> list[Output]:
    contents = {"csv": render_csv(results), "pyperf": render_pyperf(results), "html": render_html(results, groups)}
    return [Output(directory / name, OUTPUT_KINDS[kind], contents[kind]) for name, kind in _RUN_FILE_FORMATS.items()]


def write_report_files(results: Results, directory: Path, groups: list[ResultGroup] | None = None) -> Path:
    """Write the page, the full timing table and the pyperf file, and return the page's path."""
    write_outputs(build_outputs(results, directory, groups or group_results(results)))
    return directory / PAGE_FILENAME
