"""Permutes a problem so that its bytes differ and its optimum does not, which makes any cache miss."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from harness.runner.outcome import Failure, Witness
from harness.spec.arrays import Vector
from harness.spec.problem import Problem
from harness.spec.solution import Solution


@dataclass(frozen=True, eq=False)
class Permutation:
    """A new order of the rows, and a sign for the labels. Negating the labels invalidates a warm start from w."""

    order: NDArray[np.intp]
    sign: float

    def permute_problem(self, problem: Problem) -> Problem:
        return replace(problem, X=problem.X[self.order], y=self.sign * problem.y[self.order])

    def restore_solution(self, solution: Solution | Witness | Failure) -> Solution | Witness | Failure:
        """Map a solution of the permuted problem to the corresponding solution of the original problem."""
        if isinstance(solution, Failure):
            return solution
        if isinstance(solution, Witness):
            return Witness(self._restore_rows(solution.weights))
        return replace(
            solution,
            w=None if solution.w is None else self.sign * solution.w,
            b=None if solution.b is None else self.sign * solution.b,
            alpha=self._restore_rows(solution.alpha),
            coef=self._restore_rows(solution.coef, self.sign),
        )

    def _restore_rows(self, values: Vector | None, sign: float = 1.0) -> Vector | None:
        return None if values is None else sign * values[np.argsort(self.order)]


def draw_permutation(row_count: int, index: int) -> Permutation:
    """Return a permutation whose sign alternates with `index`. It is unseeded, since a disk cache outlives a run."""
    return Permutation(np.random.default_rng().permutation(row_count), 1.0 if index % 2 else -1.0)
