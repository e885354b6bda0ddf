"""`list`: the solvers, suites and data sets that are registered."""

import inspect
import shutil
import textwrap
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import typer

from harness.cli.common import Plugins, load_plugins
from harness.spec.text import make_printable


def run_command(
    kind: Annotated[
        Literal["all", "solvers", "suites", "data"], typer.Argument(help="`data` also shows the options.")
    ] = "all",
    plugin: Plugins = None,
) -> None:
    """List the solvers, suites and data sets."""
    from harness.registry.datasets import list_datasets
    from harness.registry.plugins import find_suite_files
    from harness.registry.solvers import list_solvers

    load_plugins(plugin)
    if kind in ("all", "solvers"):
        print("Solvers")
        for solver in list_solvers():
            flags = {"hard margin": solver.hard_margin, "sparse": solver.sparse, "generator": solver.is_generator}
            flags |= {"peer": solver.peer, "joins with --solver or --peers": solver.optional}
            options = {key: value for key, value in solver.defaults.items() if key not in ("seed", "threads")}
            details = [", ".join([*solver.kernels, *filter(flags.get, flags)]), _format_options(options)]
            for key, values in solver.tuning.items():
                details.append(f"a run counts the best of {key}={', '.join(map(str, values))}")
            _print_entry(solver.name, solver.summary, *details, solver.describe_missing_dependencies() or "")
    if kind in ("all", "suites"):
        print("Suites")
        for name, path in sorted(find_suite_files().items()):
            _print_entry(name, tomllib.loads(path.read_text(encoding="utf-8-sig")).get("description", ""))
    if kind == "all":
        print("Data sets (`list data` describes them)")
        _print_entry("", ", ".join(dataset.name for dataset in list_datasets()), indent=2)
    if kind == "data":
        print("Data sets")
        for dataset in list_datasets():
            _print_entry(dataset.name, dataset.summary, _format_options(dataset.defaults))


def _format_options(defaults: Mapping[str, Any]) -> str:
    options = [key if value is inspect.Parameter.empty else f"{key}={value}" for key, value in defaults.items()]
    return f"options: {', '.join(options)}" if options else ""


def _print_entry(name: str, *paragraphs: str, indent: int = 18) -> None:
    width = min(100, shutil.get_terminal_size().columns)
    lines = [line for text in paragraphs for line in textwrap.wrap(make_printable(text), max(20, width - indent))]
    for index, line in enumerate(lines or [""]):
        print(f"{f'  {make_printable(name)} ' if name and not index else '':{indent}}{line}".rstrip())
