"""The return type of a solver."""

from dataclasses import dataclass

from harness.spec.arrays import Vector


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution:
    """A model, f(x) = w·x + b or f(x) = Σ coef_i K(x_i, x) + b, and the multipliers α if the solver has them.

    The model is `w` if given, else `coef`, else α∘y. If `b` is None, the verifier computes the best one. `objective` is
    the solver's own value of the optimum, on the primal's scale. The harness checks it and `converged`.
    """

    w: Vector | None = None
    b: float | None = None
    alpha: Vector | None = None
    coef: Vector | None = None
    objective: float | None = None
    converged: bool | None = None
    iterations: int | None = None
