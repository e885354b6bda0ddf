"""A solver that yields improving answers: python -m harness check admm --plugin generator.py"""

from collections.abc import Iterator

import numpy as np

import harness


@harness.solver("admm", kernels={"linear", "poly", "rbf"})
def admm(problem: harness.Problem, tol: float, *, rounds: int = 1000) -> Iterator[harness.Solution]:
    """ADMM on the dual: one copy of alpha satisfies the equality constraint, and the other the bounds."""
    y, n = problem.y, len(problem.y)
    Q = np.outer(y, y) * problem.kernel(problem.X, problem.X)
    rho = max(1 / problem.C, 1e-8 * Q.trace())
    inverse = np.linalg.inv(Q + rho * np.eye(n))
    inverse -= np.outer(inverse @ y, inverse @ y) / (y @ inverse @ y)  # so that y . alpha = 0
    box_alpha, scaled_dual = np.zeros(n), np.zeros(n)
    for _ in range(rounds):
        for _ in range(10):
            alpha = inverse @ (1 + rho * (box_alpha - scaled_dual))
            box_alpha = np.clip(alpha + scaled_dual, 0, problem.C)
            scaled_dual += alpha - box_alpha
        yield harness.Solution(alpha=box_alpha)  # the harness stops it once every target is met
