"""The adapter for LIBSVM, as scikit-learn ships it."""

from __future__ import annotations

from typing import Any

import harness

# On separable data no multiplier comes near this C, so the solution is that of the hard margin.
_HUGE_C = 1e100
_MAX_GRAM_ROWS = 4000


@harness.solver(
    "libsvm",
    kernels={"linear", "poly", "rbf"},
    hard_margin=True,
    sparse=True,
    peer=True,
    requires=["sklearn"],
    note="Single-threaded, and keeps kernel values in float32. The hard margin is run as a huge C.",
)
def libsvm(problem: harness.Problem, tol: float, *, shrinking: bool = True) -> harness.Solution:
    """LIBSVM's SMO, through scikit-learn's SVC.

    Chang and Lin, "LIBSVM: a library for support vector machines", 2011. `tol` bounds the maximal violating pair.
    """
    from sklearn.svm import SVC

    from . import _shared

    model = SVC(
        C=_HUGE_C if problem.hard_margin else problem.C,
        tol=tol,
        shrinking=shrinking,
        cache_size=_shared.choose_cache_mb(problem),
        max_iter=_shared.choose_max_iterations(problem, min_iterations=2_000_000),
        **_shared.get_kernel_arguments(problem),
    )
    try:
        with _shared.disable_sklearn_checks():
            model.fit(_shared.choose_storage(problem, max_sparse_density=0.08), problem.y)
    except ValueError as error:
        if "not finite" not in str(error):
            raise
        raise harness.GaveUp("its multipliers are not finite: the kernel's values overflow float32") from None
    alpha = _shared.extract_alpha(problem, model)
    is_converged = model.fit_status_ == 0 and bool(alpha.max() < _HUGE_C)
    if problem.hard_margin and not is_converged:
        _reject_overlap(problem, alpha)
    b, iterations = model.intercept_[0], int(model.n_iter_[0])
    return harness.Solution(alpha=alpha, b=b, converged=is_converged, iterations=iterations)


def _reject_overlap(problem: harness.Problem, alpha: Any) -> None:
    """Raise NotSeparable if `alpha` is a witness. If the classes overlap, α diverges in the direction of one."""
    from .._common.feature_space import build_feature_space
    from .._common.infeasibility import OverlapDetector, reject_rbf_overlap

    space = build_feature_space(problem, _MAX_GRAM_ROWS)
    reject_rbf_overlap(problem, space)
    detector = OverlapDetector(problem, space)
    detector.update_witness(alpha)
    detector.reject_overlap()
