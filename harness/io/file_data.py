"""The result of `read_data`."""

from dataclasses import dataclass
from typing import Any

from harness.spec.dataset import Dataset


@dataclass(frozen=True, eq=False, kw_only=True)
class FileData(Dataset):
    """A data set, with the metadata about its file that is shown to the user or needed to export a model."""

    notes: tuple[str, ...] = ()  # what the reader detected
    feature_indices: Any = None  # for LIBSVM text, each column's index in the file
    has_dropped_indices: bool = False  # --drop removed some of the LIBSVM file's indices
    is_sorted: bool = True  # the LIBSVM file, or its test split if it has one, lists indices in ascending order
