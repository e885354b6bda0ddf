"""Proven bounds on a problem's optimum."""

import math
from dataclasses import dataclass


def compute_relative_gap(upper: float, lower: float) -> float:
    """Return (upper − lower) / lower, or inf if lower ≤ 0 or either bound is infinite."""
    return (upper - lower) / lower if 0 < lower < math.inf and upper < math.inf else math.inf


@dataclass(frozen=True)
class OptimumBounds:
    lower: float = 0.0
    upper: float = math.inf
    not_separable: bool = False  # a witness was accepted

    @property
    def relative_gap(self) -> float:
        return compute_relative_gap(self.upper, self.lower)

    def intersect(self, lower: float, upper: float, *, not_separable: bool = False) -> "OptimumBounds":
        """Return the tighter of each pair of bounds. A finite `upper` proves separability and refutes any witness."""
        upper = min(self.upper, upper)
        return OptimumBounds(max(self.lower, lower), upper, (self.not_separable or not_separable) and upper == math.inf)
