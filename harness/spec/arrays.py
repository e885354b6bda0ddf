"""Conversion and validation of data matrices, which are C-ordered float64 arrays or canonical CSR arrays."""

from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from harness.spec.errors import InputError

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = Any  # a 2-D float64 array or a scipy.sparse.csr_array

# The arrays that are never written again, by `id`. Problems share these instead of copying them.
_immutable_arrays: WeakValueDictionary[int, NDArray[Any]] = WeakValueDictionary()


def make_read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view of `array`. The flags of `array` itself are unchanged."""
    view = array.view()
    view.flags.writeable = False
    return view


def as_matrix(X: Any, name: str = "X") -> Matrix:
    """Return `X` as a finite, read-only matrix. It is copied only if its dtype or layout has to change."""
    reject_masked(X, name)
    try:
        if np.iscomplexobj(X):
            raise ValueError("it is complex")
        X = sp.csr_array(X, dtype=np.float64) if sp.issparse(X) else np.asarray(X, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a table of real numbers: {error}") from None
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"{name} must have two dimensions, rows and features, neither empty; its shape is {X.shape}")
    if sp.issparse(X):
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        index_dtype = sp.get_index_dtype(maxval=max(X.nnz, *X.shape))
        X.data = make_read_only(np.ascontiguousarray(X.data))
        X.indices, X.indptr = (make_read_only(np.ascontiguousarray(a, index_dtype)) for a in (X.indices, X.indptr))
    else:
        X = make_read_only(X)
    _require_finite(X, name)
    return X


def reject_masked(values: Any, name: str) -> None:
    """Raise InputError for masked cells, whose hidden values `numpy.asarray` would expose as data."""
    parts = values if isinstance(values, list | tuple) else [values]
    if any(np.ma.is_masked(part) for part in parts if isinstance(part, np.ndarray)):
        raise InputError(f"{name} has masked cells; fill them with .filled(value), or remove their rows")


def mark_immutable(X: Matrix) -> None:
    """Record that the memory of `X` is never written again, so that `detach_matrix` need not copy it."""
    for array in _list_arrays(X):
        _immutable_arrays[id(_get_owner(array))] = _get_owner(array)


def detach_matrix(X: Matrix, source: Any) -> Matrix:
    """Return `X`, which is `as_matrix(source)`, in memory that the owner of `source` cannot change."""
    is_copy = not np.may_share_memory(X, source) if isinstance(source, np.ndarray) else isinstance(source, list | tuple)
    if not (is_copy or all(id(_get_owner(array)) in _immutable_arrays for array in _list_arrays(X))):
        X = X.copy()
        for array in _list_arrays(X):
            array.flags.writeable = False
    mark_immutable(X)
    return X


def _list_arrays(X: Matrix) -> list[NDArray[Any]]:
    return [X.data, X.indices, X.indptr] if sp.issparse(X) else [X]


def _get_owner(array: NDArray[Any]) -> NDArray[Any]:
    return array.base if isinstance(array.base, np.ndarray) else array


def _require_finite(X: Matrix, name: str) -> None:
    values = X.data if sp.issparse(X) else X.ravel()
    if np.isfinite([values.min(initial=0.0), values.max(initial=0.0)]).all():
        return
    k = int(np.argmin(np.isfinite(values)))
    i, j = (np.searchsorted(X.indptr, k, side="right") - 1, X.indices[k]) if sp.issparse(X) else divmod(k, X.shape[1])
    raise InputError(f"{name} holds {values[k]} in row {i + 1}, feature {j + 1}; every value must be finite")


def to_dense(X: Matrix) -> Vector:
    return X.toarray() if sp.issparse(X) else np.asarray(X, dtype=np.float64)


def compute_squared_norms(X: Matrix) -> Vector:
    """Return ‖x‖² for each row x of `X`."""
    if sp.issparse(X):
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X)
