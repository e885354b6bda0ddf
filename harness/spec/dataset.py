"""The return type of data set plugins and file readers."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows (dense or SciPy sparse) with their original labels, and an optional test split."""

    X: Any
    y: Any
    X_test: Any = None
    y_test: Any = None
    credit: str = ""
