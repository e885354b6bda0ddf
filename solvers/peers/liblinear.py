"""The adapter for LIBLINEAR, as scikit-learn ships it."""

from __future__ import annotations

import harness


@harness.solver(
    "liblinear",
    sparse=True,
    tolerances=[10 ** (-k / 2) for k in range(-2, 17)],
    tuning={"intercept_scaling": [1.0, 3.0, 10.0]},
    peer=True,
    requires=["sklearn"],
    note="Solves a neighbouring problem, with the intercept penalised, so it may stop short of tight targets. "
    "The verifier supplies the best intercept for its w. Single-threaded.",
)
def liblinear(
    problem: harness.Problem, tol: float, *, intercept_scaling: float = 3.0, seed: int = 0
) -> harness.Solution:
    """LIBLINEAR's dual coordinate descent, through scikit-learn's LinearSVC.

    Fan and others, "LIBLINEAR: a library for large linear classification", 2008. `tol` bounds the spread of the
    projected gradient. The penalty on b is ½(b / intercept_scaling)²: a larger scaling is closer, and slower.
    """
    from sklearn.svm import LinearSVC

    from . import _shared

    max_iterations = _shared.choose_max_iterations(problem, min_iterations=500_000)
    model = LinearSVC(
        C=problem.C,
        loss="hinge",
        dual=True,
        tol=tol,
        intercept_scaling=intercept_scaling,
        max_iter=max_iterations,
        random_state=seed % 2**32,
    )
    with _shared.disable_sklearn_checks():
        model.fit(problem.X, problem.y)  # LIBLINEAR copies dense and sparse X alike into lists of non-zeros
    converged = None if model.n_iter_ < max_iterations else False  # it converges to the neighbouring optimum
    return harness.Solution(w=model.coef_[0], converged=converged, iterations=int(model.n_iter_))
