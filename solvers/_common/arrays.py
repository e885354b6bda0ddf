"""Array types, and the flat form in which compiled loops read the rows of a matrix."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Matrix: TypeAlias = Any  # a C-ordered array or a canonical csr_array
PackedRows: TypeAlias = tuple[Any, Any, Any]


def pack_rows(X: Matrix, column_dtype: type = np.uint32, start_dtype: type = np.uint64) -> PackedRows:
    """Return read-only CSR arrays (values, columns, starts) without copying the values. Dense rows get no columns.

    Unsigned indices spare numba the test for a negative index, which lets dense loops vectorise.
    """
    arrays: PackedRows
    if isinstance(X, np.ndarray):
        arrays = X.ravel(), np.empty(0, column_dtype), np.arange(0, X.size + 1, X.shape[1], dtype=start_dtype)
    else:
        arrays = X.data.ravel(), X.indices.astype(np.int32, copy=False).view(column_dtype), X.indptr.astype(start_dtype)
    for array in arrays:
        array.flags.writeable = False  # as the problem's own arrays are; to numba that is a different type
    return arrays
