"""The compiled inner loops of large kernel products, in float64. They share no code with a solver's loops."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from harness.spec.arrays import Vector

# ln 2 in two parts; the first ends in zeros, so that its product with a small integer is exact.
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
# The series of exp(r), highest power first. For |r| ≤ ½ ln 2 the remainder is below 5e-18.
_TAYLOR_COEFFICIENTS = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_MIN_EXPONENT = -200.0
_EXPONENT_BIAS, _MANTISSA_BITS = 1023, 52  # of float64


def _compile_with(*fastmath_flags: str) -> Callable[[Callable[..., Any]], Any]:
    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(nogil=True, fastmath=set(fastmath_flags), cache=True)(function)
        except RuntimeError:  # no cache directory is writable
            return numba.njit(nogil=True, fastmath=set(fastmath_flags))(function)

    return compile_function


@_compile_with("contract")  # reassociation would undo the two-part reduction
def apply_exp(values: Vector, scales: Vector) -> None:
    """Replace `values` by exp(values) to about 1 ulp, as 2^k exp(r), which vectorises. `scales` is scratch space."""
    bits = scales.view(np.int64)
    for j in range(len(values)):
        x = max(values[j], _MIN_EXPONENT)
        k = np.rint(x * (1 / math.log(2)))
        r = (x - k * _LN2_HIGH) - k * _LN2_LOW
        total = 0.0
        for coefficient in _TAYLOR_COEFFICIENTS:
            total = total * r + coefficient
        values[j] = total
        bits[j] = (np.int32(k) + _EXPONENT_BIAS) << _MANTISSA_BITS  # the float64 2^k
    for j in range(len(values)):
        values[j] *= scales[j]


@_compile_with("contract", "reassoc")
def _add_row(row: Vector, scratch: Vector, degree: int, weights: Vector, out: Vector) -> None:
    """Add weights @ row^degree to `out`, or weights @ exp(row) if `degree` is 0. `row` is overwritten."""
    if degree == 0:
        apply_exp(row, scratch)
    else:
        for j in range(len(row)):
            scratch[j] = row[j]
        for _ in range(degree - 1):
            for j in range(len(row)):
                row[j] *= scratch[j]
    for column in range(len(weights)):
        total = 0.0
        for j in range(len(row)):
            total += weights[column, j] * row[j]
        out[column] += total


@_compile_with("contract")
def accumulate_dense(
    products: Vector, x_terms: Vector, z_terms: Vector, degree: int, weights: Vector, out: Vector
) -> None:
    """Apply `_add_row` to each row of products + x_terms[:, None] + z_terms."""
    scratch = np.empty(len(z_terms))
    for i in range(len(products)):
        row, x_term = products[i], x_terms[i]
        for j in range(len(z_terms)):
            row[j] += x_term + z_terms[j]
        _add_row(row, scratch, degree, weights, out[i])


@_compile_with("contract")
def accumulate_sparse(
    csr_arrays: tuple[Any, Any, Any],
    column_indices: Any,
    columns: Vector,
    x_terms: Vector,
    z_terms: Vector,
    degree: int,
    weights: Vector,
    out: Vector,
) -> None:
    """Do as `accumulate_dense`, for the products of the CSR rows `csr_arrays` with a tile of other rows.

    Feature f of the tile is columns[column_indices[f]], or all zero if that index is −1.
    """
    data, indices, indptr = csr_arrays
    row, scratch = np.empty(len(z_terms)), np.empty(len(z_terms))
    for i in range(len(x_terms)):
        for j in range(len(z_terms)):
            row[j] = 0.0
        for k in range(indptr[i], indptr[i + 1]):
            column_index = column_indices[indices[k]]
            if column_index >= 0:
                value, feature = data[k], columns[column_index]
                for j in range(len(z_terms)):
                    row[j] += value * feature[j]
        for j in range(len(z_terms)):
            row[j] += x_terms[i] + z_terms[j]
        _add_row(row, scratch, degree, weights, out[i])
