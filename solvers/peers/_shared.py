"""Helpers that several adapters use."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn
from sklearn.exceptions import ConvergenceWarning

import harness

_MAX_CACHE_MB, _SMALL_CACHE_MB = 4096, 16
_INT32_MAX = 2**31 - 1
_MAX_DENSE_ENTRIES = 2**27  # 1 GB


def choose_max_iterations(problem: harness.Problem, *, min_iterations: int) -> int:
    """Return `min_iterations` up to 50 rows, then growing as rows³, so that larger problems reach the timeout first."""
    return int(min(min_iterations * max(1.0, len(problem.y) / 50) ** 3, _INT32_MAX))


def choose_cache_mb(problem: harness.Problem) -> int:
    """Return the size of a peer's kernel cache: 4 GB, or 70% of the memory that is left beside its copies of X."""
    if 8 * len(problem.y) ** 2 < _SMALL_CACHE_MB * 2**20:  # all of K fits, and querying the memory would be timed
        return _MAX_CACHE_MB
    available_mb = (harness.get_available_memory() - 24 * problem.X.size) / 2**20
    return int(min(_MAX_CACHE_MB, max(_SMALL_CACHE_MB, 0.7 * available_mb)))


def choose_storage(problem: harness.Problem, *, max_sparse_density: float) -> Any:
    """Return X as a dense array if its density exceeds `max_sparse_density`, and otherwise as CSR."""
    X, entry_count = problem.X, problem.X.shape[0] * problem.X.shape[1]
    if not problem.sparse:
        return X if np.count_nonzero(X) > max_sparse_density * entry_count else sp.csr_array(X)
    if X.nnz > max_sparse_density * entry_count and entry_count <= _MAX_DENSE_ENTRIES:
        return X.toarray()
    if X.indices.dtype != np.int32:
        raise harness.Unsupported(f"it needs 32-bit sparse indices, and X has {X.indices.dtype} indices")
    return X


def get_kernel_arguments(problem: harness.Problem) -> dict[str, Any]:
    """Return the kernel as arguments of SVC. With a numeric `gamma`, SVC does not compute the variance of X."""
    return {"kernel": problem.kernel.name, "gamma": 1.0, **vars(problem.kernel)}


def extract_alpha(problem: harness.Problem, model: Any) -> Any:
    """Return α for every row from a fitted SVC, whose `dual_coef_` is α∘y on the rows `support_`."""
    coef = model.dual_coef_.toarray() if sp.issparse(model.dual_coef_) else model.dual_coef_
    alpha = np.zeros(len(problem.y))
    alpha[model.support_.astype(np.intp)] = coef.ravel()
    return alpha * problem.y


@contextmanager
def disable_sklearn_checks() -> Iterator[None]:
    """Skip the input checks that a Problem has already passed, and suppress ConvergenceWarning."""
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield
