"""`merge`: join results directories into a new one."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import load_results_with_warnings, print_line

if TYPE_CHECKING:
    from harness.storage.merge import Renames
    from harness.storage.reader import Results


def run_command(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Results directories; not modified.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new directory.")],
) -> None:
    """Join results directories. Times from different machines are never ranked together."""
    from harness.report.outputs import check_output_directory, write_report_files
    from harness.storage.merge import merge_results

    sources = list(map(load_results_with_warnings, directories))
    check_output_directory(out)
    written_count, solver_renames = merge_results(sources, out)
    merged = load_results_with_warnings(out)
    for line in _describe_merge(merged, written_count, solver_renames):
        print_line(line)
    print_line(f"Report: {write_report_files(merged, out)}")


def _describe_merge(merged: "Results", written_count: int, solver_renames: "Renames") -> Iterator[str]:
    from harness.report.formatting import format_count

    yield f"Merged {format_count(len(merged.results), 'result')}."
    solver_names = {new_name: name for (name, _), new_name in solver_renames.items()}
    for kind, stored_names in (("problem", merged.stored_names), ("solver", solver_names)):
        versions = defaultdict(list)
        for new_name, name in stored_names.items():
            versions[name].append(new_name)
        for name, new_names in versions.items():
            yield f"The {kind} {name} has several versions; kept as {', '.join(new_names)}."
    if repeat_count := written_count - len(merged.results):
        yield f"Measured more than once: {format_count(repeat_count, 'result')}. All are stored; the newest count."
    if (machine_count := len({result.machine for result in merged.results})) > 1:
        yield f"The results come from {machine_count} machines, which are ranked apart."
