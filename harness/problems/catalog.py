"""The catalog of published data sets: their expected contents, and the location of their local files."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from harness.registry.datasets import dataset
from harness.spec.errors import InputError, MissingData

if TYPE_CHECKING:
    from harness.spec.dataset import Dataset

published_datasets: dict[str, PublishedDataset] = {}


@dataclass(frozen=True)
class PublishedDataset:
    """`published` describes the fields."""

    name: str
    features: int
    counts: tuple[int, ...]
    test_rows: int | None
    highest_index: int | None
    site: str
    paths: tuple[str, ...]
    convert: Callable[[Dataset], Dataset] | None
    checksums: tuple[str, ...] = ()

    def find_files(self) -> list[Path]:
        """Return the training file and, if it exists, the test file: from HARNESS_DATA, else from the cache."""
        stems = (self.name, f"{self.name}.t") if self.test_rows else (self.name,)
        user_directory = os.environ.get("HARNESS_DATA")
        for directory in (*([Path(user_directory).expanduser()] if user_directory else []), get_cache_directory()):
            files = [_find_file(directory, stem) for stem in stems]
            if files[0]:
                return [path for path in files if path]
        return []

    def read(self, files: Sequence[Path], *, check_values: bool = False) -> Dataset:
        """Read `files`, and validate the shape, the class counts and, if `check_values`, the checksums."""
        import numpy as np

        from harness.io.loader import read_data
        from harness.problems.checksum import compute_checksum

        data: Dataset = read_data(*files[:2])
        row_count, feature_count = data.X.shape
        counts = sorted(np.unique(data.y, return_counts=True)[1].tolist())
        if feature_count not in (self.features, self.highest_index) or counts != sorted(self.counts):
            raise InputError(
                f"{files[0]} is not {self.name}: it has {row_count:,} × {feature_count:,} in classes of {counts[:30]}, "
                f"not {sum(self.counts):,} × {self.features:,} in classes of {sorted(self.counts)}"
            )
        if data.y_test is not None and len(data.y_test) != self.test_rows:
            raise InputError(
                f"{files[1]} is not the test split of {self.name}: it has {len(data.y_test):,} rows, "
                f"not {self.test_rows:,}"
            )
        splits = ((data.X, data.y), (data.X_test, data.y_test))
        for file, split, expected in zip(files, splits, self.checksums if check_values else (), strict=False):
            if (checksum := compute_checksum(*split)) != expected:
                raise InputError(
                    f"{file} is not {self.name}: its values have the checksum {checksum}, not {expected}; to use such "
                    "a copy, put it in the directory that HARNESS_DATA names"
                )
        data = replace(data, notes=(f"read from {files[0]}",))  # type: ignore[call-arg]
        return self.convert(data) if self.convert else data


def published(
    name: str,
    summary: str,
    *,
    credit: str,
    features: int,
    counts: Sequence[int],
    test_rows: int | None = None,
    highest_index: int | None = None,
    site: str = "",
    paths: Sequence[str] = (),
    convert: Callable[[Dataset], Dataset] | None = None,
    checksums: Sequence[str] = (),
) -> None:
    """Register a data set that is read from the files NAME and NAME.t, as LIBSVM text or .csv, compressed or not.

    counts: the number of training rows in each class, in any order, since copies spell the labels differently.
    highest_index: the width of the training file, if it is less than `features`.
    site, paths: where `fetch` finds the training file and the test file. Without them it cannot be downloaded.
    convert: normalises copies from different sources to one form.
    checksums: of the values in each file, which `fetch` checks. Its error message includes the actual checksum.
    """
    entry = PublishedDataset(
        name, features, tuple(counts), test_rows, highest_index, site, tuple(paths), convert, tuple(checksums)
    )

    def load(*, test: bool = True) -> Dataset:
        if files := entry.find_files():
            return entry.read(files if test else files[:1])
        hint = f"run `python -m harness fetch {name}`, or " if paths else ""
        raise MissingData(f"{name} is not on this machine: {hint}put its file in the directory that HARNESS_DATA names")

    load.__doc__ = f"{summary}: {sum(counts):,} × {features:,}, {len(counts)} classes."
    if published_datasets.setdefault(name, entry) is not entry:
        raise InputError(f"the published data set {name!r} is registered already; rename this one")
    dataset(name, credit=credit)(load)


def get_cache_directory() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("svm-harness") / "data"


def _find_file(directory: Path, stem: str) -> Path | None:
    names = (stem + suffix + compression for suffix in ("", ".csv") for compression in ("", ".bz2", ".gz", ".xz"))
    return next((directory / name for name in names if (directory / name).is_file()), None)
