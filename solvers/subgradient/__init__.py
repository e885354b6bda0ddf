"""Stochastic subgradient descent on the hinge form."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import harness


@harness.solver(
    "subgradient",
    kernels=("linear", "poly", "rbf"),
    sparse=True,
    requires=("numba",),
    note="A first-order method with a bounded budget: expect it to reach only the loose targets.",
)
def subgradient(problem: harness.Problem, tol: float, *, seed: int = 0, epochs: int = 0) -> Iterator[harness.Solution]:
    """Averaged stochastic subgradient steps on the hinge form, with a free intercept."""
    import numpy as np

    from .driver import solve

    if epochs < 0:
        raise harness.InputError(f"subgradient's epochs must be at least 1, or 0 to choose by size, not {epochs}")
    if seed < 0:
        raise harness.InputError(f"subgradient's seed must be at least 0, not {seed}")
    # The error state is set for each step, since a generator's context would leak into its caller between yields.
    compute_next = np.errstate(all="ignore")(partial(next, solve(problem, tol, seed, epochs), None))
    yield from iter(compute_next, None)
