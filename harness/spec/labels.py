"""Validation of class labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.spec.arrays import reject_masked
from harness.spec.errors import InputError


def validate_labels(y: Any, row_count: int, name: str = "y") -> NDArray[Any]:
    """Return `y` as an array of `row_count` labels that can be sorted, with none missing."""
    reject_masked(y, name)
    labels = np.asarray(y)
    if labels.shape != (row_count,):
        raise InputError(f"{name} must hold one label for each of {row_count} rows; its shape is {labels.shape}")
    is_missing = np.zeros(row_count, bool)
    if labels.dtype.kind in "fcmM":
        is_missing = ~np.isfinite(labels)
    elif labels.dtype.kind == "O" or (labels.dtype.kind in "SU" and isinstance(y, list | tuple)):
        import pandas as pd

        is_missing = pd.isna(np.asarray(y, dtype=object))  # NumPy turns a NaN among strings into "nan"
    if is_missing.any():
        raise InputError(f"{name}: the label of row {is_missing.argmax() + 1} is missing or not finite")
    if labels.dtype.kind == "O":
        try:
            sorted(set(labels))
        except TypeError:
            raise InputError(f"{name} mixes labels of different types; expected all numbers or all text") from None
    return labels
