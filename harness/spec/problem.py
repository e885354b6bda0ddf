"""The SVM training problem, which is every solver's input."""

import copy
import math
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any, get_args

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from harness.spec.arrays import Matrix, Vector, as_matrix, detach_matrix, make_read_only
from harness.spec.errors import InputError
from harness.spec.kernels import Kernel, Linear
from harness.spec.labels import validate_labels

_MAX_DIAGONAL = 1e290  # so that sums of many squares, or of many kernel values, do not overflow float64


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """Minimise ½‖w‖² + C Σ max(0, 1 − y_i (w·φ(x_i) + b)), with b free. `C=math.inf` is the hard margin.

    `X` is copied into a read-only float64 array in C order, or a `csr_array`. `y` may hold any two labels; the larger
    becomes +1 and the other −1. `name` identifies the problem in result tables.

    `classes` holds the labels for −1 and +1, and `feature_names` a DataFrame's columns. `predict` uses both. They are
    arguments only so that `dataclasses.replace` keeps them.
    """

    X: Matrix
    y: Vector
    C: float = 1.0
    kernel: Kernel = field(default_factory=Linear)
    name: str | None = None
    _: KW_ONLY
    classes: Any = None
    feature_names: tuple[Any, ...] | None = None
    max_diagonal: float = field(init=False)  # max K(x, x), computed by the overflow check

    def __post_init__(self) -> None:
        if not (isinstance(self.C, Real) and float(self.C) > 0):
            raise InputError(f"C must be above 0 (inf for the hard margin), not {self.C!r}")
        if type(self.kernel) not in get_args(Kernel):
            raise InputError(
                f"kernel must be harness.Linear(), Polynomial(...) or RBF(...), not {self.kernel!r}; a subclass is not "
                "supported, because the solvers and the verifier compute these three from their parameters"
            )
        X = detach_matrix(as_matrix(self.X), self.X)
        with np.errstate(over="ignore"):
            maxima = {kernel: float(kernel.diagonal(X).max()) for kernel in {Linear(), self.kernel}}
        if (maximum := max(maxima.values())) > _MAX_DIAGONAL:
            raise InputError(f"max K(x, x) = {maximum:.0e} exceeds {_MAX_DIAGONAL:.0e}; rescale X (--scale standard)")
        classes, y = _encode_labels(validate_labels(self.y, X.shape[0]))
        if self.classes is None or classes.tolist() != [-1, 1]:
            object.__setattr__(self, "classes", make_read_only(classes))
        names = tuple(getattr(self.X, "columns", self.feature_names or ()))
        object.__setattr__(self, "feature_names", names if len(names) == X.shape[1] else None)
        object.__setattr__(self, "max_diagonal", maxima[self.kernel])
        object.__setattr__(self, "X", X)
        object.__setattr__(self, "y", make_read_only(y))
        object.__setattr__(self, "C", float(self.C))

    @property
    def hard_margin(self) -> bool:
        return self.C == math.inf

    @property
    def sparse(self) -> bool:
        return bool(sp.issparse(self.X))

    def to_dense(self) -> "Problem":
        """Return the problem with a dense `X`. Validation is skipped, because this is timed as part of a solver."""
        if not self.sparse:
            return self
        dense_problem = copy.copy(self)
        object.__setattr__(dense_problem, "X", make_read_only(self.X.toarray()))
        return dense_problem

    def __repr__(self) -> str:
        n, p = self.X.shape
        return f"Problem({n} × {p}{', sparse' if self.sparse else ''}, C={self.C:g}, kernel={self.kernel})"


def _encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], Vector]:
    """Return the two classes in ascending order, and the labels as −1 and +1."""
    classes = np.unique(labels)
    if len(classes) != 2:
        preview = ", ".join(map(str, classes[:10])) + (", …" if len(classes) > 10 else "")
        raise InputError(f"an SVM needs exactly two classes, but y has {len(classes)}: {preview}")
    return classes, np.where(labels == classes[1], 1.0, -1.0)
