"""Downloads a published data set into the cache, which it enters only once it is complete and validated."""

import logging
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import pooch

from harness.problems.catalog import PublishedDataset, get_cache_directory
from harness.spec.errors import InputError

_TIMEOUT_SECONDS = 30  # without receiving any data
_RETRY_COUNT = 2  # pooch waits 1 s, then 2 s


def download_dataset(entry: PublishedDataset, site: str, create_progress_bar: Callable[[str], Any]) -> list[Path]:
    """Download the files from `site`, and return their paths. `create_progress_bar` takes a file name."""
    cache_directory = get_cache_directory()
    cache_directory.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel(logging.WARNING)
    with TemporaryDirectory(dir=cache_directory, prefix=".partial-") as directory:
        urls = [f"{site.rstrip('/')}/{path}" for path in entry.paths]
        files = [_download_file(url, Path(directory).resolve(), create_progress_bar) for url in urls]
        try:
            entry.read(files, check_values=True)
        except InputError as error:
            raise InputError(f"the download is wrong: {str(error).replace(f'{files[0].parent}/', '')}") from None
        # The training file is moved last, since its presence marks the data set as available.
        return [file.replace(cache_directory / file.name) for file in reversed(files)][::-1]


def _download_file(url: str, directory: Path, create_progress_bar: Callable[[str], Any]) -> Path:
    name = PurePosixPath(url).name
    downloader = pooch.HTTPDownloader(progressbar=create_progress_bar(name), chunk_size=2**16, timeout=_TIMEOUT_SECONDS)
    fetcher = pooch.Pooch(directory, "", registry={name: None}, urls={name: url}, retry_if_failed=_RETRY_COUNT)
    try:
        return Path(fetcher.fetch(name, downloader=downloader))
    except (OSError, ValueError) as error:  # the exceptions of the requests library are OSErrors
        response = getattr(error, "response", None)
        cause = f"the server answered {response.status_code}" if response is not None else _get_root_cause(error)
        raise InputError(f"cannot download {url}: {cause}; try again, or pass --mirror") from None


def _get_root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error)
