"""The adapter for oneDAL, in float64 and in float32."""

from __future__ import annotations

from typing import Any

import harness

_DECLARATIONS: dict[str, Any] = {
    "kernels": {"linear", "poly", "rbf"},
    "sparse": True,
    "peer": True,
    "optional": True,
    "requires": ["onedal"],
    "install": "pip install scikit-learn-intelex",
}
_NOTE = "Can stop on a stall without saying so, so it never claims to have converged."


@harness.solver("onedal", note=_NOTE, **_DECLARATIONS)
def onedal(problem: harness.Problem, tol: float, *, threads: int = 1) -> harness.Solution:
    """Intel oneDAL's block SMO ("thunder"), in float64."""
    return _run_onedal(problem, tol, "float64", threads)


@harness.solver("onedal-f32", note=f"Rounds the data to float32. {_NOTE}", **_DECLARATIONS)
def onedal_f32(problem: harness.Problem, tol: float, *, threads: int = 1) -> harness.Solution:
    """Intel oneDAL's block SMO ("thunder"), in float32."""
    return _run_onedal(problem, tol, "float32", threads)


def _run_onedal(problem: harness.Problem, tol: float, dtype: str, threads: int) -> harness.Solution:
    """Call the layer beneath scikit-learn-intelex's SVC, which cannot fall back to scikit-learn."""
    import daal4py
    import numpy as np
    from onedal.svm import SVC

    from . import _shared

    if problem.max_diagonal > float(np.finfo(dtype).max):
        raise harness.Unsupported(f"max K(x, x) = {problem.max_diagonal:.1e} overflows {dtype}")
    daal4py.daalinit(threads)
    max_iterations = _shared.choose_max_iterations(problem, min_iterations=1000)
    cache_mb, kernel_arguments = _shared.choose_cache_mb(problem), _shared.get_kernel_arguments(problem)
    model = SVC(C=problem.C, tol=tol, cache_size=cache_mb, max_iter=max_iterations, **kernel_arguments)
    # Sparse rows are faster below a density of 6%, but with a kernel they can stall where dense ones converge.
    X = _shared.choose_storage(problem, max_sparse_density=0.06 if problem.kernel.name == "linear" else 0.03)
    X = X.astype(dtype)  # a copy, because oneDAL requires writable arrays
    model.fit(X, (problem.y > 0).astype(dtype), class_count=2)
    alpha, b = _shared.extract_alpha(problem, model), float(model.intercept_[0])
    iterations = int(np.ravel(model.n_iter_)[0])
    converged = False if iterations >= max_iterations else None
    return harness.Solution(alpha=alpha, b=b, converged=converged, iterations=iterations)
