"""`publish`: write a static site of runs."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.common import load_results_with_warnings, print_line


def run_command(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Results directories.")],
    out: Annotated[Path, typer.Option(metavar="SITE", help="The site's directory.")],
) -> None:
    """Write a static site with an index of runs, ready for GitHub Pages. Nothing is uploaded."""
    from harness.report.formats.site import publish_site

    runs = {directory.resolve(): load_results_with_warnings(directory) for directory in directories}
    index_path, unlisted_runs = publish_site([(path.name, results) for path, results in runs.items()], out)
    if unlisted_runs:
        print_line(f"The index no longer lists {', '.join(unlisted_runs)}, whose pages remain; name them to list them.")
    print_line(f"Site: {index_path}")
