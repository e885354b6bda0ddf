"""The adapter for ReHLine."""

from __future__ import annotations

import harness


@harness.solver(
    "rehline",
    sparse=True,
    tuning={"intercept_scaling": [1.0, 3.0, 10.0]},
    peer=True,
    optional=True,
    requires=["rehline"],
    install="pip install rehline",
    note="Solves a neighbouring problem, with the intercept penalised, so it may stop short of tight targets. "
    "The verifier supplies the best intercept for its w. Single-threaded.",
)
def rehline(problem: harness.Problem, tol: float, *, intercept_scaling: float = 3.0, seed: int = 0) -> harness.Solution:
    """ReHLine's dual coordinate descent.

    Dai and Qiu, "ReHLine: regularized composite ReLU-ReHU loss minimization with linear computation and linear
    convergence", 2023. It minimises Σ max(0, u_i x_i·β + v_i) + ½‖β‖², the hinge form when u = −Cy and v = C. The
    intercept is a constant column, as in its own classifier. `tol` bounds that problem's relative duality gap.
    """
    import numpy as np
    import scipy.sparse as sp
    from rehline import ReHLine_solver

    from . import _shared

    X = _shared.choose_storage(problem, max_sparse_density=0.25)
    constant = np.full((len(problem.y), 1), float(intercept_scaling))
    result = ReHLine_solver(
        X=sp.hstack([X, sp.csr_array(constant)], format="csr") if sp.issparse(X) else np.hstack([X, constant]),
        U=-problem.C * problem.y[None],
        V=np.full((1, len(problem.y)), problem.C),
        tol=tol,
        max_iter=_shared.choose_max_iterations(problem, min_iterations=300_000),
        verbose=0,
        coordinate_seed=seed % 2**31,
    )
    converged = None if result.converged else False  # it converges to the neighbouring optimum
    return harness.Solution(w=np.array(result.beta[:-1]), converged=converged, iterations=result.niter)
