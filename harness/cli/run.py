"""`run`: benchmark solvers on a suite or on data files."""

import shlex
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer

from harness.cli.common import Plugins, load_plugins, print_to_stderr
from harness.cli.common import build_option as option
from harness.cli.data_options import DataOptions, with_data_options
from harness.spec.errors import InputError


@with_data_options
def run_command(
    *,
    context: typer.Context,
    suite_names: Annotated[list[str] | None, option("--suite", "NAME", "A name (all, quick, …) or a file.")] = None,
    problem: Annotated[list[str] | None, option("--problem", "PATTERN", "Only these problems, as in 'moons*'.")] = None,
    solver: Annotated[list[str] | None, option("--solver", "NAME", "NAME or NAME:key=value,…; repeatable.")] = None,
    peers: Annotated[bool, typer.Option("--peers", help="Add the optional peer solvers.")] = False,
    plugin: Plugins = None,
    target: Annotated[list[float] | None, option("--target", "NUMBER", "Accuracy to prove (1e-2, 1e-4, 1e-6).")] = None,
    repeats: Annotated[int | None, option("--repeats", "N", "Timing samples (5; up to 20 while unstable).")] = None,
    max_repeats: Annotated[int | None, option("--max-repeats", "N", "Maximum samples of an unstable median.")] = None,
    budget: Annotated[str | None, option("--budget", "TIME", "No extra samples after this total time (1s).")] = None,
    timeout: Annotated[str | None, option("--timeout", "TIME", "Timeout of one call, as in 90 or 10m (60).")] = None,
    memory: Annotated[str | None, option("--memory", "SIZE", "Limit of a solver, as in 4GB (80% of all).")] = None,
    threads: Annotated[list[str] | None, option("--threads", "LIST", "As in 1,2,4 (one for each core).")] = None,
    seed: Annotated[int | None, option("--seed", "N", "The first seed of solvers that take one (0).")] = None,
    out: Annotated[Path | None, option("--out", "DIR", "The results directory. An existing one is resumed.")] = None,
    cluster: Annotated[str | None, option("--cluster", "ADDRESS", "Run on this Dask scheduler's workers.")] = None,
    shard: Annotated[str | None, option("--shard", "K/N", "Only every N-th problem, from the K-th on.")] = None,
    show_rows: Annotated[
        bool, typer.Option("--show-rows", help="Store and draw up to 400 rows of your two-feature files.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if any solver or KKT verdict fails.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and measure nothing.")] = False,
    data: DataOptions,
) -> int:
    """Benchmark solvers, verify their answers, and write a report."""
    if not suite_names and not data.data:
        raise InputError("nothing to run; give --suite quick, --suite all or --data FILE")
    from rich.console import Console

    from harness.cli.progress import print_plan, show_progress
    from harness.pipeline import RunPipeline
    from harness.problems.suite import load_suite
    from harness.registry.solvers import Solver, list_default_solvers, list_solvers
    from harness.report.formats.terminal import print_summary
    from harness.runner.case_selection import select_cases
    from harness.runner.plan import configure_run
    from harness.runner.settings import merge_settings

    installed_names = {entry.name for entry in list_solvers()}
    load_plugins(plugin)
    suites = [load_suite(name, use_problem_targets=not target) for name in suite_names or []]
    options: dict[str, Any] = {"targets": target, "repeats": repeats, "max_repeats": max_repeats, "budget": budget}
    options |= {"timeout": timeout, "memory": memory, "threads": threads, "seed": seed, "show_rows": show_rows or None}
    settings = merge_settings(*(suite.settings for suite in suites), options)
    solvers: list[str | Solver] = [*(solver or settings.solvers or list_default_solvers())]
    if not solver:
        solvers += [entry for entry in list_solvers() if entry.name not in installed_names]
    if peers:
        solvers += [entry for entry in list_solvers() if entry.peer and entry.optional]
    configuration = configure_run(solvers, settings)
    cases = [case for suite in suites for case in suite.cases] + data.load_cases(print_to_stderr)
    cases = select_cases(cases, problem or (), shard)
    input_files = [*data.list_files(), *(path for suite in suites for path in suite.list_files())]
    pipeline = RunPipeline(cases, configuration, out, input_files)
    directory = pipeline.output_directory
    if dry_run:
        print_plan(cases, configuration, directory)
        return 0
    command_line, title = _format_command_line(context.obj or []), " + ".join(suite.name for suite in suites)
    try:
        with show_progress(cases, configuration) as observer:
            summary = pipeline.execute(command=command_line, title=title, cluster=cluster, observer=observer)
    except (KeyboardInterrupt, OSError):
        if directory.is_dir():
            print_to_stderr(
                f"Stopped. What was finished is stored; to resume, run again with --out {shlex.quote(str(directory))}"
            )
        raise
    print_summary(summary.results, directory, Console(highlight=False))
    for notice in summary.reuse_notices:
        print_to_stderr(notice)
    for contradiction in summary.contradictions:
        print_to_stderr(f"error: bounds contradict each other: {contradiction}")
    has_failure = any(result.status.is_failure or result.kkt_failed for result in summary.requested_results)
    return int(bool(summary.contradictions) or (strict and has_failure))


def _format_command_line(arguments: list[str]) -> str:
    """Return the command to store. It omits --out and --cluster, which can name a host and do not affect results."""
    from harness.storage.redaction import redact_paths

    omitted_flags = ("--out", "--cluster")
    stored_arguments = [
        redact_paths(argument)
        for previous, argument in pairwise(["", *arguments])
        if argument.partition("=")[0] not in omitted_flags and previous not in omitted_flags
    ]
    return shlex.join(["python", "-m", "harness", *stored_arguments])
