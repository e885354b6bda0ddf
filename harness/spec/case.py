"""A benchmark case: a problem with its test data and metadata."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from harness.spec.arrays import Matrix, Vector
from harness.spec.problem import Problem


@dataclass(frozen=True, eq=False)
class Case:
    problem: Problem
    X_test: Matrix | None = None
    y_test: Vector | None = None  # ±1
    credit: str = ""
    suite: str = ""
    series: str = ""  # shared by the cases that differ only in their number of rows
    optimum: float | None = None  # the closed-form value; the run fails if the proven bounds exclude it
    targets: tuple[float, ...] = ()  # if not empty, these override the run's targets; largest first
    is_private: bool = True  # its rows are from the user's file or arrays, and are stored only on request


@dataclass(frozen=True)
class PendingCase:
    """A case whose data is loaded on demand, so that a suite has only one data set in memory at a time."""

    name: str
    load: Callable[[], Case]  # may raise MissingData
    targets: tuple[float, ...] = ()  # if not empty, these override the run's targets; largest first

    def load_with_targets(self) -> Case:
        return replace(self.load(), targets=self.targets)
