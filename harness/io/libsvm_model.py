"""Reads and writes LIBSVM model files, and writes the `svm-scale` range files that hold a model's scaling."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from harness.io.output import OutputKind
from harness.io.scaling import Scaling
from harness.spec.arrays import Matrix, Vector
from harness.spec.errors import InvalidSolution
from harness.spec.problem import Problem

# These formats have no comments. Trailing white space on the last line, which LIBSVM's programs ignore and never write,
# identifies a file that svm-harness wrote.
_SIGNATURE = " \t\n"
MODEL_FILE = OutputKind("a LIBSVM model", rb"\Asvm_type .* \t\n\Z")
RANGE_FILE = OutputKind("an svm-scale range file", rb"\Ax\n.* \t\n\Z")
ROWS_FILE = OutputKind("a file of rows for svm-predict", rb"\A-?\d.* \t\n\Z")


class KernelType(NamedTuple):
    number: int  # the value of svm-train's -t flag
    name: str  # the value of kernel_type in a model file


KERNEL_TYPES = {"linear": KernelType(0, "linear"), "poly": KernelType(1, "polynomial"), "rbf": KernelType(2, "rbf")}


@dataclass(frozen=True, eq=False)
class ModelMapping:
    """The relation between a problem's rows and the LIBSVM text that `svm-predict` will read."""

    feature_indices: NDArray[Any]  # each column's index in that text
    scaling: Scaling | None
    labels: tuple[int, int]  # positive, negative


def parse_model(content: bytes, feature_count: int) -> tuple[Matrix, Vector, float]:
    """Return the support vectors, coef and b of f(x) = Σ coef_i K(x_i, x) + b, which is positive for the label +1.

    The file's own function, Σ coef_i K(x_i, x) − rho, is positive for whichever label the file lists first.
    """
    from sklearn.datasets import load_svmlight_file  # slow to import, and not needed to write a model

    try:
        header_text, body = re.split(rb"^SV\s*$", content, maxsplit=1, flags=re.MULTILINE)
        header = {tokens[0]: tokens[1:] for line in header_text.decode().splitlines() if (tokens := line.split())}
        sign, rho = np.sign(float(header["label"][0])), float(header["rho"][0])
        support_vectors, coef = load_svmlight_file(io.BytesIO(body), n_features=feature_count, zero_based=False)
    except (ValueError, LookupError) as error:
        raise InvalidSolution(f"the model file needs lines `rho`, `label` and `SV`, then vectors: {error}") from None
    return support_vectors, sign * coef, -sign * rho


def convert_to_integer_labels(positive: tuple[Any, ...], negative: tuple[Any, ...]) -> tuple[int, int] | None:
    """Return the two labels as integers, or None unless each class has one label that fits in a C int."""
    labels = (*positive, *negative)
    is_c_int = [not isinstance(label, str) and label % 1 == 0 and abs(label) < 2**31 for label in labels]
    return (int(labels[0]), int(labels[1])) if is_c_int == [True, True] else None


def format_linear_model(problem: Problem, w: Vector, b: float, mapping: ModelMapping) -> Iterator[str]:
    """Return the lines of a model for unscaled rows. Its only support vector is w, adjusted for the scaling."""
    if mapping.scaling:
        w = w / mapping.scaling.scale
        b -= float(w @ mapping.scaling.shift)
    return _format_model(problem, w[None, :], np.ones(1), b, mapping)


def format_kernel_model(problem: Problem, coef: Vector, b: float, mapping: ModelMapping) -> Iterator[str]:
    """Return the lines of a model for rows that are scaled like problem.X. Positive support vectors come first."""
    order = np.concatenate([np.flatnonzero(coef > 0), np.flatnonzero(coef < 0)])
    if not len(order):  # LIBSVM needs one support vector to load even a constant model
        order = np.zeros(1, dtype=int)
    return _format_model(problem, problem.X[order], coef[order], b, mapping)


def format_ranges(mapping: ModelMapping) -> Iterator[str]:
    """Yield the lines of a range file. `svm-scale` maps shift ± scale to ±1, and sets unlisted features to zero."""
    indices = mapping.feature_indices.tolist()
    scaling = mapping.scaling or Scaling(np.zeros(len(indices)), np.ones(len(indices)))
    yield "x\n-1 1\n"
    for index, shift, scale in zip(indices, scaling.shift.tolist(), scaling.scale.tolist(), strict=True):
        yield f"{index} {shift - scale!r} {shift + scale!r}\n"


def format_rows(X: Matrix, first_values: NDArray[Any], mapping: ModelMapping) -> Iterator[str]:
    """Yield a line of LIBSVM text for each row of X, starting with its label or coefficient in `first_values`."""
    rows = sp.csr_array(X)
    for first_value, start, end in zip(first_values.tolist(), rows.indptr, rows.indptr[1:], strict=False):
        indices, values = mapping.feature_indices[rows.indices[start:end]].tolist(), rows.data[start:end].tolist()
        pairs = " ".join(f"{index}:{value!r}" for index, value in zip(indices, values, strict=True))
        yield f"{first_value!r} {pairs}\n"


def append_signature(lines: Iterator[str]) -> Iterator[str]:
    """Yield `lines`, with the trailing white space that identifies svm-harness on the last one."""
    previous_line = next(lines)
    for line in lines:
        yield previous_line
        previous_line = line
    yield previous_line.rstrip() + _SIGNATURE


def _format_model(problem: Problem, vectors: Matrix, coef: Vector, b: float, mapping: ModelMapping) -> Iterator[str]:
    negative_count = int((coef < 0).sum())
    yield f"svm_type c_svc\nkernel_type {KERNEL_TYPES[problem.kernel.name].name}\n"
    yield from (f"{key} {value!r}\n" for key, value in vars(problem.kernel).items())
    yield f"nr_class 2\ntotal_sv {len(coef)}\nrho {-float(b)!r}\nlabel {mapping.labels[0]} {mapping.labels[1]}\n"
    yield f"nr_sv {len(coef) - negative_count} {negative_count}\nSV\n"
    yield from format_rows(vectors, coef, mapping)
