"""`fetch`: download classic data sets into the cache."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.cli.common import Plugins, load_plugins, print_line, print_to_stderr
from harness.spec.errors import InputError, build_unknown_name_error

if TYPE_CHECKING:
    from harness.problems.catalog import PublishedDataset


def run_command(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Names from `list`.")] = None,
    suite: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Fetch what this suite uses. May be repeated.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A copy of the LIBSVM site's datasets/ directory to use.")
    ] = None,
    plugins: Plugins = None,
) -> int:
    """Download classic data sets into the cache."""
    load_plugins(plugins)
    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise InputError(f"--mirror {mirror}: give an http:// or https:// address; for a directory, set HARNESS_DATA")
    has_failure = False
    entries = _select_datasets(names or [], suite or [])
    for entry in entries:
        try:
            print_line(f"{entry.name}: {_fetch_dataset(entry, mirror, is_named=entry.name in (names or []))}")
        except InputError as error:
            print_to_stderr(f"error: {entry.name}: {error}")
            has_failure = True
    if not entries:
        print("Nothing to download: the data is generated, bundled or in your own files.")
    return 2 if has_failure else 0


def _select_datasets(names: list[str], suites: list[str]) -> "list[PublishedDataset]":
    from harness.problems.catalog import published_datasets
    from harness.problems.sources import RegisteredSource
    from harness.problems.suite import load_suite
    from harness.registry.datasets import list_datasets

    downloadable_names = [name for name, entry in published_datasets.items() if entry.paths]
    if not names and not suites:
        raise InputError(f"give --suite NAME, or some of: {', '.join(downloadable_names)}")
    for name in set(names) - {entry.name for entry in list_datasets()}:
        raise build_unknown_name_error("data set", name, downloadable_names)
    sources = [definition.source for suite in suites for definition in load_suite(suite).definitions]
    suite_dataset_names = [source.name for source in sources if isinstance(source, RegisteredSource)]
    return [
        published_datasets[name] for name in dict.fromkeys(names + suite_dataset_names) if name in published_datasets
    ]


def _fetch_dataset(entry: "PublishedDataset", mirror: str | None, *, is_named: bool) -> str:
    """Download the data set unless a valid copy exists, and return a status line."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    from harness.problems.catalog import get_cache_directory
    from harness.problems.download import download_dataset

    if local_files := entry.find_files():
        is_cached = local_files[0].parent == get_cache_directory() and entry.paths
        try:
            entry.read(local_files, check_values=bool(is_cached))
            if not is_cached or len(local_files) == len(entry.paths):
                return f"already in {local_files[0].parent}"
        except InputError:
            if not is_cached:  # a damaged copy in the cache is replaced; the user's own is not
                raise
    if not entry.paths:
        advice = "has no download; put its file in the directory that HARNESS_DATA names"
        if is_named:
            raise InputError(f"it {advice}")
        return f"skipped, as it {advice}"
    columns = ("{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        files = download_dataset(entry, mirror or entry.site, lambda name: _DownloadProgressBar(progress, name))
    validation = "values checked" if entry.checksums else "shape and class counts checked"
    return f"{sum(entry.counts):,} × {entry.features:,}, {validation}, in {files[0].parent}"


class _DownloadProgressBar:
    """Adapts a rich progress bar to the interface that pooch calls."""

    def __init__(self, progress: Any, name: str) -> None:
        self.progress, self.task, self.total = progress, progress.add_task(name, total=None), 0
        if progress.disable:
            print_to_stderr(f"downloading {name}")

    def update(self, byte_count: int) -> None:
        self.progress.update(self.task, total=self.total or None, advance=byte_count)

    def reset(self) -> None:
        self.progress.reset(self.task)

    def close(self) -> None:
        self.progress.remove_task(self.task)
