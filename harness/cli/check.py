"""`check`: test a solver for common mistakes."""

from typing import Annotated

import typer

from harness.cli.common import Plugins, load_plugins, print_line


def run_command(
    solver: Annotated[str, typer.Argument(metavar="SOLVER", help="A name, or name:key=value.")],
    plugin: Plugins = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The timeout of one call.")] = 10.0,
) -> int:
    """Test one solver on problems with known answers, and name its likely mistakes."""
    load_plugins(plugin)
    from harness.check import Finding, check

    def print_finding(finding: Finding) -> None:
        for index, line in enumerate(str(finding).splitlines()):  # the later lines are a traceback
            print_line(" " * 8 + line if index else line)

    report = check(solver, timeout=timeout, progress=print_finding)
    for line in ["", *report.format_conclusion()]:
        print_line(line)
    return 0 if report.passed else 1
