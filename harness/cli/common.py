"""Options, printing and loading that several commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.spec.errors import InputError
from harness.spec.text import make_printable

if TYPE_CHECKING:
    from harness.storage.reader import Results

Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin",
        metavar="FILE",
        help="A .py file of solvers or data sets, or a .toml file that declares a program. May be repeated.",
    ),
]


def build_option(flag: str, metavar: str, help_text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_text)


def print_line(message: str) -> None:
    """Print `message` as one line, with control characters escaped."""
    print(make_printable(message), flush=True)


def print_to_stderr(message: str) -> None:
    print(make_printable(message), file=sys.stderr)


def load_plugins(paths: list[Path] | None) -> None:
    """Load the installed plugins, then `paths`. A failure prints a warning for the first, and raises for the second."""
    from harness import external
    from harness.registry import plugins
    from harness.registry.plugin_registry import load_errors

    plugins.load_installed_plugins()
    while load_errors:
        print_to_stderr(f"warning: {load_errors.pop(0)}")
    for path in paths or []:
        if not path.is_file():
            raise InputError(f"--plugin {path}: no such file")
        if path.suffix == ".py":
            plugins.load_file(path)
        elif path.suffix == ".toml":
            external.load(path)
        else:
            raise InputError(f"--plugin {path}: expected a .py file, or a .toml file that declares a program")
        if load_errors:
            message = "; ".join(load_errors)
            load_errors.clear()
            raise InputError(message)


def load_results_with_warnings(directory: Path) -> "Results":
    """Read a results directory, and print a warning for each damaged record and for an unfinished run."""
    from harness.report.analysis.completion import describe_unfinished
    from harness.storage.reader import read_results

    results = read_results(directory)
    for line in results.damaged_records:
        print_to_stderr(f"warning: {directory}: damaged record left out: {line}")
    if notice := describe_unfinished(results):
        print_to_stderr(f"warning: {directory}: {notice}")
    return results
